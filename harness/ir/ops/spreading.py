"""Operations that carry each element along axes: as copies, or into a running sum."""

from itertools import zip_longest
from typing import Self

from harness import limits
from harness.ir.ops.movement import check_range
from harness.ir.signature import INTEGER, MOVABLE, NUMBERS, Reader, Signature
from harness.ir.traits import Arithmetic, accumulating, direct
from harness.ir.types import Shape, Tensor, TensorType


class BroadcastTo(Signature, name="BROADCAST_TO"):
    """Operands: input, shape. As in ONNX's Expand, an extent of 1 in the shape keeps the input's."""

    kinds = MOVABLE
    traits = direct(Arithmetic.MOVE)

    input: Tensor
    shape: Tensor
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        x, shape = r.tensor("input", cls.kinds), r.tensor("shape", INTEGER, 1)
        rank = shape.shape[0]
        r.require(rank <= limits.RANK, f"has {rank} extents, but may have at most {limits.RANK}", shape)
        check_range(r, shape, 0)
        return cls(x, shape, r.output_like(x, _broadcast(r, x, shape) if shape.known else None))


def _broadcast(r: Reader, x: Tensor, shape: Tensor) -> Shape:
    asked = shape.values.tolist()
    pairs = list(zip_longest(x.shape[::-1], asked[::-1], fillvalue=1))[::-1]
    fits = all(own == wanted or 1 in (own, wanted) for own, wanted in pairs)
    r.require(fits, f"is {asked}, which does not broadcast with {list(x.shape)}", shape)
    return tuple(wanted if own == 1 else own for own, wanted in pairs)


class Cumsum(Signature, name="CUMSUM"):
    """The sum of each element and those before it along an axis.

    Operands: input, axis (an int), exclusive (a bool: without the element itself), reverse (a bool).
    """

    kinds = NUMBERS
    traits = accumulating(Arithmetic.SUM)

    input: Tensor
    axis: int
    exclusive: bool
    reverse: bool
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        x = r.tensor("input", cls.kinds)
        axis, exclusive, reverse = r.axis("axis", x.rank), r.flag("exclusive"), r.flag("reverse")
        return cls(x, axis, exclusive, reverse, r.output_from(x, x.shape))
