"""Operations that read or write a tensor at given places. A negative index counts from the end."""

from enum import IntEnum
from typing import Self

from harness import limits
from harness.ir.ops.movement import check_range
from harness.ir.signature import BOOL8, INTEGER, MOVABLE, Reader, Signature
from harness.ir.traits import Arithmetic, Domain, direct
from harness.ir.types import Shape, Tensor, TensorType

_WITH_AN_AXIS = range(1, limits.RANK + 1)


def _indexed(r: Reader, indices: Tensor, extents: Shape) -> Shape:
    """Checks rows of indices into the first of these extents, and gives the shape of all that they pick."""
    depth = indices.shape[-1]
    r.require(
        1 <= depth <= len(extents),
        f"has rows of {depth}, but must have from 1 to {len(extents)}",
        indices,
    )
    for axis in range(depth if indices.known and indices.values.size else 0):
        column, extent = indices.values[..., axis], extents[axis]
        for value in (int(column.min()), int(column.max())):
            r.require(-extent <= value < extent, f"holds {value} for an axis of {extent} elements", indices)
    return (*indices.shape[:-1], *extents[depth:])


class GatherNd(Signature, name="GATHER_ND"):
    """Each row of the indices picks an element or a slice, within its own batch.

    Operands: input, indices [..., depth], batch_dims (an int: the leading axes that the two share).
    """

    kinds = MOVABLE
    traits = direct(Arithmetic.MOVE).on(Domain.INDEX)
    domain_input = 1

    input: Tensor
    indices: Tensor
    batch_dims: int
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        x, indices = r.tensor("input", cls.kinds, _WITH_AN_AXIS), r.tensor("indices", INTEGER, _WITH_AN_AXIS)
        shared, most = r.integer("batch_dims", 0), min(x.rank, indices.rank) - 1
        r.require(shared <= most, f"is {shared}, but must be at most {most}", "batch_dims")
        r.shaped(indices, *x.shape[:shared], *indices.shape[shared:])
        return cls(x, indices, shared, r.output_like(x, _indexed(r, indices, x.shape[shared:])))


class GatherElements(Signature, name="GATHER_ELEMENTS"):
    """Each index picks one element along the axis, at its own place on the others.

    Operands: input, axis (an int), indices. They have the input's rank, and the result has their shape.
    """

    kinds = MOVABLE
    traits = direct(Arithmetic.MOVE).on(Domain.INDEX)
    domain_input = 2

    input: Tensor
    axis: int
    indices: Tensor
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        x = r.tensor("input", cls.kinds)
        axis = r.axis("axis", x.rank)
        indices = r.tensor("indices", INTEGER, x.rank)
        fits = all(i == axis or indices.shape[i] <= x.shape[i] for i in range(x.rank))
        problem = f"has shape {list(indices.shape)}, but may exceed {list(x.shape)} only along axis {axis}"
        r.require(fits, problem, indices)
        check_range(r, indices, -x.shape[axis], x.shape[axis] - 1)
        return cls(x, axis, indices, r.output_like(x, indices.shape))


class Combine(IntEnum):
    """What SCATTER_ND makes of an element and its update."""

    REPLACE = 0
    ADD = 1
    MUL = 2
    MAX = 3
    MIN = 4


class ScatterNd(Signature, name="SCATTER_ND"):
    """The input, with an update combined into the element or slice that each row of the indices picks.

    Operands: input, indices [..., depth], updates, reduction (an int of `Combine`).
    The input, the updates and the result each have their own quantisation. No two rows should REPLACE one
    element: the reference keeps the later, but a device need not.
    """

    kinds = MOVABLE
    traits = direct(Arithmetic.FUNCTION).on(Domain.INDEX)
    domain_input = 1

    input: Tensor
    indices: Tensor
    updates: Tensor
    reduction: Combine
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        x, indices = r.tensor("input", cls.kinds, _WITH_AN_AXIS), r.tensor("indices", INTEGER, _WITH_AN_AXIS)
        updates = r.tensor("updates", x.kind)
        r.shaped(updates, *_indexed(r, indices, x.shape))
        reduction = r.choice("reduction", Combine)
        if x.kind is BOOL8 and reduction is not Combine.REPLACE:
            r.fail(f"is {reduction.name}, but bools can only be replaced", "reduction")
        return cls(x, indices, updates, reduction, r.output_from(x, x.shape))


class DynamicUpdateSlice(Signature, name="DYNAMIC_UPDATE_SLICE"):
    """The input, with a block of it replaced.

    Operands: input, update (of the same rank and quantisation), starts [rank].
    As in StableHLO, a start is clamped so that the update fits. So a negative one stands for 0.
    """

    kinds = MOVABLE
    traits = direct(Arithmetic.MOVE)

    input: Tensor
    update: Tensor
    starts: Tensor
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        x = r.tensor("input", cls.kinds, _WITH_AN_AXIS)
        update = r.tensor("update", x.kind, x.rank)
        fits = all(size <= extent for size, extent in zip(update.shape, x.shape, strict=True))
        r.require(fits, f"has shape {list(update.shape)}, which does not fit in {list(x.shape)}", update)
        if x.kind.is_quantized:
            r.quantized(update, x.scale, x.zero_point)
        starts = r.tensor("starts", INTEGER)
        r.shaped(starts, x.rank)
        return cls(x, update, starts, r.output_like(x, x.shape))

    @property
    def last_starts(self) -> Shape:
        """Along each axis, the greatest start at which the update fits."""
        return tuple(extent - size for extent, size in zip(self.input.shape, self.update.shape, strict=True))
