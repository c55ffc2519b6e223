"""Operations that collapse axes."""

from collections.abc import Collection
from typing import Self

import numpy as np

from harness.ir.signature import BOOL8, FLOAT, I32, NUMERIC, QUANT8, UP_TO_4D, Kinds, Reader, Signature
from harness.ir.types import Shape, Tensor, TensorType


def read_nonempty(r: Reader, kinds: Kinds, rank: int | Collection[int] | None = None) -> Tensor:
    """The input of an operation that NNAPI does not define on a zero-sized tensor."""
    x = r.tensor("input", kinds, rank)
    r.require(x.type.size, f"has shape {list(x.shape)}, but must not be empty", x)
    return x


def _distinct_axes(axes: Tensor, rank: int) -> tuple[int, ...]:
    return tuple(map(int, np.unique(axes.values % rank)))


def _reduced_shape(shape: Shape, axes: Collection[int], keep_dims: bool) -> Shape:
    if keep_dims:
        return tuple(1 if axis in axes else extent for axis, extent in enumerate(shape))
    # NNAPI has no tensor of rank 0.
    return tuple(extent for axis, extent in enumerate(shape) if axis not in axes) or (1,)


class Reduction(Signature):
    input: Tensor
    axes: Tensor
    keep_dims: bool
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        x = read_nonempty(r, cls.kinds, UP_TO_4D)
        axes = r.tensor("axes", I32, 1)
        keep_dims = cls._read_keep_dims(r)
        shape = None
        if axes.known:
            outside = axes.values[(axes.values < -x.rank) | (axes.values >= x.rank)]
            if outside.size:
                r.fail(f"holds {outside[0]}, but each axis must be from {-x.rank} to {x.rank - 1}", axes)
            shape = _reduced_shape(x.shape, _distinct_axes(axes, x.rank), keep_dims)
        return cls(x, axes, keep_dims, r.output_like(x, shape))

    @classmethod
    def _read_keep_dims(cls, r: Reader) -> bool:
        return r.flag("keep_dims")

    @property
    def reduced_axes(self) -> tuple[int, ...]:
        """The axes counted from the start, in order and without repeats."""
        return _distinct_axes(self.axes, self.input.rank)


class Mean(Reduction, name="MEAN"):
    kinds = FLOAT + QUANT8

    @classmethod
    def _read_keep_dims(cls, r: Reader) -> bool:
        return r.integer("keep_dims") > 0


class ReduceSum(Reduction, name="REDUCE_SUM"):
    kinds = FLOAT


class ReduceProd(Reduction, name="REDUCE_PROD"):
    kinds = FLOAT


class ReduceMax(Reduction, name="REDUCE_MAX"):
    kinds = FLOAT + QUANT8


class ReduceMin(Reduction, name="REDUCE_MIN"):
    kinds = FLOAT + QUANT8


class ReduceAll(Reduction, name="REDUCE_ALL"):
    kinds = (BOOL8,)


class ReduceAny(Reduction, name="REDUCE_ANY"):
    kinds = (BOOL8,)


class ArgExtremum(Signature):
    kinds = NUMERIC

    input: Tensor
    axis: int
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        x = r.tensor("input", cls.kinds)
        axis = r.axis("axis", x.rank)
        r.require(x.shape[axis], f"has shape {list(x.shape)}, but must not be empty along axis {axis}", x)
        return cls(x, axis, r.output(I32, _reduced_shape(x.shape, [axis], keep_dims=False)))


class ArgMax(ArgExtremum, name="ARGMAX"):
    pass


class ArgMin(ArgExtremum, name="ARGMIN"):
    pass
