"""Convolutions and pools."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from harness.formats.graphdef.builder import Argument, NodeBuilder, View
from harness.formats.graphdef.gathering import rearranged
from harness.formats.graphdef.node import BadNode, NodeDef, quoted
from harness.formats.graphdef.ops import converts
from harness.ir import Shape
from harness.ir.attributes import Activation, Layout, Padding, Pair, Scheme, Window

_POOLS = {"AvgPool": "AVERAGE_POOL_2D", "MaxPool": "MAX_POOL_2D"}
_ONES = (1, 1, 1, 1)


@dataclass(frozen=True)
class _Sliding:
    """A node's window over an image, and the operands that say the same to NNAPI."""

    layout: Layout
    window: Window

    @classmethod
    def read(cls, node: NodeDef, image: Shape, size: Pair) -> Self:
        layout = _layout(node)
        stride, dilation = _pair(node, "strides"), _pair(node, "dilations", _ONES)
        pixels = layout.split(image)[1:3]
        window = Window.over(pixels, size, stride, _padding(node), dilation)
        if min(window.positions(pixels)) < 1:
            raise BadNode(
                f"its image of {list(pixels)} pixels is too small for a window of {list(window.span)}"
            )
        return cls(layout, window)

    @property
    def placement(self) -> list[Argument]:
        """The padding and the strides."""
        (top, bottom), (left, right) = self.window.padding
        padding = [self.window.scheme] if self.window.scheme else [left, right, top, bottom]
        return [*padding, *self.window.stride[::-1]]

    @property
    def tail(self) -> list[Argument]:
        """The activation, then the layout and the dilation unless the oldest form will do."""
        if self.window.dilation != (1, 1):
            return [Activation.NONE, self.layout.value, *self.window.dilation[::-1]]
        return [Activation.NONE, True] if self.layout is Layout.NCHW else [Activation.NONE]

    def pad(self, b: NodeBuilder, x: View, rows: Pair, columns: Pair) -> View:
        order = self.layout.join(0, 1, 2, 3)
        return b.emit("PAD", x, [[(0, 0), rows, columns, (0, 0)][axis] for axis in order])

    def within_reach(self, b: NodeBuilder, x: View) -> tuple[Self, View]:
        """NNAPI's padding must be less than the window, so a wider one becomes part of the image."""
        if all(max(pads) < span for pads, span in zip(self.window.padding, self.window.span, strict=True)):
            return self, x
        unpadded = replace(self.window, padding=((0, 0), (0, 0)))
        return replace(self, window=unpadded), self.pad(b, x, *self.window.padding)

    def undilated(self, b: NodeBuilder, weights: View) -> tuple[Self, View]:
        """For operations without a dilation: a filter in NNAPI's order, with zeros between its taps."""
        for axis, step, span in zip((1, 2), self.window.dilation, self.window.span, strict=True):
            if span > weights.shape[axis]:
                weights = _spaced(b, weights, axis, step, span)
        return replace(self, window=replace(self.window, size=self.window.span, dilation=(1, 1))), weights


@converts("Conv2D")
def conv(b: NodeBuilder, node: NodeDef, x: View, weights: View) -> View:
    channels = _check_convolution(node, x, weights)
    rows, columns, depth, filters = weights.shape
    groups, rest = divmod(channels, depth)
    if rest or filters % groups:
        raise BadNode(
            f"its filter of shape {list(weights.shape)} does not fit an input of {channels} channels"
        )
    sliding, x = _Sliding.read(node, x.shape, (rows, columns)).within_reach(b, x)
    weights, bias = rearranged(b, weights, (3, 0, 1, 2)), x.like(np.zeros(filters))
    if groups == 1:
        return b.emit("CONV_2D", x, weights, bias, *sliding.placement, *sliding.tail)
    sliding, weights = sliding.undilated(b, weights)
    tail = groups, Activation.NONE, sliding.layout.value
    return b.emit("GROUPED_CONV_2D", x, weights, bias, *sliding.placement, *tail)


@converts("DepthwiseConv2dNative")
def depthwise(b: NodeBuilder, node: NodeDef, x: View, weights: View) -> View:
    channels = _check_convolution(node, x, weights)
    rows, columns, depth, multiplier = weights.shape
    if depth != channels:
        raise BadNode(
            f"its filter of shape {list(weights.shape)} does not fit an input of {channels} channels"
        )
    sliding, x = _Sliding.read(node, x.shape, (rows, columns)).within_reach(b, x)
    weights, bias = weights.view((1, rows, columns, depth * multiplier)), x.like(np.zeros(depth * multiplier))
    return b.emit("DEPTHWISE_CONV_2D", x, weights, bias, *sliding.placement, multiplier, *sliding.tail)


