"""Operations that change, make or report a shape, and move no element."""

import math
from typing import Self

from harness import limits
from harness.ir.ops.movement import check_range
from harness.ir.signature import (
    F16,
    F32,
    FLOAT,
    I32,
    INTEGER,
    MOVABLE,
    Reader,
    Signature,
)
from harness.ir.traits import Arithmetic, Feature, direct
from harness.ir.types import DataType, Shape, Tensor, TensorType

_INFERRED = -1
_FILLED_BY = {DataType.FLOAT32: F32, DataType.FLOAT16: F16, DataType.INT32: I32}


def _read_shape(r: Reader, least: int) -> Tensor:
    shape = r.tensor("shape", INTEGER, 1)
    rank = shape.shape[0]
    if rank > limits.RANK or (not rank and r.is_nnapi):
        r.fail(f"has {rank} extents, but must have from 1 to {limits.RANK}", shape)
    check_range(r, shape, least)
    return shape


class Reshape(Signature, name="RESHAPE"):
    kinds = MOVABLE
    traits = direct(Arithmetic.RESHAPE)

    input: Tensor
    shape: Tensor
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        x = r.tensor("input", cls.kinds)
        shape = _read_shape(r, _INFERRED)
        return cls(x, shape, r.output_like(x, _reshaped(r, x, shape) if shape.known else None))


def _reshaped(r: Reader, x: Tensor, shape: Tensor) -> Shape:
    asked = shape.values.tolist()
    r.require(asked.count(_INFERRED) <= 1, f"is {asked}, but only one extent can be -1", shape)
    given = math.prod(extent for extent in asked if extent != _INFERRED)
    r.require(given or _INFERRED not in asked, f"is {asked}, but -1 cannot be inferred beside a 0", shape)
    result = tuple(x.type.size // given if extent == _INFERRED else extent for extent in asked)
    if math.prod(result) != x.type.size:
        r.fail(f"is {asked}, which does not fit the input's {x.type.size} elements", shape)
    return r.collapsed(result)


class Squeeze(Signature, name="SQUEEZE"):
    kinds = MOVABLE
    traits = direct(Arithmetic.RESHAPE)

    input: Tensor
    axes: Tensor | None  # None drops every axis of extent 1
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        x = r.tensor("input", cls.kinds)
        axes = r.optional("axes", INTEGER, 1)
        return cls(x, axes, r.output_like(x, _squeezed(r, x, axes) if axes is None or axes.known else None))


def _squeezed(r: Reader, x: Tensor, axes: Tensor | None) -> Shape:
    dropped = ones = {axis for axis, extent in enumerate(x.shape) if extent == 1}
    if axes is not None:
        check_range(r, axes, -x.rank, x.rank - 1)
        dropped = set((axes.values % x.rank).tolist())
        if wide := dropped - ones:
            r.fail(f"names axis {min(wide)} of {list(x.shape)}, but only an extent of 1 can be dropped", axes)
    return r.collapsed(tuple(extent for axis, extent in enumerate(x.shape) if axis not in dropped))


class ExpandDims(Signature, name="EXPAND_DIMS"):
    kinds = MOVABLE
    traits = direct(Arithmetic.RESHAPE)

    input: Tensor
    axis: int
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        x = r.tensor("input", cls.kinds)
        axis = r.axis("axis", x.rank + 1)
        return cls(x, axis, r.output_like(x, (*x.shape[:axis], 1, *x.shape[axis:])))


class Fill(Signature, name="FILL"):
    kinds = (*FLOAT, I32)
    traits = direct(Arithmetic.MOVE)
    data_input = None

    shape: Tensor
    value: Tensor  # a scalar
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        shape = _read_shape(r, 0)
        value = r.tensor("value", tuple(_FILLED_BY))
        extents = shape.values.tolist() if shape.known else None
        return cls(shape, value, r.output(_FILLED_BY[value.kind], extents))


class Rank(Signature, name="RANK"):
    kinds = tuple(kind for kind in DataType if kind.is_tensor)
    traits = direct(Arithmetic.NONE, Feature.CONSTANT)

    input: Tensor
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        return cls(r.tensor("input", cls.kinds), r.output(DataType.INT32, ()))
