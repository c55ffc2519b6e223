"""Mathematical functions of each element of one tensor."""

from collections.abc import Collection
from typing import ClassVar, Self

from harness.ir.signature import FLOAT, I32, QUANT8, UP_TO_4D, Reader, Signature
from harness.ir.types import Tensor, TensorType


class Unary(Signature):
    """One tensor in, and one of the same shape out."""

    kinds = FLOAT
    ranks: ClassVar[Collection[int] | None] = None

    input: Tensor
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        x = r.tensor("input", cls.kinds, cls.ranks)
        return cls(x, cls._read_output(r, x))

    @classmethod
    def _read_output(cls, r: Reader, x: Tensor) -> TensorType:
        return r.output(x.kind, x.shape)


class Abs(Unary, name="ABS"):
    kinds = (*FLOAT, I32)


class Neg(Unary, name="NEG"):
    kinds = (*FLOAT, I32)


class Floor(Unary, name="FLOOR"):
    ranks = UP_TO_4D


class Exp(Unary, name="EXP"):
    pass


class Log(Unary, name="LOG"):
    pass


class Sin(Unary, name="SIN"):
    pass


class Sqrt(Unary, name="SQRT"):
    pass


class Rsqrt(Unary, name="RSQRT"):
    kinds = FLOAT + QUANT8
