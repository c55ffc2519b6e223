"""Convolutions."""

import numpy as np
from msgspec.structs import replace

from harness.formats.tflite.builder import Builder, Inexpressible, constant
from harness.formats.tflite.helpers import cast, concatenate
from harness.formats.tflite.images import as_nhwc, from_nhwc, padded, to_nhwc, window_fields
from harness.formats.tflite.model import Options
from harness.formats.tflite.ops import lowering
from harness.ir import Array, Tensor, float32
from harness.ir.ops.convolution import Conv2D, Convolution
from harness.ir.signature import I8, PER_CHANNEL, U8

_CHANNELS = 3
_LARGEST_WEIGHT = 127  # TFLite's int8 filters leave out -128


@lowering(Conv2D)
def conv_2d(op: Conv2D, g: Builder) -> Tensor:
    if op.input.kind is U8 and op.filter.kind is PER_CHANNEL:
        raise Inexpressible("a uint8 CONV_2D with a per-channel filter would have to change its type")
    image, scheme = padded(g, to_nhwc(g, op.input, op.layout), op.window)
    # Convolution is linear, so a filter that is a sum of terms can meet a copy of the image for each.
    terms = _symmetric_terms(g, op.filter)
    inputs = [concatenate(g, [image] * len(terms), _CHANNELS), concatenate(g, terms, _CHANNELS), _bias(g, op)]
    dilation = {"DilationHFactor": op.window.dilation[0], "DilationWFactor": op.window.dilation[1]}
    options = Options("Conv2DOptions", window_fields(op.window, scheme, op.activation) | dilation)
    return from_nhwc(g, g.emit("CONV_2D", inputs, as_nhwc(op.output, op.layout), options), op.layout)


def _symmetric_terms(g: Builder, weights: Tensor) -> list[Tensor]:
    """Filters that add up to this one exactly. TFLite's int8 kernels take no zero point in a filter."""
    if weights.kind is not I8 or not weights.zero_point:
        return [weights]
    symmetric = replace(weights.type, zero_point=0)
    if g.is_constant(weights):
        terms, rest = [], weights.values.astype(np.int32) - weights.zero_point
    else:
        terms, rest = [cast(g, weights, symmetric)], np.full(weights.shape, -weights.zero_point)
    return terms + [constant(symmetric, part) for part in _int8_parts(rest)]


def _int8_parts(values: Array) -> list[Array]:
    part = np.clip(values, -_LARGEST_WEIGHT, _LARGEST_WEIGHT)
    return [part] if (part == values).all() else [part, *_int8_parts(values - part)]


def _bias(g: Builder, op: Convolution) -> Tensor:
    """NNAPI leaves the scales of a per-channel bias implicit, where TFLite's delegates want them stated."""
    if op.filter.kind is not PER_CHANNEL:
        return op.bias
    scales = tuple(float32(op.input.scale * scale) for scale in op.filter.type.channel_scales)
    stated = replace(op.bias.type, scale=0.0, channel_axis=0, channel_scales=scales)
    return cast(g, op.bias, stated)