@converts("Conv2DBackpropInput")
def transposed(b: NodeBuilder, node: NodeDef, sizes: View, weights: View, x: View) -> View:
    """The result has the shape of an image from which the forward convolution would give `x`."""
    _check_convolution(node, x, weights)
    layout, (rows, columns, depth, filters) = _layout(node), weights.shape
    batches, *taken, _ = layout.split(x.shape)
    asked = b.integers(sizes, "input_sizes", 2 if sizes.size == 2 else 4)
    shape = layout.join(batches, asked[0], asked[1], depth) if len(asked) == 2 else tuple(asked)
    image = layout.split(shape)[1:3]
    sliding = _Sliding.read(node, shape, (rows, columns))
    forward = layout.join(shape[0], *sliding.window.positions(image), filters)
    if forward != x.shape or layout.split(shape)[3] != depth or min(shape) < 1:
        raise BadNode(f"a filter of {list(weights.shape)} does not turn {list(shape)} into {list(x.shape)}")

    sliding, weights = sliding.undilated(b, rearranged(b, weights, (2, 0, 1, 3)))
    window = sliding.window
    (top, _), (left, _) = window.padding
    # What lies beyond the image at the bottom and on the right. Below 0, no window reaches the last pixels.
    bottom, right = (
        (taken[i] - 1) * window.stride[i] + window.size[i] - window.padding[i][0] - image[i] for i in range(2)
    )
    if window.scheme and min(bottom, right) >= 0:
        placement = [shape, *sliding.placement]
    else:
        placement = [left, max(right, 0), top, max(bottom, 0), *window.stride[::-1]]
    y = b.emit(
        "TRANSPOSE_CONV_2D", x, weights, x.like(np.zeros(depth)), *placement, Activation.NONE, layout.value
    )
    return y if y.shape == shape else sliding.pad(b, y, (0, max(-bottom, 0)), (0, max(-right, 0)))


@converts(*_POOLS)
def pool(b: NodeBuilder, node: NodeDef, x: View) -> View:
    _check_image(x, "input")
    if node.op == "MaxPool" and _layout(node) is Layout.NHWC and node.integers("ksize")[3:] != [1]:
        return _across_channels(b, node, x)
    sliding = _Sliding.read(node, x.shape, _pair(node, "ksize"))
    return b.emit(_POOLS[node.op], x, *sliding.placement, *sliding.window.size[::-1], *sliding.tail[:2])


def _across_channels(b: NodeBuilder, node: NodeDef, x: View) -> View:
    size, channels = node.integers("ksize"), x.shape[3]
    if size[:-1] != [1, 1, 1] or size != node.integers("strides") or size[3] < 1 or channels % size[3]:
        raise BadNode(
            f'attribute "ksize" is {size}, but must be [1, height, width, 1], '
            "or else [1, 1, 1, n] with equal strides and an n that divides the channels"
        )
    rows = x.view((x.size // channels, 1, channels, 1))
    pooled = b.emit("MAX_POOL_2D", rows, Scheme.VALID, size[3], 1, size[3], 1, Activation.NONE)
    return pooled.view((*x.shape[:3], channels // size[3]))


def _spaced(b: NodeBuilder, x: View, axis: int, step: int, span: int) -> View:
    """`x` with `step - 1` zeros between the elements of an axis."""
    outer, taps, inner = x.around(axis).shape
    result = x.view((*x.shape[:axis], span, *x.shape[axis + 1 :]))
    if x.array is not None:
        spaced = np.zeros((outer, span, inner), x.kind.dtype)
        spaced[:, ::step] = x.array.reshape(outer, taps, inner)
        return x.like(spaced).view(result.shape)
    padded = b.emit("PAD", x.view((outer, taps, 1, inner)), [(0, 0), (0, 0), (0, step - 1), (0, 0)])
    return b.emit("SLICE", padded.view((outer, taps * step, inner)), [0] * 3, [outer, span, inner]).view(
        result.shape
    )


def _check_image(x: View, role: str) -> None:
    if x.rank != 4 or not x.size:
        raise BadNode(
            f"its {role}, {quoted(x.name)}, has shape {list(x.shape)}, but must have 4 extents above 0"
        )
    if not x.kind.is_float:
        raise BadNode(
            f"its {role}, {quoted(x.name)}, holds integers, which NNAPI takes here only if quantised"
        )


def _check_convolution(node: NodeDef, x: View, weights: View) -> int:
    """Returns the channels of `x`."""
    _check_image(x, "input")
    _check_image(weights, "filter")
    return _layout(node).split(x.shape)[3]


def _layout(node: NodeDef) -> Layout:
    return Layout[node.choice("data_format", ("NHWC", "NCHW"), "NHWC")]


def _pair(node: NodeDef, key: str, default: Shape | None = None) -> Pair:
    """The height and the width from an attribute with a number for each axis."""
    values = node.integers(key, default)
    if len(values) == 4 and min(values) >= 1:
        batches, height, width, channels = _layout(node).split(tuple(values))
        if batches == channels == 1:
            return height, width
    raise BadNode(
        f'attribute "{key}" is {values}, but must be 4 positive numbers, with 1 for batches and channels'
    )


def _padding(node: NodeDef) -> Padding:
    scheme = node.choice("padding", ("SAME", "VALID", "EXPLICIT"))
    if scheme != "EXPLICIT":
        return Scheme[scheme]
    values = node.integers("explicit_paddings")
    if len(values) == 8 and min(values) >= 0:
        before, after = (_layout(node).split(tuple(values[side::2])) for side in range(2))
        if not any(before[::3] + after[::3]):
            return (before[1], after[1]), (before[2], after[2])
    raise BadNode(
        f'attribute "explicit_paddings" is {values}, but must be 8 numbers from 0 up, '
        "with 0 for batches and channels"
    )
