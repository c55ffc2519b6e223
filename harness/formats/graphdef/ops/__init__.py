"""One converter per TensorFlow operation, in a module per family. Each registers itself."""

import importlib
import inspect
import pkgutil
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple, TypeVar

from harness.formats.graphdef.builder import Value

# It takes the builder, the node, and a `Value` for each of the node's inputs.
Convert = Callable[..., Value | Sequence[Value]]
C = TypeVar("C", bound=Convert)


class Converter(NamedTuple):
    convert: Convert
    inputs: int
    variadic: bool  # whether it takes more inputs than that
    outputs: int

    def miscount(self, count: int) -> str:
        if count == self.inputs or (self.variadic and count > self.inputs):
            return ""
        return (
            f"it has {count} input{'s' * (count != 1)}, but takes {'at least ' * self.variadic}{self.inputs}"
        )


_CONVERTERS: dict[str, Converter] = {}


def converts(*operations: str, outputs: int = 1) -> Callable[[C], C]:
    def register(function: C) -> C:
        code = function.__code__
        variadic = bool(code.co_flags & inspect.CO_VARARGS)
        entry = Converter(function, code.co_argcount - 2, variadic, outputs)
        _CONVERTERS.update(dict.fromkeys(operations, entry))
        return function

    return register


@cache
def converters() -> dict[str, Converter]:
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    return _CONVERTERS
