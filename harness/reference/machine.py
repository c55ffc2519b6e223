"""The steps that kernels share. Each has one home here, so a simulated fault overrides one method.

Kernels work on wide arrays: float64 for float tensors, and int64 for integer and quantised ones.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import ArrayLike

from harness.ir import Array, Graph, Operation, Tensor, TensorType
from harness.ir.attributes import Activation, Layout, Pair, Sampling, Window
from harness.ir.signature import Signature
from harness.reference import fixed_point
from harness.reference.fixed_point import Rounding
from harness.reference.ops import Kernel

# Headroom that quantised addition gives its terms before it brings them to one scale.
_ADD_SHIFT = 20
_CENTERED_BYTES = np.arange(-255, 256, dtype=np.int64)
# The side of a pool from which summing in two passes pays.
_SHARED_COLUMNS = 4

# From sums of products, channels last, to the output's stored values.
OutputStage = Callable[[Array], Array]


class Step(NamedTuple):
    """An operation that is about to run, and its place in the job."""

    graph: Graph
    in_main_graph: bool
    operation: Operation
    inputs: Sequence[Tensor | None]
    results: Sequence[TensorType]  # with their shapes, where those can be inferred


class Machine:
    def __init__(self, rounding: Rounding = Rounding.DOUBLE) -> None:
        self.rounding = rounding

    def run(self, kernel: Kernel, op: Signature, step: Step) -> Sequence[Tensor]:
        """One whole operation."""
        computed = kernel(op, self)
        return [computed] if isinstance(computed, Tensor) else computed

    # Reading tensors

    def load(self, x: Tensor) -> Array:
        """The stored values, widened."""
        return x.values.astype(np.float64 if x.type.kind.is_float else np.int64)

    def centered(self, x: Tensor) -> Array:
        """The values less the zero point, so that 0 stands for a real 0."""
        if blocks := x.type.blocks:
            return np.asarray(self.load(x) - blocks.spread(blocks.zero_points, x.shape))
        zero_point = x.type.zero_point
        return self.load(x) - zero_point if zero_point else self.load(x)

    def scales(self, x: Tensor) -> Array:
        """The scale of each channel as a vector, of each element if it has blocks, or else its only scale."""
        if blocks := x.type.blocks:
            return blocks.spread(blocks.scales, x.shape)
        return np.array(x.type.channel_scales or x.type.scale, np.float64)

    def real(self, x: Tensor) -> Array:
        """The real numbers that a tensor stands for, as float64."""
        if not x.kind.is_quantized:
            return self.load(x).astype(np.float64, copy=False)
        scales = self.scales(x)
        if scales.ndim and not x.type.blocks:
            scales = scales.reshape([-1 if axis == x.type.channel_axis else 1 for axis in range(x.rank)])
        return np.asarray(self.centered(x) * scales)

    def numbers(self, x: Tensor) -> Array:
        """As `real`, but integers stay integers."""
        return self.real(x) if x.kind.is_quantized else self.load(x)

    # Layout

    def to_nhwc(self, image: Array, layout: Layout) -> Array:
        return image.transpose(0, 2, 3, 1) if layout is Layout.NCHW else image

    def from_nhwc(self, image: Array, layout: Layout) -> Array:
        return image.transpose(0, 3, 1, 2) if layout is Layout.NCHW else image

    # Padding

    def padding(self, window: Window) -> tuple[Pair, Pair]:
        """(top, bottom) and (left, right)."""
        return window.padding

    def blank(self, x: Tensor) -> int:
        """What pads the centred values of `x`: a real 0, which is stored as the zero point."""
        return 0

    def pad(self, values: Array, amounts: Sequence[Sequence[int]], fill: float) -> Array:
        """Adds (before, after) elements along each axis."""
        if not any(map(any, amounts)):
            return values
        shape, inside = [], []
        for extent, (before, after) in zip(values.shape, amounts, strict=True):
            shape.append(before + extent + after)
            inside.append(slice(before, before + extent))
        padded = np.full(shape, fill, values.dtype)
        padded[tuple(inside)] = values
        return padded

    def patches(self, image: Array, window: Window, fill: float) -> Array:
        """A view of every window of an NHWC image: [batch, y, x, channel, window y, window x]."""
        padded = self.pad(image, [(0, 0), *self.padding(window), (0, 0)], fill)
        batches, height, width, channels = padded.shape
        (stride_y, stride_x), (step_y, step_x), (span_y, span_x) = window.stride, window.dilation, window.span
        if span_y == span_x == 1:
            return padded[:, ::stride_y, ::stride_x, :, None, None]
        if span_y > height or span_x > width:
            raise ValueError("the window is larger than the padded image")
        rows, columns = (height - span_y) // stride_y + 1, (width - span_x) // stride_x + 1
        batch, y, x, channel = padded.strides
        strides = batch, y * stride_y, x * stride_x, channel, y * step_y, x * step_x
        return as_strided(padded, (batches, rows, columns, channels, *window.size), strides, writeable=False)

    def centered_patches(self, x: Tensor, layout: Layout, window: Window) -> Array:
        """The patches that a filter meets in an image."""
        return self.patches(self.to_nhwc(self.centered(x), layout), window, self.blank(x))

    def window_sum(self, image: Array, window: Window) -> Array:
        """The sum of every window of an NHWC image."""
        return self.sum(self._columns(image, window), (-2, -1))

    def pool_divisor(self, image: Array, window: Window) -> Array:
        """How many elements each window averages. Padding does not count."""
        inside = np.ones((1, *image.shape[1:3], 1), np.int64)
        return np.asarray(self._columns(inside, window).sum(axis=(-2, -1)))

    def _columns(self, image: Array, window: Window) -> Array:
        """Patches with each column already summed. Windows that overlap share that work."""
        if min(window.size) < _SHARED_COLUMNS:
            return self.patches(image, window, 0)
        (height, width), (stride_y, stride_x) = window.size, window.stride
        rows, columns = self.padding(window)
        down = Window((height, 1), (stride_y, 1), (rows, (0, 0)), window.dilation)
        across = Window((1, width), (1, stride_x), ((0, 0), columns), window.dilation)
        return self.patches(self.patches(image, down, 0).sum(axis=(-2, -1)), across, 0)

    # Resizing

    def sample_positions(self, extent: int, size: int, sampling: Sampling, nearest: bool) -> Array:
        """Where each of `size` pixels lies among `extent`, or with `nearest` the pixel that it copies.

        Positions are float32, as in the runtime, and can be just outside the image.
        """
        ends = 1 if sampling is Sampling.ALIGN_CORNERS and size > 1 else 0
        center = 0.5 if sampling is Sampling.HALF_PIXEL else 0.0
        positions = (np.arange(size, dtype=np.float32) + center) * np.float32((extent - ends) / (size - ends))
        if not nearest:
            return np.asarray(positions - center)
        return fixed_point.round_half_away(positions if ends else np.floor(positions))

    # Accumulation

    def sum(self, values: Array, axes: int | tuple[int, ...], keepdims: bool = False) -> Array:
        return np.asarray(values.sum(axis=axes, keepdims=keepdims))

    def running_sum(self, values: Array, axis: int) -> Array:
        """A sum from first to last that, for floats, is rounded to their own precision at every step."""
        if values.dtype.kind != "f":
            return self.sum(values, axis)
        return np.asarray(values.cumsum(axis).take(-1, axis))

    def weighted_sum(self, patches: Array, weights: Array) -> Array:
        """Each channel's patches times its own [window y, window x, channel, filter] weights."""
        batches, rows, columns, channels, *size = patches.shape
        if weights.shape[3] > 1:
            return np.asarray(np.einsum("byxcij,ijcf->byxcf", patches, weights))
        # A whole row becomes one run, since NumPy is several times quicker over long runs.
        runs = patches.transpose(0, 1, 4, 5, 2, 3).reshape(batches, rows, *size, columns * channels)
        along_runs = weights[:, :, None].repeat(columns, 2).reshape(*size, -1)
        total = np.einsum("byijr,ijr->byr", runs, along_runs)
        return np.asarray(total.reshape(batches, rows, columns, channels, 1))

    def matmul(self, a: Array, b: Array) -> Array:
        """`a @ b`, exact for integers at any depth."""
        if a.dtype.kind == "f" or not (a.size and b.size):
            return np.asarray(a @ b)
        # BLAS is far faster than NumPy's integer loop, and exact while every partial sum fits a mantissa.
        bound = a.shape[-1] * int(np.abs(a).max()) * int(np.abs(b).max())
        if bound >= 1 << 53:
            return np.asarray(a @ b)
        carrier = np.float32 if bound < 1 << 24 else np.float64
        return np.asarray(a.astype(carrier) @ b.astype(carrier), np.int64)

    # Rounding

    def round(self, real: ArrayLike) -> Array:
        return fixed_point.round_half_away(real)

    def requantize(self, accumulator: Array, multiplier: ArrayLike) -> Array:
        return fixed_point.multiply(accumulator, multiplier, self.rounding)

    def divide(self, total: Array, count: ArrayLike) -> Array:
        """A mean: exact for floats, and rounded for integers."""
        if total.dtype.kind == "f":
            return np.asarray(total / np.asarray(count))
        return fixed_point.divide_rounded(total, count)

    # From a computed result to the output's stored values, not yet saturated

    def from_real(self, real: Array, out: TensorType) -> Array:
        return self.round(real / out.scale) + out.zero_point if out.kind.is_quantized else real

    def from_accumulator(self, accumulator: Array, scale: ArrayLike, out: TensorType) -> Array:
        """From a sum of centred products, one unit of which is worth `scale`."""
        if not out.kind.is_quantized:
            return accumulator
        return self.requantize(accumulator, np.asarray(scale) / out.scale) + out.zero_point

    def output_stage(
        self, bias: Tensor, scale: ArrayLike, out: TensorType, activation: Activation
    ) -> OutputStage:
        """What follows a sum of products: the bias, the output's quantisation and the activation."""
        offset = self.load(bias)

        def stage(total: Array) -> Array:
            sums = total + offset
            result = (
                self.from_real(sums, out) if bias.kind.is_float else self.from_accumulator(sums, scale, out)
            )
            return self.store(result, out, activation).values

        return stage

    def from_sum(self, a: Tensor, b: Tensor, sign: int, out: TensorType) -> Array:
        """`a + sign * b`, where each may have a quantisation of its own."""
        if not out.kind.is_quantized:
            return np.asarray(self.load(a) + sign * self.load(b))
        if self.rounding is Rounding.IDEAL or out.kind.itemsize > 1:  # the headroom is that of 8 bits
            return self.from_real(self.real(a) + sign * self.real(b), out)
        common = 2 * max(a.scale, b.scale)
        first, second = self._term(a, common), self._term(b, common)
        return self.from_accumulator(first + sign * second, common / (1 << _ADD_SHIFT), out)

    def _term(self, x: Tensor, common: float) -> Array:
        """An 8-bit term of a sum, in the common scale. A large tensor looks its values up."""
        values = self.centered(x)
        if values.size <= 2 * _CENTERED_BYTES.size:
            return self.requantize(values << _ADD_SHIFT, x.scale / common)
        return self.requantize(_CENTERED_BYTES << _ADD_SHIFT, x.scale / common).take(values + 255)

    def rescaled(self, x: Tensor, out: TensorType) -> Array:
        """The values of `x` in the quantisation of `out`."""
        if out.is_quantized_like(x.type):
            return self.load(x)
        return self.from_real(self.real(x), out)

    # Writing tensors

    def activate(self, values: Array, activation: Activation, out: TensorType) -> Array:
        if not activation:
            return values
        low, high = (
            bound if bound is None else self._stored_bound(bound, out) for bound in activation.bounds
        )
        return np.asarray(np.clip(values, low, high))

    def saturate(self, values: Array, out: TensorType) -> Array:
        low, high = out.kind.bounds
        if values.dtype == np.int64:  # given Python's integers, `clip` is slow to look up the type's range
            return np.asarray(values.clip(np.int64(low), np.int64(high)))
        return np.asarray(values.clip(low, high))

    def store(self, values: ArrayLike, out: TensorType, activation: Activation = Activation.NONE) -> Tensor:
        """Activates, saturates and narrows values that are already in the output's quantisation."""
        result, kind = self.activate(np.asarray(values), activation, out), out.kind
        if kind.is_quantized and result.dtype != kind.dtype:
            result = self.saturate(result, out)
        return Tensor(out.with_shape(result.shape), result.astype(kind.dtype, copy=False))

    @staticmethod
    def _stored_bound(bound: float, out: TensorType) -> float:
        if not out.kind.is_quantized:
            return bound if out.kind.is_float else int(bound)
        return _steps(bound, out.scale) + out.zero_point


@lru_cache(1024)
def _steps(real: float, scale: float) -> int:
    return int(fixed_point.round_half_away(np.float32(real) / np.float32(scale)))
