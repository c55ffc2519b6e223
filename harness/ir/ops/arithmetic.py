"""Element-wise operations on two broadcast tensors."""

from typing import Self

from harness.ir.attributes import Activation
from harness.ir.signature import FLOAT, I32, NUMERIC, QUANT8, UP_TO_4D, Reader, Signature
from harness.ir.types import Tensor, TensorType, float32


class FusedArithmetic(Signature):
    kinds = NUMERIC

    a: Tensor
    b: Tensor
    activation: Activation
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        a = r.tensor("first operand", cls.kinds, UP_TO_4D)
        b = r.tensor("second operand", a.kind, UP_TO_4D)
        activation = r.choice("activation", Activation)
        r.require(a.kind is not I32 or activation is Activation.NONE, "must be NONE for int32", "activation")
        return cls(a, b, activation, r.output(a.kind, r.broadcast(a, b)))


class Add(FusedArithmetic, name="ADD"):
    pass


class Sub(FusedArithmetic, name="SUB"):
    pass


class Mul(FusedArithmetic, name="MUL"):
    @classmethod
    def read(cls, r: Reader) -> Self:
        op = super().read(r)
        product = float32(op.a.scale * op.b.scale)
        if op.a.kind.is_quantized and op.output.scale <= product:
            r.fail(
                f"has an output scale of {op.output.scale:g}, "
                f"which must be above the product of its inputs' scales, {product:g}"
            )
        return op


class Div(FusedArithmetic, name="DIV"):
    kinds = (*FLOAT, I32)


class Binary(Signature):
    kinds = NUMERIC

    a: Tensor
    b: Tensor
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        a = r.tensor("first operand", cls.kinds)
        b = r.tensor("second operand", a.kind)
        return cls(a, b, r.output(a.kind, r.broadcast(a, b)))


class Maximum(Binary, name="MAXIMUM"):
    pass


class Minimum(Binary, name="MINIMUM"):
    pass


class Pow(Binary, name="POW"):
    """`a` is the base and `b` the exponent."""

    kinds = FLOAT


class Prelu(Binary, name="PRELU"):
    """`a` is the input and `b` is alpha, the slope below zero."""

    kinds = FLOAT + QUANT8
