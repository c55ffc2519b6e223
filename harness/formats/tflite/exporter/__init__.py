"""The lowerings, in a module per family. Each takes a decoded operation and the builder to add it to."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeVar

from harness.formats.tflite.builder import Builder
from harness.imports import import_submodules
from harness.ir import Tensor
from harness.ir.signature import Signature

Lowering = Callable[[Any, Builder], Tensor | Sequence[Tensor]]
L = TypeVar("L", bound=Lowering)


class RegisteredLowering(NamedTuple):
    signature: type[Signature]
    lower: Lowering
    keep: tuple[str, ...]


_LOWERINGS: dict[str, RegisteredLowering] = {}


def lowering(*signatures: type[Signature], keep: tuple[str, ...] = ()) -> Callable[[L], L]:
    """Makes a function the lowering of these operations. The fields in `keep` never change their type."""

    def register(function: L) -> L:
        for signature in signatures:
            _LOWERINGS[signature.name] = RegisteredLowering(signature, function, keep)
        return function

    return register


@cache
def lowerings() -> dict[str, RegisteredLowering]:
    """Every operation's signature and lowering, by its name."""
    import_submodules(__name__)
    return _LOWERINGS
