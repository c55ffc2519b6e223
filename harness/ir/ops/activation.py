"""Activation functions as operations of their own."""

from typing import ClassVar, Self

from harness.ir.attributes import Activation
from harness.ir.ops.elementwise import Unary
from harness.ir.signature import FLOAT, QUANT8, UP_TO_4D, Reader, Signature
from harness.ir.types import Tensor, TensorType


def unit_output(r: Reader, x: Tensor, lowest: int) -> TensorType:
    """An output like `x` with values from `lowest` to 1. If quantised, its 256 steps span just that."""
    if not x.kind.is_quantized:
        return r.output(x.kind, x.shape)
    steps_per_unit = 256 // (1 - lowest)
    zero_point = x.kind.bounds[0] - lowest * steps_per_unit
    return r.output_quantized(x.kind, x.shape, 1 / steps_per_unit, zero_point)


class Rectifier(Unary):
    kinds = FLOAT + QUANT8
    ranks = UP_TO_4D
    clamp: ClassVar[Activation]

    @classmethod
    def _read_output(cls, r: Reader, x: Tensor) -> TensorType:
        return r.output_like(x, x.shape)


class Relu(Rectifier, name="RELU"):
    clamp = Activation.RELU


class Relu1(Rectifier, name="RELU1"):
    clamp = Activation.RELU1


class Relu6(Rectifier, name="RELU6"):
    clamp = Activation.RELU6


class Sigmoid(Unary):
    """An S-shaped curve that rises from `lowest` to 1."""

    kinds = FLOAT + QUANT8
    ranks = UP_TO_4D
    lowest: ClassVar[int]

    @classmethod
    def _read_output(cls, r: Reader, x: Tensor) -> TensorType:
        return unit_output(r, x, cls.lowest)


class Logistic(Sigmoid, name="LOGISTIC"):
    lowest = 0


class Tanh(Sigmoid, name="TANH"):
    lowest = -1


class HardSwish(Unary, name="HARD_SWISH"):
    kinds = FLOAT + QUANT8


class Elu(Signature, name="ELU"):
    kinds = FLOAT

    input: Tensor
    alpha: float
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        x = r.tensor("input", cls.kinds)
        return cls(x, r.real("alpha", x), r.output(x.kind, x.shape))
