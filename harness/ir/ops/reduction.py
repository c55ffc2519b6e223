"""Operations that collapse axes."""

from collections.abc import Collection
from typing import ClassVar, Self

import numpy as np

from harness.ir.signature import (
    BOOL8,
    INTEGER,
    NUMBERS,
    QUANTIZED,
    REAL,
    Reader,
    Signature,
)
from harness.ir.traits import Arithmetic, Feature, accumulating, direct
from harness.ir.types import Shape, Tensor, TensorType


def _distinct_axes(axes: Tensor, rank: int) -> tuple[int, ...]:
    return tuple(map(int, np.unique(axes.values % rank)))


def _reduced_shape(shape: Shape, axes: Collection[int], keep_dims: bool) -> Shape:
    if keep_dims:
        return tuple(1 if axis in axes else extent for axis, extent in enumerate(shape))
    return tuple(extent for axis, extent in enumerate(shape) if axis not in axes)


class Reduction(Signature):
    has_identity: ClassVar[bool] = True  # whether no elements at all have a result

    input: Tensor
    axes: Tensor
    keep_dims: bool
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        x = r.tensor("input", cls.kinds)
        axes = r.tensor("axes", INTEGER, 1)
        keep_dims = cls._read_keep_dims(r)
        shape = None
        if axes.known:
            outside = axes.values[(axes.values < -x.rank) | (axes.values >= x.rank)]
            if outside.size:
                r.fail(f"holds {outside[0]}, but each axis must be from {-x.rank} to {x.rank - 1}", axes)
            reduced = _distinct_axes(axes, x.rank)
            if not cls.has_identity and any(x.shape[axis] == 0 for axis in reduced):
                r.filled(x)
            shape = r.collapsed(_reduced_shape(x.shape, reduced, keep_dims))
        return cls(x, axes, keep_dims, cls._output(r, x, shape))

    @classmethod
    def _read_keep_dims(cls, r: Reader) -> bool:
        return r.flag("keep_dims")

    @property
    def reduced_axes(self) -> tuple[int, ...]:
        """The axes counted from the start, in order and without repeats."""
        return _distinct_axes(self.axes, self.input.rank)


class Mean(Reduction, name="MEAN"):
    kinds = REAL + QUANTIZED
    traits = accumulating(Arithmetic.SUM, Feature.VECTORIZED)
    has_identity = False

    @classmethod
    def _read_keep_dims(cls, r: Reader) -> bool:
        return r.integer("keep_dims") > 0


class ReduceSum(Reduction, name="REDUCE_SUM"):
    kinds = NUMBERS
    traits = accumulating(Arithmetic.SUM)


class ReduceProd(Reduction, name="REDUCE_PROD"):
    kinds = NUMBERS
    traits = accumulating(Arithmetic.OTHER)


class ReduceMax(Reduction, name="REDUCE_MAX"):
    kinds = NUMBERS
    traits = direct(Arithmetic.SELECT)
    has_identity = False


class ReduceMin(Reduction, name="REDUCE_MIN"):
    kinds = NUMBERS
    traits = direct(Arithmetic.SELECT)
    has_identity = False


class ReduceAll(Reduction, name="REDUCE_ALL"):
    kinds = (BOOL8,)
    traits = direct(Arithmetic.OTHER)


class ReduceAny(Reduction, name="REDUCE_ANY"):
    kinds = (BOOL8,)
    traits = direct(Arithmetic.OTHER)


class ArgExtremum(Signature):
    kinds = NUMBERS
    traits = direct(Arithmetic.INDEX, Feature.SATURATES)

    input: Tensor
    axis: int
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        x = r.tensor("input", cls.kinds)
        axis = r.axis("axis", x.rank)
        r.require(x.shape[axis], f"has shape {list(x.shape)}, but must not be empty along axis {axis}", x)
        return cls(x, axis, r.output(INTEGER, r.collapsed(_reduced_shape(x.shape, [axis], keep_dims=False))))


class ArgMax(ArgExtremum, name="ARGMAX"):
    pass


class ArgMin(ArgExtremum, name="ARGMIN"):
    pass
