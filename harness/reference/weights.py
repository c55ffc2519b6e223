"""Decides whether a sum of products is taken in integers, or on the real numbers that they stand for."""

import numpy as np

from harness.ir import Array, Tensor, TensorType
from harness.ir.ops.weights import bias_scales
from harness.ir.signature import F32
from harness.reference.machine import Machine


def is_integral(x: Tensor, weights: Tensor, channel_axis: int, out: TensorType) -> bool:
    """Whether all the products in a sum have one scale, from which it is requantised."""
    return x.kind.is_quantized and out.kind.is_quantized and weights.type.is_uniform_within(channel_axis)


def channel_scales(m: Machine, weights: Tensor, channel_axis: int) -> Array:
    """A vector, or the only scale."""
    scales = m.scales(weights)
    if weights.type.blocks and scales.ndim:
        return np.asarray(scales[tuple(slice(None) if i == channel_axis else 0 for i in range(scales.ndim))])
    return scales


def dequantized(m: Machine, x: Tensor) -> Tensor:
    return _float32(m.real(x)) if x.kind.is_quantized else x


def terms(
    m: Machine, x: Tensor, weights: Tensor, bias: Tensor, channel_axis: int, out: TensorType
) -> tuple[Tensor, Tensor, Tensor]:
    """The input, the weights and the bias: all as integers, or else all as floats."""
    if bias.kind.is_integer:
        if is_integral(x, weights, channel_axis, out):
            return x, weights, bias
        bias = _float32(m.load(bias) * bias_scales(x, weights, bias, channel_axis))
    return dequantized(m, x), dequantized(m, weights), bias


def _float32(real: Array) -> Tensor:
    return Tensor(TensorType(F32, real.shape), real.astype(np.float32))
