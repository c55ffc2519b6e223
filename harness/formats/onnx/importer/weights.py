"""Weights and biases in the layout and the types that our operations take."""

import numpy as np
from msgspec.structs import replace

from harness.formats.onnx.importer.common import reshaped, transposed, zeros
from harness.formats.onnx.importer.context import Value, plain
from harness.ir import Blocks, TensorType, float32
from harness.ir.signature import F32, I8, I32, QUANT8, SYMM8, U8


def laid_out(weights: Value, *order: int | None) -> Value:
    """With its axes in this order, where None adds one. A constant is copied, and its scales follow."""
    axes = [axis for axis in order if axis is not None]
    shape = tuple(1 if axis is None else weights.shape[axis] for axis in order)
    if weights.data is None:
        return reshaped(transposed(weights, *axes), *shape)
    declared = weights.type
    if declared.channel_axis is not None:
        declared = replace(declared, channel_axis=order.index(declared.channel_axis))
    if blocks := declared.blocks:
        scales, zero_points = (
            tuple(np.reshape(each, blocks.counts(weights.shape)).transpose(axes).ravel().tolist())
            for each in (blocks.scales, blocks.zero_points)
        )
        block = tuple(1 if axis is None else blocks.shape[axis] for axis in order)
        declared = replace(declared, blocks=Blocks(block, scales, zero_points))
    return weights.context.constant(declared, weights.data.transpose(axes).reshape(shape), weights.name)


def signed_like(x: Value, weights: Value) -> Value:
    """ONNX Runtime's quantiser pairs uint8 with int8. NNAPI wants one type, which holds the same numbers."""
    t = weights.type
    if weights.data is None or not t.scale or x.kind not in QUANT8 or t.kind not in (U8, I8, SYMM8):
        return weights
    shift = x.kind.bounds[0] - t.kind.bounds[0]
    declared = replace(t, kind=x.kind, zero_point=t.zero_point + shift)
    return x.context.constant(declared, weights.data.astype(np.int16) + shift, weights.name)


def bias_for(x: Value, weights: Value, bias: Value | None, channels: int) -> Value:
    """Our operations always take one."""
    if bias is not None:
        return reshaped(bias, channels)
    if not x.kind.is_quantized:
        return zeros(x.context, plain(x.kind), channels)
    scale = float32(x.type.scale * weights.type.scale)
    return zeros(x.context, plain(F32) if weights.type.blocks else TensorType(I32, scale=scale), channels)
