"""Mathematical functions of each element of one tensor."""

from typing import Self

from harness.ir.signature import NUMBERS, QUANTIZED, REAL, Reader, Signature
from harness.ir.traits import Arithmetic, Domain, Feature, direct
from harness.ir.types import Tensor, TensorType


class Unary(Signature):
    """One tensor in, and one of the same shape out."""

    input: Tensor
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        x = r.tensor("input", cls.kinds)
        return cls(x, r.output_from(x, x.shape))


class Function(Unary):
    kinds = REAL + QUANTIZED
    traits = direct(Arithmetic.FUNCTION, Feature.TABULATED)


class Abs(Function, name="ABS"):
    kinds = NUMBERS
    traits = direct(Arithmetic.FUNCTION, Feature.EXACT)


class Neg(Function, name="NEG"):
    kinds = NUMBERS
    traits = direct(Arithmetic.FUNCTION, Feature.EXACT)


class Floor(Function, name="FLOOR"):
    traits = direct(Arithmetic.FUNCTION, Feature.EXACT)


class Exp(Function, name="EXP"):
    pass


class Log(Function, name="LOG"):
    traits = Function.traits.on(Domain.POSITIVE)


class Sin(Function, name="SIN"):
    pass


class Sqrt(Function, name="SQRT"):
    traits = Function.traits.on(Domain.NOT_NEGATIVE)


class Rsqrt(Function, name="RSQRT"):
    traits = Function.traits.on(Domain.POSITIVE)
