"""TFLite's operators as NNAPI operations, in a module per family. This is the reverse of lowering."""

import importlib
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import NamedTuple, TypeVar

from harness.formats.tflite.site import Site, Value

Raising = Callable[[Site], Value | Sequence[Value]]
R = TypeVar("R", bound=Raising)
Named = Callable[[str, Site], Value | Sequence[Value]]
N = TypeVar("N", bound=Named)


class Entry(NamedTuple):
    """An `arithmetic` operator can be done in float32, where NNAPI lacks its quantised form."""

    function: Raising
    arithmetic: bool


_RAISINGS: dict[str, Entry] = {}


def raising(*operators: str, arithmetic: bool = False) -> Callable[[R], R]:
    """Makes a function the raising of these operators. It returns a new value for each of their outputs."""

    def register(function: R) -> R:
        _RAISINGS.update(dict.fromkeys(operators, Entry(function, arithmetic)))
        return function

    return register


def raising_as(*same: str, arithmetic: bool = False, **renamed: str) -> Callable[[N], N]:
    """The same for a function that first takes NNAPI's name, which is the operator's own or is given."""

    def register(function: N) -> N:
        for operator, operation in {**{name: name for name in same}, **renamed}.items():
            _RAISINGS[operator] = Entry(partial(function, operation), arithmetic)
        return function

    return register


@cache
def raisings() -> Mapping[str, Entry]:
    for module in pkgutil.iter_modules(__path__, f"{__name__}."):
        importlib.import_module(module.name)
    return _RAISINGS
