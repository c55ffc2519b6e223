"""One converter per TensorFlow operation, in a module per family. Each registers itself."""

import inspect
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple, TypeVar

from harness.formats.graphdef.builder import View
from harness.imports import import_submodules

# It takes the builder, the node, and a `View` for each of the node's inputs.
Convert = Callable[..., View | Sequence[View]]
C = TypeVar("C", bound=Convert)


class Converter(NamedTuple):
    convert: Convert
    inputs: int
    variadic: bool  # whether it takes more inputs than that
    outputs: int

    def miscount(self, count: int) -> str:
        if count == self.inputs or (self.variadic and count > self.inputs):
            return ""
        takes = f"at least {self.inputs}" if self.variadic else self.inputs
        return f"it has {count} input{'' if count == 1 else 's'}, but takes {takes}"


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
    import_submodules(__name__)
    return _CONVERTERS
