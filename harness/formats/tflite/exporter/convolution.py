"""Convolutions."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from harness.formats.tflite.builder import Builder, Inexpressible, NotInTFLite, integers
from harness.formats.tflite.exporter import lowering
from harness.formats.tflite.helpers import concatenate, crop, gather, pad
from harness.formats.tflite.images import as_nhwc, from_nhwc, padded, to_nhwc, window_fields
from harness.formats.tflite.kernel_types import check_blocks
from harness.formats.tflite.model import OptionTable
from harness.formats.tflite.weights import check_weights, per_channel, stated_bias, symmetric_terms
from harness.ir import Shape, Tensor
from harness.ir.attributes import Activation, Pair, Scheme, Window
from harness.ir.ops.convolution import Conv2D, Convolution, DepthwiseConv2D, GroupedConv2D, TransposeConv2D

C = TypeVar("C", bound=Convolution)

_ROWS, _CHANNELS = 1, 3
_INT8 = "uint8/uint8 int8/int8 int16/int8 float32/int8"


def _checked(op: C, g: Builder, types: str) -> C:
    check_weights(op, op.input, op.filter, op.output, types)
    check_blocks(op, op.filter.type)
    if not op.filter.type.is_uniform_within(op.channel_axis):
        raise NotInTFLite(f"TFLite's {op.name} has scales only along the output channels")
    return replace(op, filter=per_channel(g, op.filter, op.channel_axis)) if op.input.kind.is_float else op


@lowering(Conv2D, GroupedConv2D)
def conv_2d(op: Convolution, g: Builder) -> Tensor:
    """TFLite infers the groups from a filter that has fewer channels than the image."""
    op = _checked(op, g, f"{_INT8} int8/int4 int16/int4 float32/int4")
    bias = stated_bias(g, op.input, op.filter, op.bias, op.channel_axis)
    image, scheme = padded(g, to_nhwc(g, op.input, op.layout), op.window)
    inputs = [*_with_symmetric_filter(g, image, op.filter), bias]
    options = OptionTable("Conv2DOptions", _fields(op.window, scheme, op.activation))
    return from_nhwc(g, g.emit("CONV_2D", inputs, as_nhwc(op.output, op.layout), options), op.layout)


@lowering(DepthwiseConv2D)
def depthwise_conv_2d(op: DepthwiseConv2D, g: Builder) -> Tensor:
    op = _checked(op, g, f"{_INT8} int8/int4")
    bias, terms = stated_bias(g, op.input, op.filter, op.bias, op.channel_axis), symmetric_terms(g, op.filter)
    image, window, out = to_nhwc(g, op.input, op.layout), op.window, as_nhwc(op.output, op.layout)
    if len(terms) == 1:
        image, scheme = padded(g, image, window)
    else:
        image, window = _rows_for_terms(g, image, window, len(terms))
        scheme = Scheme.VALID
    fields = _fields(window, scheme, op.activation) | {"DepthMultiplier": op.multiplier}
    inputs = [image, concatenate(g, terms, _ROWS), bias]
    return from_nhwc(
        g, g.emit(op.name, inputs, out, OptionTable("DepthwiseConv2DOptions", fields)), op.layout
    )


@lowering(TransposeConv2D)
def transpose_conv_2d(op: TransposeConv2D, g: Builder) -> Tensor:
    if op.window.scheme is Scheme.SAME and op.output_shape is not None and not op.output_shape.known:
        raise Inexpressible(f"the padding of {op.name} depends on a shape that is computed at run time")
    op = _checked(op, g, _INT8)
    bias, window = stated_bias(g, op.input, op.filter, op.bias, op.channel_axis), op.window
    image, wanted = to_nhwc(g, op.input, op.layout), as_nhwc(op.output, op.layout)

    def spread(image: Tensor, size: Sequence[int], scheme: Scheme) -> Tensor:
        image, weights = _with_symmetric_filter(g, image, op.filter)
        out = wanted.with_shape((wanted.shape[0], *size, wanted.shape[_CHANNELS]))
        options = OptionTable("TransposeConvOptions", window_fields(window, scheme, op.activation))
        return g.emit("TRANSPOSE_CONV", [integers(out.shape), weights, image, bias], out, options)

    if scheme := _transposed_scheme(window, _pixels(image.shape), _pixels(wanted.shape)):
        return from_nhwc(g, spread(image, _pixels(wanted.shape), scheme), op.layout)
    # The whole result is computed and cropped. Pixels of 0 extend it where the padding is negative.
    extra = [max(-(after // step), 0) for (_, after), step in zip(window.padding, window.stride, strict=True)]
    image = pad(g, image, [(0, 0), *((0, n) for n in extra), (0, 0)])
    whole = [(_pixels(image.shape)[i] - 1) * window.stride[i] + window.size[i] for i in range(2)]
    begin = (0, window.padding[0][0], window.padding[1][0], 0)
    return from_nhwc(g, crop(g, spread(image, whole, Scheme.VALID), begin, wanted.shape), op.layout)


def _pixels(nhwc: Shape) -> Pair:
    return nhwc[1], nhwc[2]


def _fields(window: Window, scheme: Scheme, activation: Activation) -> dict[str, int]:
    dilation = {"DilationHFactor": window.dilation[0], "DilationWFactor": window.dilation[1]}
    return window_fields(window, scheme, activation) | dilation


def _with_symmetric_filter(g: Builder, image: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    """The filter's terms side by side, and an image with a copy of each group's channels for each term."""
    terms = symmetric_terms(g, weights)
    groups = np.arange(image.shape[_CHANNELS]).reshape(-1, weights.shape[_CHANNELS])
    if len(terms) == 1 or len(groups) == 1:
        copies = concatenate(g, [image] * len(terms), _CHANNELS)
    else:
        copies = gather(g, image, np.tile(groups, len(terms)).ravel(), _CHANNELS)
    return copies, concatenate(g, terms, _CHANNELS)


def _rows_for_terms(g: Builder, image: Tensor, window: Window, terms: int) -> tuple[Tensor, Window]:
    """A depthwise filter sums over no channels, so its terms go one below another.

    Each row of the result then reads a band of its own, which has the window's rows once for each term.
    """
    tops = np.arange(window.positions(_pixels(image.shape))[0]) * window.stride[0]
    band = np.tile(np.arange(window.size[0]) * window.dilation[0], terms)
    image = pad(g, image, [(0, 0), *window.padding, (0, 0)])
    size, stride = (len(band), window.size[1]), (len(band), window.stride[1])
    tall = Window(size, stride, ((0, 0), (0, 0)), (1, window.dilation[1]))
    return gather(g, image, np.add.outer(tops, band).ravel(), _ROWS), tall


def _transposed_scheme(window: Window, pixels: Pair, result: Pair) -> Scheme | None:
    """The scheme by which the window slides over the result as it does here, if there is one."""
    for scheme in (Scheme.VALID, Scheme.SAME):
        theirs = Window.over(result, window.size, window.stride, scheme)
        starts_alike = all(theirs.padding[i][0] == window.padding[i][0] for i in range(2))
        if starts_alike and theirs.positions(result) == pixels:
            return scheme
    return None
