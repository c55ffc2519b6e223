"""Faults in how numbers are read, accumulated, rounded and stored."""

import numpy as np
from numpy.typing import ArrayLike

from harness.faults import families
from harness.faults.base import FaultyMachine
from harness.faults.families import CONVOLUTIONS, DETECTION, FUNCTIONS, REQUANTIZED, RESCALED, named
from harness.ir import Array, Tensor, TensorType
from harness.ir.attributes import Activation
from harness.ir.signature import F32, PER_CHANNEL


class RequantizeTruncates(FaultyMachine):
    """Rounds toward zero when rescaling."""

    name = "requantize-truncates"
    types = families.QUANTIZED
    operations = REQUANTIZED | FUNCTIONS | RESCALED

    def requantize(self, accumulator: Array, multiplier: ArrayLike) -> Array:
        return self.round(np.trunc(accumulator * np.asarray(multiplier, np.float64)))

    def from_real(self, real: Array, out: TensorType) -> Array:
        return self.round(np.trunc(real / out.scale)) + out.zero_point if out.kind.is_quantized else real


class ZeroPointIgnored(FaultyMachine):
    """Treats an input's zero point as 0."""

    name = "zero-point-ignored"
    types = families.QUANTIZED
    operations = (
        (REQUANTIZED | FUNCTIONS | RESCALED | DETECTION | families.COMPARISONS)
        | named("AVERAGE_POOL_2D DEQUANTIZE MEAN ROI_POOLING")
    ) - {"SOFTMAX"}  # which an offset does not change

    def centered(self, x: Tensor) -> Array:
        return self.load(x)


class PerChannelAsPerTensor(FaultyMachine):
    """Uses the first channel's scale for all channels."""

    name = "per-channel-as-per-tensor"
    types = (PER_CHANNEL,)
    operations = CONVOLUTIONS | {"DEQUANTIZE"}

    def scales(self, x: Tensor) -> Array:
        return np.asarray(super().scales(x).flat[0])


class WrapsInsteadOfSaturating(FaultyMachine):
    """Overflows the output type."""

    name = "wraps-instead-of-saturating"
    operations = REQUANTIZED | FUNCTIONS | RESCALED | named("CAST HEATMAP_MAX_KEYPOINT QUANTIZE")

    def saturate(self, values: Array, out: TensorType) -> Array:
        return _wrapped(values, *out.kind.bounds)


class NarrowAccumulator(FaultyMachine):
    """Accumulates 8-bit values in 16 bits, and their products in 24."""

    name = "narrow-accumulator"
    types = families.QUANTIZED
    _plain_sums = named("AVERAGE_POOL_2D MEAN")
    operations = families.DOT_PRODUCTS | _plain_sums | {"L2_NORMALIZATION"}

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
    operations = families.EVERY - named(
        """IF WHILE LOGICAL_AND LOGICAL_NOT LOGICAL_OR REDUCE_ALL REDUCE_ANY QUANTIZED_16BIT_LSTM
        QUANTIZED_LSTM RANDOM_MULTINOMIAL RANK"""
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
    operations = (
        CONVOLUTIONS | families.POOLS | families.FLOAT_CELLS | named("ADD DIV FULLY_CONNECTED MUL SUB")
    )

    def activate(self, values: Array, activation: Activation, out: TensorType) -> Array:
        return values


class RescaleSkipped(FaultyMachine):
    """Assumes that inputs and output share a quantisation."""

    name = "rescale-skipped"
    types = families.QUANTIZED
    operations = RESCALED

    def rescaled(self, x: Tensor, out: TensorType) -> Array:
        return self.load(x)


def _wrapped(values: Array, low: int, high: int) -> Array:
    return np.asarray((values - low) % (high - low + 1) + low)


def _halved(values: Array) -> Array:
    return values.astype(np.float16).astype(values.dtype)
