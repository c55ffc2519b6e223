"""Arithmetic notation for operations that ONNX has no operator for. Each step adds a helper node."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from harness.formats.onnx import helpers
from harness.formats.onnx.builder import Builder, constant, real_type
from harness.ir import Array, DataType, Shape, Tensor, TensorType
from harness.ir.signature import BOOL8, I64

Term: TypeAlias = "Value | Array | float"


@dataclass(frozen=True, eq=False)
class Value:
    """A tensor of real numbers, indices or truth values. A plain number beside it takes its type.

    A quantised one stays so while it is only cut, reshaped or transposed.
    """

    g: Builder
    tensor: Tensor

    @property
    def kind(self) -> DataType:
        return real_type(self.tensor.type).kind

    @property
    def shape(self) -> Shape:
        return self.tensor.shape

    def like(self, term: Term) -> "Value":
        return term if isinstance(term, Value) else Value(self.g, constant(self.kind, term))

    def stored(self, out: TensorType) -> Tensor:
        """As an operation's result."""
        out = out.with_shape(self.shape)
        return self.g.stored(self.cast(real_type(out).kind).tensor, out)

    def apply(
        self,
        operator: str,
        *others: Term,
        kind: DataType | None = None,
        shape: Shape | None = None,
        **parameters: Any,
    ) -> "Value":
        """By default the result has this value's type, and the shape to which the operands broadcast."""
        inputs = [self.tensor, *(self.like(each).tensor for each in others)]
        if shape is None:
            shape = np.broadcast_shapes(*(x.shape for x in inputs))
        out = TensorType(kind or self.kind, shape)
        return Value(self.g, self.g.helper(operator, inputs, out, **parameters))

    def __add__(self, other: Term) -> "Value":
        return self.apply("Add", other)

    def __sub__(self, other: Term) -> "Value":
        return self.apply("Sub", other)

    def __rsub__(self, other: float) -> "Value":
        return self.like(other) - self

    def __mul__(self, other: Term) -> "Value":
        return self.apply("Mul", other)

    def __truediv__(self, other: Term) -> "Value":
        return self.apply("Div", other)

    def below(self, other: Term) -> "Value":
        return self.apply("Less", other, kind=BOOL8)

    def above(self, other: Term) -> "Value":
        return self.apply("Greater", other, kind=BOOL8)

    def equals(self, other: Term) -> "Value":
        return self.apply("Equal", other, kind=BOOL8)

    def where(self, condition: "Value", otherwise: Term) -> "Value":
        return condition.apply("Where", self, self.like(otherwise), kind=self.kind)

    def times_rows(self, weights: Tensor) -> "Value":
        """The product with the transpose of a matrix."""
        matrix = Value(self.g, helpers.transpose(self.g, weights, (1, 0)))
        return self.apply("MatMul", matrix, shape=(*self.shape[:-1], weights.shape[0]))

    def reduce(self, operator: str, axis: int, keep: bool = False) -> "Value":
        shape = self._with_axis(axis, (1,) if keep else ())
        return self.apply(operator, shape=shape, axes=[axis], keepdims=int(keep))

    def argmax(self, axis: int, keep: bool = False) -> "Value":
        shape = self._with_axis(axis, (1,) if keep else ())
        return self.apply("ArgMax", kind=I64, shape=shape, axis=axis, keepdims=int(keep))

    def take(self, indices: "Value | Array | int", axis: int = 0) -> "Value":
        places = indices if isinstance(indices, Value) else Value(self.g, constant(I64, indices))
        return self.apply("Gather", places, shape=self._with_axis(axis, places.shape), axis=axis)

    def cast(self, kind: DataType) -> "Value":
        return Value(self.g, helpers.cast(self.g, self.g.real(self.tensor), kind))

    def cut(self, axis: int, start: int, stop: int) -> "Value":
        return Value(self.g, helpers.cut(self.g, self.tensor, axis, start, stop))

    def reshape(self, *shape: int) -> "Value":
        return Value(self.g, helpers.reshape(self.g, self.tensor, shape))

    def transpose(self, *order: int) -> "Value":
        return Value(self.g, helpers.transpose(self.g, self.tensor, order))

    def _with_axis(self, axis: int, extents: Shape) -> Shape:
        return (*self.shape[:axis], *extents, *self.shape[axis + 1 :])


def join(parts: Sequence[Value], axis: int) -> Value:
    return Value(parts[0].g, helpers.concatenate(parts[0].g, [part.tensor for part in parts], axis))
