"""Comparisons, boolean operations and selection."""

from typing import Self

import numpy as np

from harness.ir.ops.arithmetic import Binary
from harness.ir.ops.elementwise import Unary
from harness.ir.signature import (
    BOOL8,
    MOVABLE,
    Reader,
    Signature,
)
from harness.ir.traits import Arithmetic, Feature, direct
from harness.ir.types import Tensor, TensorType


class Predicate(Binary):
    kinds = MOVABLE
    traits = direct(Arithmetic.COMPARE)

    @classmethod
    def read(cls, r: Reader) -> Self:
        a = r.tensor("first operand", cls.kinds)
        b = r.tensor("second operand", a.kind)
        return cls(a, b, r.output(BOOL8, r.broadcast(a, b)))


class Equal(Predicate, name="EQUAL"):
    pass


class NotEqual(Predicate, name="NOT_EQUAL"):
    pass


class Less(Predicate, name="LESS"):
    pass


class LessEqual(Predicate, name="LESS_EQUAL"):
    pass


class Greater(Predicate, name="GREATER"):
    pass


class GreaterEqual(Predicate, name="GREATER_EQUAL"):
    pass


class LogicalAnd(Binary, name="LOGICAL_AND"):
    kinds = (BOOL8,)
    traits = direct(Arithmetic.OTHER)


class LogicalOr(Binary, name="LOGICAL_OR"):
    kinds = (BOOL8,)
    traits = direct(Arithmetic.OTHER)


class LogicalNot(Unary, name="LOGICAL_NOT"):
    kinds = (BOOL8,)
    traits = direct(Arithmetic.OTHER)


class Select(Signature, name="SELECT"):
    """`a` where the condition holds, and `b` elsewhere. All three broadcast."""

    kinds = MOVABLE
    traits = direct(Arithmetic.MOVE, Feature.RESCALES)
    data_input = 1

    condition: Tensor
    a: Tensor
    b: Tensor
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        condition = r.tensor("condition", BOOL8)
        a = r.tensor("values if true", cls.kinds)
        b = r.tensor("values if false", a.kind)
        shapes = r.broadcast(condition, a), r.broadcast(condition, b), r.broadcast(a, b)
        return cls(condition, a, b, r.output(a.kind, np.broadcast_shapes(*shapes)))
