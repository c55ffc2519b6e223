"""Normalisations to a variance of 1, with a learnt scale and bias."""

from typing import Self

from harness import limits
from harness.ir.attributes import Layout, check_broadcasts_to, read_real
from harness.ir.signature import I32, QUANTIZED, REAL, Reader, Signature
from harness.ir.traits import Arithmetic, accumulating
from harness.ir.types import Tensor, TensorType


class Standardization(Signature):
    """The scale and the bias are tensors of a float input's type, and either may be omitted.

    Beside a quantised input each has any quantised type, or is TENSOR_INT32 with a scale.
    """

    kinds = REAL + QUANTIZED
    traits = accumulating(Arithmetic.FUNCTION)

    input: Tensor
    scale: Tensor | None
    bias: Tensor | None
    epsilon: float
    output: TensorType


def _read_learnt(r: Reader, role: str, x: Tensor) -> Tensor | None:
    learnt = r.optional(role, (*QUANTIZED, I32) if x.kind.is_quantized else x.kind)
    if learnt is not None and learnt.kind is I32:
        r.require(learnt.scale > 0, "is TENSOR_INT32, so it needs a scale above 0", learnt)
    return learnt


def _read_epsilon(r: Reader, x: Tensor) -> float:
    epsilon = read_real(r, "epsilon", x)
    r.require(epsilon >= 0, f"is {epsilon:g}, but must be at least 0", "epsilon")
    return epsilon


class TrailingNormalization(Standardization):
    """Over `axis` and every axis after it. The scale and the bias broadcast to the input."""

    axis: int

    @classmethod
    def _read_rest(cls, r: Reader, x: Tensor, scale: Tensor | None, bias: Tensor | None) -> Self:
        for learnt in filter(None, (scale, bias)):
            check_broadcasts_to(r, learnt, x.shape)
        axis, epsilon = r.axis("axis", x.rank), _read_epsilon(r, x)
        return cls(x, scale, bias, epsilon, r.output_from(x, x.shape), axis)


class LayerNormalization(TrailingNormalization, name="LAYER_NORMALIZATION"):
    """(x - mean) / sqrt(variance + epsilon) * scale + bias.

    Operands: input, scale, bias, axis (an int), epsilon (a float).
    """

    @classmethod
    def read(cls, r: Reader) -> Self:
        x = r.tensor("input", cls.kinds)
        return cls._read_rest(r, x, _read_learnt(r, "scale", x), _read_learnt(r, "bias", x))


class RmsNormalization(TrailingNormalization, name="RMS_NORMALIZATION"):
    """x / sqrt(mean(x²) + epsilon) * scale.

    Operands: input, scale, axis (an int), epsilon (a float).
    """

    @classmethod
    def read(cls, r: Reader) -> Self:
        x = r.tensor("input", cls.kinds)
        return cls._read_rest(r, x, _read_learnt(r, "scale", x), None)


class GroupNormalization(Standardization, name="GROUP_NORMALIZATION"):
    """A layer normalisation of each batch's groups of adjacent channels.

    Operands: input, scale, bias, groups (an int), epsilon (a float), layout (a bool).
    The input is [batches, channels, ...] if the layout is true, and otherwise [batches, ..., channels].
    The scale and the bias are [channels].
    """

    groups: int
    layout: Layout

    @classmethod
    def read(cls, r: Reader) -> Self:
        x = r.tensor("input", cls.kinds, range(2, limits.RANK + 1))
        scale, bias = _read_learnt(r, "scale", x), _read_learnt(r, "bias", x)
        groups, epsilon, layout = r.integer("groups", 1), _read_epsilon(r, x), Layout(r.flag("layout"))
        channels = x.shape[1 if layout is Layout.NCHW else -1]
        r.require(channels % groups == 0, f"is {groups}, which does not divide {channels} channels", "groups")
        r.shaped(scale, channels)
        r.shaped(bias, channels)
        return cls(x, scale, bias, epsilon, r.output_from(x, x.shape), groups, layout)

    @property
    def channel_axis(self) -> int:
        return 1 if self.layout is Layout.NCHW else self.input.rank - 1
