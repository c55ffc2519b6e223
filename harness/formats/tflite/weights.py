"""Quantised filters and biases, in the forms that TFLite's kernels take."""

import numpy as np
from msgspec.structs import replace

from harness.formats.tflite.builder import Builder, NotInTFLite, constant
from harness.formats.tflite.helpers import cast, without_zero_point
from harness.ir import Array, Tensor, float32
from harness.ir.ops.convolution import Convolution
from harness.ir.signature import I8, PER_CHANNEL, U8

_LARGEST_WEIGHT = 127  # TFLite's int8 filters leave out -128


def symmetric_terms(g: Builder, weights: Tensor) -> list[Tensor]:
    """Filters that add up to this one exactly. TFLite's int8 kernels take no zero point in a filter.

    The operators are linear, so each term can meet a copy of the input within one accumulator.
    """
    if weights.kind is not I8 or not weights.zero_point:
        return [weights]
    symmetric = replace(weights.type, zero_point=0)
    if g.is_constant(weights):
        terms, rest = [], weights.values.astype(np.int32) - weights.zero_point
    else:
        terms, rest = [without_zero_point(g, weights)], np.full(weights.shape, -weights.zero_point)
    return terms + [constant(symmetric, part) for part in _int8_parts(rest)]


def _int8_parts(values: Array) -> list[Array]:
    part = np.clip(values, -_LARGEST_WEIGHT, _LARGEST_WEIGHT)
    return [part] if (part == values).all() else [part, *_int8_parts(values - part)]


def stated_bias(g: Builder, op: Convolution) -> Tensor:
    """NNAPI leaves the scales of a per-channel bias implicit, where TFLite's delegates want them stated."""
    if op.filter.kind is not PER_CHANNEL:
        return op.bias
    if op.input.kind is U8:
        raise NotInTFLite(
            f"TFLite has no per-channel filter for uint8, so this {op.name} would have to change its type"
        )
    scales = tuple(float32(op.input.scale * scale) for scale in op.filter.type.channel_scales)
    stated = replace(op.bias.type, scale=0.0, channel_axis=0, channel_scales=scales)
    if g.is_unread_input(op.bias):  # a CAST that changes no type is one more thing for a compiler to refuse
        g.slot(op.bias).type = stated
        return op.bias
    return cast(g, op.bias, stated)
