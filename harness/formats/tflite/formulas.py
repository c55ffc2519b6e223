"""Arithmetic notation for operations that TFLite has no operator for. Each step adds a stand-in."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from harness.formats.tflite import helpers
from harness.formats.tflite.builder import Builder, NotInTFLite, constant, integers
from harness.formats.tflite.model import OptionTable
from harness.ir import Array, DataType, Shape, Tensor, TensorType
from harness.ir.signature import BOOL8, F32, I4, U16

Term: TypeAlias = "Value | Array | float"

_MOST_BROADCAST_AXES = 4  # that every kernel takes
_MOST_SLICED_AXES = 5
_FUSED = {"ADD": 6, "SUB": 5, "MUL": 6, "DIV": 5}  # those with an activation, which take more axes


def real_type(declared: TensorType) -> TensorType:
    """The type that an operator without a quantised kernel computes in."""
    if declared.kind in (U16, I4):
        raise NotInTFLite(f"TFLite has no {declared.kind.label} form of QUANTIZE and DEQUANTIZE")
    return TensorType(F32, declared.shape) if declared.kind.is_quantized or declared.scale else declared


def real(g: Builder, x: Tensor) -> "Value":
    """Its real numbers. Converters, too, dequantise before an operator that has no quantised kernel."""
    out = real_type(x.type)
    if out == x.type:
        return Value(g, x)
    if g.is_constant(x) and not x.type.blocks:
        return Value(g, constant(out, (x.values.astype(np.float64) - x.zero_point) * x.scale))
    if x.kind.is_integer:  # a bias with a scale
        return Value(g, helpers.cast(g, x, out)) * x.scale
    return Value(g, g.helper("DEQUANTIZE", [x], out))


def truths(g: Builder, values: ArrayLike) -> "Value":
    return Value(g, constant(TensorType(BOOL8), values))


@dataclass(frozen=True, eq=False)
class Value:
    """A tensor of real numbers, indices or truth values. A plain number beside it takes its type."""

    g: Builder
    tensor: Tensor

    @property
    def shape(self) -> Shape:
        return self.tensor.shape

    def like(self, term: Term) -> "Value":
        return term if isinstance(term, Value) else Value(self.g, constant(self.tensor.type, term))

    def stored(self, out: TensorType) -> Tensor:
        """As an operation's result."""
        return self.tensor if real_type(out) == out else self.g.helper("QUANTIZE", [self.tensor], out)

    def apply(
        self,
        operator: str,
        *others: Term,
        kind: DataType | None = None,
        options: OptionTable | None = None,
        own: bool = False,
    ) -> "Value":
        """An element-wise operator, perhaps the operation's `own`. By default it keeps the type."""
        inputs = [self.tensor, *(self.like(each).tensor for each in others)]
        out = TensorType(kind or self.tensor.kind, np.broadcast_shapes(*(x.shape for x in inputs)))
        if operator in _FUSED:
            options = helpers.fused(f"{operator.title()}Options")
        inputs = helpers.broadcast_beyond(
            self.g, inputs, out.shape, _FUSED.get(operator, _MOST_BROADCAST_AXES)
        )
        return Value(self.g, (self.g.emit if own else self.g.stand_in)(operator, inputs, out, options))

    def __add__(self, other: Term) -> "Value":
        return self.apply("ADD", other)

    def __sub__(self, other: Term) -> "Value":
        return self.apply("SUB", other)

    def __mul__(self, other: Term) -> "Value":
        return self.apply("MUL", other)

    def __rsub__(self, other: float) -> "Value":
        return self.like(other) - self

    def __rtruediv__(self, other: float) -> "Value":
        return self.like(other).apply("DIV", self)

    def equals(self, other: Term) -> "Value":
        return self.apply("EQUAL", other, kind=BOOL8)

    def where(self, condition: "Value", otherwise: Term) -> "Value":
        return condition.apply("SELECT_V2", self, self.like(otherwise), kind=self.tensor.kind)

    def reduce(self, operator: str, axes: Sequence[int]) -> "Value":
        """The axes stay, with an extent of 1."""
        out = self.tensor.type.with_shape(tuple(1 if i in axes else n for i, n in enumerate(self.shape)))
        options = OptionTable("ReducerOptions", {"KeepDims": True})
        return Value(self.g, self.g.stand_in(operator, [self.tensor, integers(axes)], out, options))

    def matmul(self, other: "Value", transposed: bool = False) -> "Value":
        out = self.tensor.type.with_shape((*self.shape[:-1], other.shape[-2 if transposed else -1]))
        options = OptionTable("BatchMatMulOptions", {"AdjY": transposed})
        return Value(self.g, self.g.stand_in("BATCH_MATMUL", [self.tensor, other.tensor], out, options))

    def reshape(self, *shape: int) -> "Value":
        return Value(self.g, helpers.reshape(self.g, self.tensor, shape))

    def cut(self, start: int, stop: int) -> "Value":
        """Along the last axis."""
        *outer, extent = self.shape
        if len(self.shape) > _MOST_SLICED_AXES:
            return self.reshape(math.prod(outer), extent).cut(start, stop).reshape(*outer, stop - start)
        return Value(
            self.g, helpers.crop(self.g, self.tensor, [*[0] * len(outer), start], (*outer, stop - start))
        )

    def join(self, *others: "Value") -> "Value":
        """Along the last axis."""
        parts = [part.tensor for part in (self, *others)]
        return Value(self.g, helpers.concatenate(self.g, parts, len(self.shape) - 1))
