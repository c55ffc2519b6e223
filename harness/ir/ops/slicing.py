"""Operations that cut a box out of a tensor."""

from typing import Self

from harness.ir.ops.movement import check_range, read_integers
from harness.ir.signature import (
    MOVABLE,
    Reader,
    Signature,
)
from harness.ir.traits import Arithmetic, direct
from harness.ir.types import Shape, Tensor, TensorType

_TO_THE_END = -1


class Slice(Signature, name="SLICE"):
    kinds = MOVABLE
    traits = direct(Arithmetic.MOVE)

    input: Tensor
    begin: Tensor
    size: Tensor
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        x = r.tensor("input", cls.kinds)
        begin, size = (read_integers(r, role, x.rank) for role in ("begin", "size"))
        check_range(r, begin, 0)
        check_range(r, size, _TO_THE_END)
        shape = _box_shape(r, x, begin, size) if begin.known and size.known else None
        return cls(x, begin, size, r.output_like(x, shape))


def _box_shape(r: Reader, x: Tensor, begin: Tensor, size: Tensor) -> Shape:
    shape = []
    for axis, extent in enumerate(x.shape):
        start, count = int(begin.values[axis]), int(size.values[axis])
        left = extent - start
        r.require(left >= 0, f"is {start} on axis {axis}, which has {extent} elements", begin)
        r.require(
            count <= left, f"is {count} on axis {axis}, which has {left} elements from {start} on", size
        )
        shape.append(left if count == _TO_THE_END else count)
    return tuple(shape)


class StridedSlice(Signature, name="STRIDED_SLICE"):
    """Bit i of each mask is about axis i. Indexes wrap and clamp as Python's do."""

    kinds = MOVABLE
    traits = direct(Arithmetic.MOVE)

    input: Tensor
    begin: Tensor
    end: Tensor
    strides: Tensor
    begin_mask: int
    end_mask: int
    shrink_axis_mask: int
    slices: tuple[slice, ...] | None  # begin, end, strides and their masks together, where they are known
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        x = r.tensor("input", cls.kinds)
        begin, end, strides = (read_integers(r, role, x.rank) for role in ("begin", "end", "strides"))
        begin_mask, end_mask, shrink_mask = (
            r.integer(f"{of} mask") for of in ("begin", "end", "shrink axis")
        )
        slices = shape = None
        if begin.known and end.known and strides.known:
            r.require(strides.values.all(), "must not hold 0", strides)
            slices = tuple(
                map(slice, _masked(begin, begin_mask), _masked(end, end_mask), strides.values.tolist())
            )
            shape = _strided_shape(r, x, slices, shrink_mask)
        output = r.output_like(x, shape)
        return cls(x, begin, end, strides, begin_mask, end_mask, shrink_mask, slices, output)


def _masked(bounds: Tensor, mask: int) -> list[int | None]:
    return [None if mask >> axis & 1 else bound for axis, bound in enumerate(bounds.values.tolist())]


def _strided_shape(r: Reader, x: Tensor, slices: tuple[slice, ...], shrink_mask: int) -> Shape:
    shape = []
    for axis, extent in enumerate(x.shape):
        taken = range(extent)[slices[axis]]
        if not shrink_mask >> axis & 1:
            shape.append(len(taken))
        elif len(taken) != 1 or taken.step < 0:
            problem = f"drops axis {axis}, whose slice must then be one element with a positive stride"
            r.fail(f"{problem}, not {len(taken)} with stride {taken.step}", "shrink axis mask")
    return r.collapsed(tuple(shape))
