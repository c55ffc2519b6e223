"""Quantised filters and biases, in the forms that TFLite's kernels take."""

import numpy as np
from msgspec.structs import replace

from harness.formats.tflite.builder import Builder, NotInTFLite, constant
from harness.formats.tflite.helpers import cast, without_zero_point
from harness.ir import Array, Blocks, DataType, Tensor, TensorType, float32
from harness.ir.ops.weights import bias_scales
from harness.ir.signature import I4, I8, I16, I32, I64, PER_CHANNEL, U8, Signature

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


def has_zero_point(declared: TensorType) -> bool:
    return any(declared.blocks.zero_points) if declared.blocks else bool(declared.zero_point)


def check_weights(op: Signature, x: Tensor, weights: Tensor, out: TensorType, types: str) -> None:
    """`types` names the pairs of activations and weights, such as `int16/int8`, that the operator has."""
    activations, stored = x.kind.dtype.name, weights.kind.dtype.name
    if x.kind is U8 and weights.kind is PER_CHANNEL:
        raise NotInTFLite(
            f"TFLite has no per-channel filter for uint8, so this {op.name} would have to change its type"
        )
    if out.kind is not x.kind:
        raise NotInTFLite(f"TFLite has no {op.name} from {x.kind.label} to {out.kind.label}")
    if weights.kind.is_quantized and f"{activations}/{stored}" not in types.split():
        raise NotInTFLite(f"TFLite has no {op.name} of {activations} with {stored} weights")
    if has_zero_point(weights.type) and (weights.type.blocks or weights.kind is I4):
        raise NotInTFLite("TFLite has no zero point in int4 weights, nor one for each channel")


def per_channel(g: Builder, weights: Tensor, axis: int) -> Tensor:
    """The same filter with its one scale repeated, which convolutions of floats need."""
    if not weights.kind.is_quantized or weights.type.scaled_axes:
        return weights
    if not g.is_constant(weights) or weights.zero_point:
        raise NotInTFLite("TFLite's convolutions of floats take only constant, symmetric quantised filters")
    scales = (weights.type.each_scale or (weights.scale,)) * weights.shape[axis]
    blocks = Blocks.per_channel(weights.shape, axis, scales)
    return Tensor(TensorType(I4 if weights.kind is I4 else I8, weights.shape, blocks=blocks), weights.values)


def _as_wide_as_the_sums(g: Builder, bias: Tensor, kind: DataType) -> Tensor:
    if (
        bias.kind is I64
        and kind is I32
        and (not g.is_constant(bias) or (bias.values != bias.values.astype(np.int32)).any())
    ):
        raise NotInTFLite("TFLite's bias has 32 bits beside 8-bit activations")
    return cast(g, bias, replace(bias.type, kind=kind))


def stated_bias(g: Builder, x: Tensor, weights: Tensor, bias: Tensor, channel_axis: int) -> Tensor:
    """NNAPI leaves the scales of a per-channel bias implicit, where TFLite's delegates want them stated."""
    if x.kind.is_quantized:
        if not bias.kind.is_integer or not weights.type.is_uniform_within(channel_axis):
            raise NotInTFLite("TFLite's quantised sums need an integer bias, and one scale for each channel")
        bias = _as_wide_as_the_sums(g, bias, I64 if x.kind is I16 else I32)
    if not bias.kind.is_integer or not weights.type.each_scale:
        return bias
    scales = tuple(map(float32, bias_scales(x, weights, bias, channel_axis)))
    stated = replace(bias.type, scale=0.0, channel_axis=0, channel_scales=scales)
    if g.is_unread_input(bias):  # a CAST that changes no type is one more thing for a compiler to refuse
        g.slot(bias).type = stated
        return bias
    return cast(g, bias, stated)
