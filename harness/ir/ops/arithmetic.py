"""Element-wise operations on two broadcast tensors."""

from typing import Self

from harness.ir.attributes import Activation
from harness.ir.signature import (
    NUMBERS,
    QUANTIZED,
    REAL,
    Reader,
    Signature,
)
from harness.ir.traits import Arithmetic, Domain, Feature, direct
from harness.ir.types import Tensor, TensorType


class FusedArithmetic(Signature):
    kinds = NUMBERS
    traits = direct(Arithmetic.FIXED_POINT, Feature.VECTORIZED)

    a: Tensor
    b: Tensor
    activation: Activation
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        a = r.tensor("first operand", cls.kinds)
        b = r.tensor("second operand", a.kind)
        return cls(a, b, r.choice("activation", Activation), r.output(a.kind, r.broadcast(a, b)))


class Add(FusedArithmetic, name="ADD"):
    pass


class Sub(FusedArithmetic, name="SUB"):
    pass


class Mul(FusedArithmetic, name="MUL"):
    pass


class Div(FusedArithmetic, name="DIV"):
    traits = direct(Arithmetic.FUNCTION, Feature.VECTORIZED).on(Domain.NOT_ZERO)
    domain_input = 1


class Binary(Signature):
    a: Tensor
    b: Tensor
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        a = r.tensor("first operand", cls.kinds)
        b = r.tensor("second operand", a.kind)
        return cls(a, b, r.output(a.kind, r.broadcast(a, b)))


class Extremum(Binary):
    kinds = NUMBERS
    traits = direct(Arithmetic.SELECT, Feature.RESCALES | Feature.VECTORIZED)


class Maximum(Extremum, name="MAXIMUM"):
    pass


class Minimum(Extremum, name="MINIMUM"):
    pass


class Pow(Binary, name="POW"):
    """`a` is the base and `b` the exponent."""

    kinds = REAL + QUANTIZED
    traits = direct(Arithmetic.FUNCTION).on(Domain.BASE)


class Prelu(Binary, name="PRELU"):
    """`a` is the input and `b` is alpha, the slope below zero."""

    kinds = REAL + QUANTIZED
    traits = direct(Arithmetic.FIXED_POINT, Feature.VECTORIZED | Feature.FUSIBLE)
