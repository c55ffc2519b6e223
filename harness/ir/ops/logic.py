"""Comparisons, boolean operations and selection."""

from typing import Self

from harness.ir.ops.arithmetic import Binary
from harness.ir.ops.elementwise import Unary
from harness.ir.signature import BOOL8, NUMERIC, Reader, Signature
from harness.ir.types import Tensor, TensorType


class Comparison(Binary):
    kinds = (*NUMERIC, BOOL8)

    @classmethod
    def read(cls, r: Reader) -> Self:
        a = r.tensor("first operand", cls.kinds)
        b = r.tensor("second operand", a.kind)
        return cls(a, b, r.output(BOOL8, r.broadcast(a, b)))


class Equal(Comparison, name="EQUAL"):
    pass


class NotEqual(Comparison, name="NOT_EQUAL"):
    pass


class Less(Comparison, name="LESS"):
    pass


class LessEqual(Comparison, name="LESS_EQUAL"):
    pass


class Greater(Comparison, name="GREATER"):
    pass


class GreaterEqual(Comparison, name="GREATER_EQUAL"):
    pass


class LogicalAnd(Binary, name="LOGICAL_AND"):
    kinds = (BOOL8,)


class LogicalOr(Binary, name="LOGICAL_OR"):
    kinds = (BOOL8,)


class LogicalNot(Unary, name="LOGICAL_NOT"):
    kinds = (BOOL8,)


class Select(Signature, name="SELECT"):
    """`a` where the condition holds, and `b` elsewhere. Nothing broadcasts."""

    kinds = NUMERIC

    condition: Tensor
    a: Tensor
    b: Tensor
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        condition = r.tensor("condition", BOOL8)
        a = r.tensor("values if true", cls.kinds)
        b = r.tensor("values if false", a.kind)
        r.shaped(a, *condition.shape)
        r.shaped(b, *condition.shape)
        return cls(condition, a, b, r.output(a.kind, a.shape))
