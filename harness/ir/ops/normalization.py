"""Operations that scale each element by a statistic of its neighbours."""

from typing import Self

from harness.ir.attributes import Layout
from harness.ir.ops.activation import unit_output
from harness.ir.ops.reduction import read_nonempty
from harness.ir.signature import FLOAT, QUANT8, UP_TO_4D, Reader, Signature
from harness.ir.types import Tensor, TensorType


def _read_optional_axis(r: Reader, x: Tensor) -> int:
    return r.axis("axis", x.rank) if r.remaining else x.rank - 1


def _read_beta(r: Reader, x: Tensor) -> float:
    beta = r.real("beta", x)
    r.require(beta > 0, f"is {beta:g}, but must be above 0", "beta")
    return beta


class Softmax(Signature, name="SOFTMAX"):
    kinds = FLOAT + QUANT8

    input: Tensor
    beta: float
    axis: int
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        x = r.tensor("input", cls.kinds, UP_TO_4D)
        return cls(x, _read_beta(r, x), _read_optional_axis(r, x), unit_output(r, x, lowest=0))


class LogSoftmax(Signature, name="LOG_SOFTMAX"):
    kinds = FLOAT

    input: Tensor
    beta: float
    axis: int
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        x = read_nonempty(r, cls.kinds)
        return cls(x, _read_beta(r, x), r.axis("axis", x.rank), r.output(x.kind, x.shape))


class L2Normalization(Signature, name="L2_NORMALIZATION"):
    kinds = FLOAT + QUANT8

    input: Tensor
    axis: int
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        x = read_nonempty(r, cls.kinds, UP_TO_4D)
        return cls(x, _read_optional_axis(r, x), unit_output(r, x, lowest=-1))


class LocalResponseNormalization(Signature, name="LOCAL_RESPONSE_NORMALIZATION"):
    kinds = FLOAT

    input: Tensor
    radius: int
    bias: float
    alpha: float
    beta: float
    axis: int
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        x = read_nonempty(r, cls.kinds, UP_TO_4D)
        radius = r.integer("radius", 0)
        # The documentation forbids a bias of 0, but CTS uses one.
        bias, alpha, beta = (r.real(role, x) for role in ("bias", "alpha", "beta"))
        return cls(x, radius, bias, alpha, beta, _read_optional_axis(r, x), r.output(x.kind, x.shape))


class InstanceNormalization(Signature, name="INSTANCE_NORMALIZATION"):
    kinds = FLOAT

    input: Tensor
    gamma: float
    beta: float
    epsilon: float
    layout: Layout
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        r.arity(5)
        x = read_nonempty(r, cls.kinds, 4)
        gamma, beta, epsilon = (r.real(role, x) for role in ("gamma", "beta", "epsilon"))
        return cls(x, gamma, beta, epsilon, Layout.read(r), r.output(x.kind, x.shape))
