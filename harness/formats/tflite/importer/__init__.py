"""TFLite's operators as NNAPI operations, in a module per family. This is the reverse of lowering."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import NamedTuple, TypeVar

from harness.formats.tflite.import_context import ImportContext, Value
from harness.imports import import_submodules

Importer = Callable[[ImportContext], Value | Sequence[Value]]
R = TypeVar("R", bound=Importer)
Named = Callable[[str, ImportContext], Value | Sequence[Value]]
N = TypeVar("N", bound=Named)


class RegisteredImporter(NamedTuple):
    """An `arithmetic` operator can be done in float32, where NNAPI lacks its quantised form."""

    function: Importer
    arithmetic: bool


_IMPORTERS: dict[str, RegisteredImporter] = {}


def imports(*operators: str, arithmetic: bool = False) -> Callable[[R], R]:
    """Makes a function the importer of these operators. It returns a new value for each of their outputs."""

    def register(function: R) -> R:
        _IMPORTERS.update(dict.fromkeys(operators, RegisteredImporter(function, arithmetic)))
        return function

    return register


def imports_as(*same: str, arithmetic: bool = False, **renamed: str) -> Callable[[N], N]:
    """The same for a function that first takes NNAPI's name, which is the operator's own or is given."""

    def register(function: N) -> N:
        for operator, operation in {**{name: name for name in same}, **renamed}.items():
            _IMPORTERS[operator] = RegisteredImporter(partial(function, operation), arithmetic)
        return function

    return register


@cache
def importers() -> Mapping[str, RegisteredImporter]:
    import_submodules(__name__)
    return _IMPORTERS
