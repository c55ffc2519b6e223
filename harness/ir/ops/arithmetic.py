"""Element-wise operations on two broadcast tensors."""

from typing import Self

from harness.ir.attributes import Activation
from harness.ir.signature import I32, NUMERIC, UP_TO_4D, Reader, Signature
from harness.ir.types import Tensor, TensorType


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
