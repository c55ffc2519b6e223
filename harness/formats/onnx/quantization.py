"""A type's quantisation, as the operands and attributes of QuantizeLinear and DequantizeLinear."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from harness.ir import Blocks, DataType, Tensor, TensorType

#: Scales, zero points and attributes.
Linear = tuple[Tensor, Tensor, dict[str, Any]]


def linear_parameters(declared: TensorType) -> Linear:
    if declared.blocks:
        return _blocked(declared, declared.blocks)
    if declared.channel_axis is None:
        return _linear(declared, declared.scale, declared.zero_point)
    scales = declared.channel_scales
    return _linear(declared, scales, np.zeros(len(scales)), axis=declared.channel_axis)


def _blocked(declared: TensorType, blocks: Blocks) -> Linear:
    counts = blocks.counts(declared.shape)
    divided = [axis for axis, count in enumerate(counts) if count > 1]
    if len(blocks.scales) == 1:
        return _linear(declared, blocks.scales[0], blocks.zero_points[0])
    if len(divided) == 1 and blocks.shape[divided[0]] == 1:
        return _linear(declared, blocks.scales, blocks.zero_points, axis=divided[0])
    # ONNX's blocks run along one axis, so along the others each element repeats its block's values.
    axis = max(
        range(len(counts)), key=lambda each: (each in divided and blocks.shape[each] > 1, blocks.shape[each])
    )
    firsts = np.arange(0, declared.shape[axis], blocks.shape[axis])
    scales, zero_points = (
        blocks.spread(values, declared.shape).take(firsts, axis)
        for values in (blocks.scales, blocks.zero_points)
    )
    return _linear(declared, scales, zero_points, axis=axis, block_size=blocks.shape[axis])


def _linear(declared: TensorType, scales: ArrayLike, zero_points: ArrayLike, **attributes: int) -> Linear:
    shape = np.shape(scales)
    return (
        Tensor(TensorType(DataType.TENSOR_FLOAT32, shape), np.asarray(scales, np.float32)),
        Tensor(TensorType(declared.kind, shape), np.asarray(zero_points).astype(declared.kind.dtype)),
        attributes,
    )
