"""Activation functions as operations of their own."""

from typing import ClassVar, Self

from harness.ir.attributes import Activation
from harness.ir.ops.elementwise import Unary
from harness.ir.signature import (
    QUANTIZED,
    REAL,
    Reader,
    Signature,
)
from harness.ir.traits import Arithmetic, Feature, direct
from harness.ir.types import Tensor, TensorType


class ActivationFunction(Unary):
    kinds = REAL + QUANTIZED
    traits = direct(Arithmetic.FUNCTION, Feature.TABULATED | Feature.FUSIBLE)


class Rectifier(ActivationFunction):
    traits = direct(Arithmetic.CLAMP, Feature.FUSIBLE)
    clamp: ClassVar[Activation]


class Relu(Rectifier, name="RELU"):
    clamp = Activation.RELU


class Relu1(Rectifier, name="RELU1"):
    clamp = Activation.RELU1


class Relu6(Rectifier, name="RELU6"):
    clamp = Activation.RELU6


class Logistic(ActivationFunction, name="LOGISTIC"):
    traits = direct(Arithmetic.FUNCTION, Feature.TABULATED | Feature.FUSIBLE | Feature.SATURATES)


class Tanh(ActivationFunction, name="TANH"):
    traits = Logistic.traits


class HardSwish(ActivationFunction, name="HARD_SWISH"):
    pass


class Gelu(ActivationFunction, name="GELU"):
    """x times the normal distribution's Φ(x). With `approximate`, a tanh stands in for Φ."""

    approximate: bool

    @classmethod
    def read(cls, r: Reader) -> Self:
        x = r.tensor("input", cls.kinds)
        approximate = r.flag("approximate")
        return cls(x, r.output_from(x, x.shape), approximate)


class Elu(Signature, name="ELU"):
    kinds = REAL + QUANTIZED
    traits = direct(Arithmetic.FUNCTION, Feature.TABULATED)

    input: Tensor
    alpha: float
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        x = r.tensor("input", cls.kinds)
        return cls(x, r.real("alpha", x), r.output(x.kind, x.shape))
