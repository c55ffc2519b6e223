"""Quantised sums of products in floats, where floats provably give the integers' results.

NumPy has BLAS for floats alone, and a float32 is half the size of an int64. A float holds every integer up
to 2 ** 24 (float32) or 2 ** 53 (float64), so a sum of integers that stays within that is exact in any order.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from harness.ir import Array, Tensor, TensorType
from harness.ir.attributes import Activation, Layout, Window
from harness.reference.fixed_point import Rounding
from harness.reference.fused_stage import FusedStage
from harness.reference.machine import Machine, OutputStage

# Below this many results, an operation is over before a quicker output stage is set up.
_FEW_RESULTS = 1024


def for_products(m: Machine, x: Tensor, weights: Tensor, bias: Tensor, out: TensorType) -> Machine:
    """A machine with the results of `m`, for an operation that sums products of these values.

    Any subclass is kept as it is, so a fault still finds wide integers at every step.
    """
    if type(m) is not Machine or not x.kind.is_quantized or weights.type.blocks:
        return m
    if any(each.kind.element.bits != 8 for each in (x, weights, out)) or bias.kind.itemsize > 4:
        return m
    return _InFloats(m.rounding, _reach(x) * _reach(weights), weights.type.size // bias.type.size)


def _reach(x: Tensor) -> int:
    """How far a value can be from the zero point."""
    low, high = x.kind.bounds
    return max(x.zero_point - low, high - x.zero_point)


class _InFloats(Machine):
    def __init__(self, rounding: Rounding, largest_product: int, terms: int) -> None:
        super().__init__(rounding)
        # How many products a float32 can sum. No tensor has enough of them to fill a float64.
        self._depth = (1 << 24) // largest_product
        self._largest_sum = largest_product * terms

    def centered(self, x: Tensor) -> Array:
        return _centered(x.values, x.zero_point)

    def centered_patches(self, x: Tensor, layout: Layout, window: Window) -> Array:
        # Padding comes first, while the image is a quarter of the size.
        padded = self.pad(self.to_nhwc(x.values, layout), [(0, 0), *window.padding, (0, 0)], x.zero_point)
        unpadded = Window(window.size, window.stride, ((0, 0), (0, 0)), window.dilation)
        return self.patches(_centered(padded, x.zero_point), unpadded, 0)

    def matmul(self, a: Array, b: Array) -> Array:
        if a.shape[-1] <= self._depth:
            return np.asarray(a @ b)
        parts = (slice(start, start + self._depth) for start in range(0, a.shape[-1], self._depth))
        return np.asarray(sum((a[..., part] @ b[..., part, :]).astype(np.float64) for part in parts))

    def weighted_sum(self, patches: Array, weights: Array) -> Array:
        fits = math.prod(weights.shape[:2]) <= self._depth
        return super().weighted_sum(patches, weights if fits else weights.astype(np.float64))

    def output_stage(
        self, bias: Tensor, scale: ArrayLike, out: TensorType, activation: Activation
    ) -> OutputStage:
        if self.rounding is Rounding.IDEAL or out.size < _FEW_RESULTS:
            plain = super().output_stage(bias, scale, out, activation)
            return lambda total: plain(total.astype(np.int64))
        return FusedStage(self, self.load(bias), np.asarray(scale), out, activation, self._largest_sum)


def _centered(values: Array, zero_point: int) -> Array:
    if values.dtype == np.int8 and zero_point == -128:  # usual after a ReLU, and quicker on bytes
        return np.asarray((values.view(np.uint8) ^ 0x80).astype(np.float32))
    wide = values.astype(np.float32)
    if zero_point:
        wide -= zero_point
    return wide
