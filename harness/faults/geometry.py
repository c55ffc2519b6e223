"""Faults in where an image's elements are read and written."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from harness.faults.base import FaultyMachine
from harness.faults.reach import QUANTIZED, computing, having, of_family, where
from harness.ir import Array, Tensor
from harness.ir.attributes import Layout, Pair, Sampling, Scheme, Window
from harness.ir.ops.blocks import BatchToSpace, SpaceToBatch
from harness.ir.ops.convolution import Convolution, TransposeConv2D
from harness.ir.ops.detection import GenerateProposals
from harness.ir.ops.pooling import Pool2D
from harness.ir.ops.resize import Resize
from harness.ir.ops.roi import RoiAlign, RoiPooling
from harness.ir.signature import Signature
from harness.ir.traits import Arithmetic, Feature
from harness.reference.machine import Step
from harness.reference.ops import Kernel

VECTOR_WIDTH = 4


class PadWithZero(FaultyMachine):
    """Pads with a raw 0, not the zero point."""

    name = "pad-with-zero"
    types = QUANTIZED
    operations = having(Feature.PADS)

    def blank(self, x: Tensor) -> int:
        return -x.zero_point


class SamePaddingWrongSide(FaultyMachine):
    """Puts the odd pixel of SAME padding before, not after."""

    name = "same-padding-wrong-side"
    operations = where(lambda each: each.has("window"))

    def padding(self, window: Window) -> tuple[Pair, Pair]:
        if window.scheme is not Scheme.SAME:
            return window.padding
        rows, columns = ((b, a) if b == a + 1 else (a, b) for a, b in window.padding)
        return rows, columns


class PoolDivisorCountsPadding(FaultyMachine):
    """Divides a pool's sum by the whole window, padding included."""

    name = "pool-divisor-counts-padding"
    operations = of_family(Pool2D) & computing(Arithmetic.SUM)

    def pool_divisor(self, image: Array, window: Window) -> Array:
        return np.array(math.prod(window.size))


class LayoutIgnored(FaultyMachine):
    """Reads and writes NCHW buffers as NHWC."""

    name = "layout-ignored"
    operations = where(lambda each: each.has("layout"))

    def to_nhwc(self, image: Array, layout: Layout) -> Array:
        return image.reshape(layout.split(image.shape))

    def from_nhwc(self, image: Array, layout: Layout) -> Array:
        return image.reshape(layout.join(*image.shape))


class ResizeHalfPixelIgnored(FaultyMachine):
    """Samples from the origin when it is asked for half-pixel centres."""

    name = "resize-half-pixel-ignored"
    operations = where(lambda each: each.has("sampling"))

    def sample_positions(self, extent: int, size: int, sampling: Sampling, nearest: bool) -> Array:
        used = Sampling.ORIGIN if sampling is Sampling.HALF_PIXEL else sampling
        return super().sample_positions(extent, size, used, nearest)


class ChannelTail(FaultyMachine):
    """Leaves the channels past the last multiple of 4 at zero."""

    name = "channel-tail"
    operations = having(Feature.VECTORIZED)

    def run(self, kernel: Kernel, op: Signature, step: Step) -> Sequence[Tensor]:
        [result] = super().run(kernel, op, step)
        if result.rank < 2 or not (result.kind.is_float or result.kind.is_quantized):
            return [result]  # vectors and integers are mostly counters and shapes, which have no channels
        values = result.values.copy()
        channels = values.swapaxes(0, 1 if getattr(op, "layout", None) is Layout.NCHW else -1)
        channels[len(channels) // VECTOR_WIDTH * VECTOR_WIDTH :] = result.zero_point
        return [Tensor(result.type, values)]


class WidthHeightSwapped(FaultyMachine):
    """Swaps paired attributes: strides, dilations, paddings, and window, block and output sizes."""

    name = "width-height-swapped"
    operations = of_family(
        Convolution, Pool2D, Resize, RoiAlign, RoiPooling, GenerateProposals, BatchToSpace, SpaceToBatch
    )

    def run(self, kernel: Kernel, op: Signature, step: Step) -> Sequence[Tensor]:
        return super().run(kernel, _swapped(op), step)

    def pool_divisor(self, image: Array, window: Window) -> Array:
        # A swapped window can miss the image.
        return np.asarray(np.maximum(super().pool_divisor(image, window), 1))


def _swapped(op: Signature) -> Signature:
    match op:
        case TransposeConv2D(window=window):
            return replace(
                op, window=replace(window, stride=window.stride[::-1], padding=window.padding[::-1])
            )
        case Convolution() | Pool2D():
            return replace(op, window=_swapped_window(op))
        case Resize():
            return replace(op, size=op.size[::-1])
        case RoiAlign() | RoiPooling():
            return _swapped_regions(op)
        case GenerateProposals():
            return replace(op, stride=op.stride[::-1])
        case BatchToSpace():
            return replace(op, block_shape=_reversed(op.block_shape))
        case SpaceToBatch():
            block, paddings = _reversed(op.block_shape), op.paddings.values[::-1].copy()
            paddings[:, 1] += -(paddings.sum(axis=1) + op.layout.split(op.input.shape)[1:3]) % block.values
            return replace(op, block_shape=block, paddings=Tensor(op.paddings.type, paddings))
    return op


def _swapped_window(op: Convolution | Pool2D) -> Window:
    """The window that the driver slides, with enough padding after the image to fill the output."""
    image, wanted = (op.layout.split(shape)[1:3] for shape in (op.input.shape, op.output.shape))
    old = op.window
    size = old.size[::-1] if isinstance(op, Pool2D) else old.size  # a filter's size is not an attribute
    new = Window.over(image, size, old.stride[::-1], old.scheme or old.padding[::-1], old.dilation[::-1])
    rows, columns = (
        (before, max((wanted[i] - 1) * new.stride[i] + new.span[i] - image[i] - before, after))
        for i, (before, after) in enumerate(new.padding)
    )
    return replace(new, padding=(rows, columns))


def _swapped_regions(op: RoiAlign | RoiPooling) -> Signature:
    regions = replace(op.regions, bins=op.regions.bins[::-1], stride=op.regions.stride[::-1])
    count, _, _, channels = op.layout.split(op.output.shape)
    output = op.output.with_shape(op.layout.join(count, *regions.bins, channels))
    op = replace(op, regions=regions, output=output)
    return replace(op, samples=op.samples[::-1]) if isinstance(op, RoiAlign) else op


def _reversed(pair: Tensor) -> Tensor:
    return Tensor(pair.type, pair.values[::-1])
