"""Faults in how numbers are read, accumulated, rounded and stored."""

import numpy as np
from numpy.typing import ArrayLike

from harness.faults.base import FaultyMachine
from harness.faults.reach import QUANTIZABLE, QUANTIZED, RESCALING, computing, having, of_family, where
from harness.ir import Array, Tensor, TensorType
from harness.ir.attributes import Activation
from harness.ir.ops.attention import RotaryEmbedding
from harness.ir.ops.conversion import Cast, Dequantize, Quantize
from harness.ir.ops.convolution import Convolution
from harness.ir.ops.detection import HeatmapMaxKeypoint
from harness.ir.ops.functions import Sign
from harness.ir.ops.lstm import Lstm, SequenceLstm
from harness.ir.ops.normalization import InstanceNormalization, LogSoftmax, Softmax
from harness.ir.ops.pooling import L2Pool2D
from harness.ir.signature import F32, PER_CHANNEL
from harness.ir.traits import Arithmetic, Feature


class RequantizeTruncates(FaultyMachine):
    """Rounds toward zero when rescaling."""

    name = "requantize-truncates"
    types = QUANTIZED
    operations = RESCALING - of_family(Sign)  # whose three results cannot show a bias

    def requantize(self, accumulator: Array, multiplier: ArrayLike) -> Array:
        return self.round(np.trunc(accumulator * np.asarray(multiplier, np.float64)))

    def from_real(self, real: Array, out: TensorType) -> Array:
        return self.round(np.trunc(real / out.scale)) + out.zero_point if out.kind.is_quantized else real


class ZeroPointIgnored(FaultyMachine):
    """Treats an input's zero point as 0."""

    name = "zero-point-ignored"
    types = QUANTIZED
    operations = (
        RESCALING
        | (QUANTIZABLE & computing(Arithmetic.BOXES, Arithmetic.COMPARE, Arithmetic.SUM))
        | of_family(Dequantize)
    ) - of_family(Softmax, LogSoftmax, InstanceNormalization)  # which an offset does not change

    def centered(self, x: Tensor) -> Array:
        return self.load(x)


class PerChannelAsPerTensor(FaultyMachine):
    """Uses the first channel's scale for all channels."""

    name = "per-channel-as-per-tensor"
    types = (PER_CHANNEL,)
    operations = of_family(Convolution, Dequantize)

    def scales(self, x: Tensor) -> Array:
        return np.asarray(super().scales(x).flat[0])


class WrapsInsteadOfSaturating(FaultyMachine):
    """Overflows the output type."""

    name = "wraps-instead-of-saturating"
    operations = RESCALING | of_family(Cast, HeatmapMaxKeypoint, Quantize)

    def saturate(self, values: Array, out: TensorType) -> Array:
        return _wrapped(values, *out.kind.bounds)


class NarrowAccumulator(FaultyMachine):
    """Accumulates 8-bit values in 16 bits, and their products in 24."""

    name = "narrow-accumulator"
    types = QUANTIZED
    _plain_sums = computing(Arithmetic.SUM)
    operations = QUANTIZABLE & (
        computing(Arithmetic.DOT, Arithmetic.SUM) | (RESCALING & where(lambda each: each.traits.accumulates))
    ) - of_family(RotaryEmbedding, InstanceNormalization, L2Pool2D, LogSoftmax)  # two terms, or real ones

    def sum(self, values: Array, axes: int | tuple[int, ...], keepdims: bool = False) -> Array:
        return self._narrowed(super().sum(values, axes, keepdims))

    def weighted_sum(self, patches: Array, weights: Array) -> Array:
        return self._narrowed(super().weighted_sum(patches, weights))

    def matmul(self, a: Array, b: Array) -> Array:
        return self._narrowed(super().matmul(a, b))

    def _narrowed(self, total: Array) -> Array:
        limit = 1 << (15 if self.step.operation.type in self._plain_sums else 23)
        return total if total.dtype.kind == "f" else _wrapped(total, -limit, limit - 1)


class HiddenFp16(FaultyMachine):
    """Holds float32 inputs, sums and results in float16."""

    name = "hidden-fp16"
    types = (F32,)
    operations = (where(lambda each: F32 in each.kinds) | of_family(Dequantize)) - computing(
        Arithmetic.NONE, Arithmetic.RANDOM
    )

    def load(self, x: Tensor) -> Array:
        return _halved(super().load(x)) if x.kind is F32 else super().load(x)

    def sum(self, values: Array, axes: int | tuple[int, ...], keepdims: bool = False) -> Array:
        return self._total(super().sum(values, axes, keepdims))

    def running_sum(self, values: Array, axis: int) -> Array:
        return self._total(super().running_sum(values, axis))

    def store(self, values: ArrayLike, out: TensorType, activation: Activation = Activation.NONE) -> Tensor:
        return super().store(_halved(np.asarray(values)) if out.kind is F32 else values, out, activation)

    def _total(self, total: Array) -> Array:
        return _halved(total) if self.step.results[0].kind is F32 else total


class ActivationDropped(FaultyMachine):
    """Skips a fused activation."""

    name = "activation-dropped"
    operations = where(lambda each: each.has("activation")) | of_family(Lstm, SequenceLstm)

    def activate(self, values: Array, activation: Activation, out: TensorType) -> Array:
        return values


class RescaleSkipped(FaultyMachine):
    """Assumes that inputs and output share a quantisation."""

    name = "rescale-skipped"
    types = QUANTIZED
    operations = having(Feature.RESCALES)

    def rescaled(self, x: Tensor, out: TensorType) -> Array:
        return self.load(x)


def _wrapped(values: Array, low: int, high: int) -> Array:
    return np.asarray((values - low) % (high - low + 1) + low)


def _halved(values: Array) -> Array:
    return values.astype(np.float16).astype(values.dtype)
