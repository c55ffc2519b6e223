"""The lowerings, in a module per family. Each takes a decoded operation and the builder to add it to."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeVar

from harness.formats.onnx.builder import Builder
from harness.imports import import_submodules
from harness.ir import Tensor
from harness.ir.signature import Signature

Lowering = Callable[[Any, Builder], Tensor | Sequence[Tensor]]
L = TypeVar("L", bound=Lowering)


class OnnxLowering(NamedTuple):
    signature: type[Signature]
    lower: Lowering
    any_extent: bool


_LOWERINGS: dict[str, OnnxLowering] = {}


def lowering(*signatures: type[Signature], any_extent: bool = False) -> Callable[[L], L]:
    """Makes a function the lowering of these operations.

    `any_extent` says that it also holds for inputs with an extent that only the run settles, shown as 0.
    """

    def register(function: L) -> L:
        _LOWERINGS.update((each.name, OnnxLowering(each, function, any_extent)) for each in signatures)
        return function

    return register


@cache
def lowerings() -> dict[str, OnnxLowering]:
    import_submodules(__name__)
    return _LOWERINGS
