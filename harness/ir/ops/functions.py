"""Element-wise functions that NNAPI lacks. A quantised one is the real function, rounded once."""

from typing import Self

from harness.ir.attributes import read_real
from harness.ir.ops.activation import ActivationFunction, Logistic
from harness.ir.ops.arithmetic import Binary
from harness.ir.ops.elementwise import Unary
from harness.ir.signature import NUMBERS, QUANTIZED, REAL, Reader
from harness.ir.traits import Arithmetic, Domain, Feature, direct


class RealFunction(Unary):
    kinds = REAL + QUANTIZED
    traits = direct(Arithmetic.FUNCTION, Feature.TABULATED)


class Erf(RealFunction, name="ERF"):
    """The error function. Operands: input."""

    traits = direct(Arithmetic.FUNCTION, Feature.TABULATED | Feature.SATURATES)


class Cos(RealFunction, name="COS"):
    """The cosine of radians. Operands: input."""


class Reciprocal(RealFunction, name="RECIPROCAL"):
    """1 / x. Operands: input."""

    traits = RealFunction.traits.on(Domain.NOT_ZERO)


class Softplus(RealFunction, name="SOFTPLUS"):
    """log(1 + exp(x)). Operands: input."""


class StepFunction(RealFunction):
    """Its results are whole numbers, so its slope is 0 wherever it has one."""

    traits = direct(Arithmetic.FUNCTION, Feature.EXACT)


class Ceil(StepFunction, name="CEIL"):
    """The least whole number that is not below x. Operands: input."""


class Round(StepFunction, name="ROUND"):
    """The nearest whole number, and of two the even one. Operands: input."""


class Sign(StepFunction, name="SIGN"):
    """-1, 0 or 1. Operands: input."""

    kinds = NUMBERS


class Silu(ActivationFunction, name="SILU"):
    """x times LOGISTIC(x), also called Swish. Operands: input."""


class LeakyRelu(ActivationFunction, name="LEAKY_RELU"):
    """x, or alpha * x below 0. Operands: input, alpha (a float)."""

    alpha: float

    @classmethod
    def read(cls, r: Reader) -> Self:
        x = r.tensor("input", cls.kinds)
        alpha = read_real(r, "alpha", x)
        return cls(x, r.output_from(x, x.shape), alpha)


class HardSigmoid(ActivationFunction, name="HARD_SIGMOID"):
    """alpha * x + beta, held between 0 and 1. Operands: input, alpha, beta (floats)."""

    traits = Logistic.traits

    alpha: float
    beta: float

    @classmethod
    def read(cls, r: Reader) -> Self:
        x = r.tensor("input", cls.kinds)
        alpha, beta = read_real(r, "alpha", x), read_real(r, "beta", x)
        return cls(x, r.output_from(x, x.shape), alpha, beta)


class SquaredDifference(Binary, name="SQUARED_DIFFERENCE"):
    """(a - b)². Operands: a, b, which broadcast."""

    kinds = NUMBERS
    traits = direct(Arithmetic.FUNCTION)


class FloorMod(Binary, name="FLOOR_MOD"):
    """The remainder of a / b with the sign of b, as Python's `%`. Operands: a, b, which broadcast."""

    kinds = NUMBERS
    traits = direct(Arithmetic.FUNCTION).on(Domain.NOT_ZERO)
    domain_input = 1
