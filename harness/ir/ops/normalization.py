"""Operations that scale each element by a statistic of its neighbours."""

from typing import Self

from harness.ir.attributes import Layout, read_positive
from harness.ir.signature import (
    QUANTIZED,
    REAL,
    Reader,
    Signature,
)
from harness.ir.traits import Arithmetic, Feature, accumulating, direct
from harness.ir.types import Tensor, TensorType


def _read_optional_axis(r: Reader, x: Tensor) -> int:
    r.require(x.rank, "is a scalar, which has no axis", x)
    return r.axis("axis", x.rank) if r.remaining else x.rank - 1


class Softmax(Signature, name="SOFTMAX"):
    kinds = REAL + QUANTIZED
    traits = direct(
        Arithmetic.FUNCTION, Feature.VECTORIZED | Feature.SATURATES
    )  # its sum only divides, so errors stay relative

    input: Tensor
    beta: float
    axis: int
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        x = r.tensor("input", cls.kinds)
        return cls(x, read_positive(r, "beta", x), _read_optional_axis(r, x), r.output_from(x, x.shape))


class LogSoftmax(Signature, name="LOG_SOFTMAX"):
    kinds = REAL + QUANTIZED
    traits = accumulating(Arithmetic.FUNCTION)

    input: Tensor
    beta: float
    axis: int
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        x = r.tensor("input", cls.kinds)
        return cls(x, read_positive(r, "beta", x), r.axis("axis", x.rank), r.output(x.kind, x.shape))


class L2Normalization(Signature, name="L2_NORMALIZATION"):
    kinds = REAL + QUANTIZED
    traits = accumulating(Arithmetic.FUNCTION, Feature.VECTORIZED)

    input: Tensor
    axis: int
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        x = r.tensor("input", cls.kinds)
        return cls(x, _read_optional_axis(r, x), r.output_from(x, x.shape))


class LocalResponseNormalization(Signature, name="LOCAL_RESPONSE_NORMALIZATION"):
    kinds = REAL + QUANTIZED
    traits = direct(Arithmetic.FUNCTION, Feature.VECTORIZED)  # its sum only divides, so errors stay relative

    input: Tensor
    radius: int
    bias: float
    alpha: float
    beta: float
    axis: int
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        x = r.filled(r.tensor("input", cls.kinds))
        radius = r.integer("radius", 0)
        # The documentation forbids a bias of 0, but CTS uses one.
        bias, alpha, beta = (r.real(role, x) for role in ("bias", "alpha", "beta"))
        return cls(x, radius, bias, alpha, beta, _read_optional_axis(r, x), r.output(x.kind, x.shape))


class InstanceNormalization(Signature, name="INSTANCE_NORMALIZATION"):
    kinds = REAL + QUANTIZED
    traits = accumulating(Arithmetic.FUNCTION, Feature.VECTORIZED)

    input: Tensor
    gamma: float
    beta: float
    epsilon: float
    layout: Layout
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        r.arity(5)
        x = r.filled(r.tensor("input", cls.kinds, 4))
        gamma, beta, epsilon = (r.real(role, x) for role in ("gamma", "beta", "epsilon"))
        return cls(x, gamma, beta, epsilon, Layout.read(r), r.output(x.kind, x.shape))
