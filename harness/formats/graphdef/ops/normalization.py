"""Batch normalisation and fake quantisation, for which NNAPI has no operation."""

import math

import numpy as np

from harness.formats.graphdef.builder import NodeBuilder, View
from harness.formats.graphdef.node import BadNode, NodeDef
from harness.formats.graphdef.ops import converts
from harness.formats.graphdef.ops.arithmetic import along, binary, cast, channel_axis, mean, unary
from harness.ir import TensorType
from harness.ir.signature import F32, U8


@converts("FusedBatchNormV3", outputs=6)
@converts("FusedBatchNorm", "FusedBatchNormV2", outputs=5)
def batch_norm(
    b: NodeBuilder, node: NodeDef, x: View, scale: View, offset: View, centre: View, variance: View
) -> list[View]:
    """The result, the mean and the variance. Whatever computes one that is not read is dropped later."""
    axis = channel_axis(node, x, ("NHWC", "NCHW", "NDHWC", "NCDHW"))
    if not x.kind.is_float:
        raise BadNode("it normalises integers, but is defined for floats")
    kind, x = x.kind, cast(b, x, scale.kind)
    epsilon = node.real("epsilon", 1e-4)
    scale, offset = along(scale, x, axis), along(offset, x, axis)
    if not node.flag("is_training", True):
        y = _normalized(b, x, scale, offset, along(centre, x, axis), along(variance, x, axis), epsilon)
        return [cast(b, y, kind), centre, variance]

    others = [other for other in range(x.rank) if other != axis]
    batch_mean = mean(b, x, others, keep_dims=False)
    deviation = b.settled(binary(b, "SUB", x, along(batch_mean, x, axis)))
    spread = mean(b, binary(b, "MUL", deviation, deviation), others, keep_dims=False)
    y = _scaled(b, deviation, scale, offset, along(spread, x, axis), epsilon)
    count = x.size // x.shape[axis]
    statistics = [batch_mean, binary(b, "MUL", spread, count / max(count - 1, 1))]
    if (share := node.real("exponential_avg_factor", 1.0)) != 1:
        statistics = [
            binary(b, "ADD", binary(b, "MUL", new, share), binary(b, "MUL", along(old, new, 0), 1 - share))
            for new, old in zip(statistics, (centre, variance), strict=True)
        ]
    return [cast(b, y, kind), *statistics]


@converts("FakeQuantWithMinMaxVars")
def fake_quant(b: NodeBuilder, node: NodeDef, x: View, low: View, high: View) -> View:
    return _snapped(b, node, x, b.scalar(low, "min"), b.scalar(high, "max"))


@converts("FakeQuantWithMinMaxArgs")
def fake_quant_args(b: NodeBuilder, node: NodeDef, x: View) -> View:
    return _snapped(b, node, x, node.real("min", -6.0), node.real("max", 6.0))


def _normalized(
    b: NodeBuilder, x: View, scale: View, offset: View, centre: View, variance: View, epsilon: float
) -> View:
    arrays = [v.array.astype(np.float64) for v in (scale, offset, centre, variance) if v.array is not None]
    if len(arrays) < 4:
        return _scaled(b, binary(b, "SUB", x, centre), scale, offset, variance, epsilon)
    gamma, beta, mu, sigma_squared = arrays
    factor = gamma / np.sqrt(sigma_squared + epsilon)
    return binary(b, "ADD", binary(b, "MUL", x, x.like(factor)), x.like(beta - mu * factor))


def _scaled(
    b: NodeBuilder, deviation: View, scale: View, offset: View, variance: View, epsilon: float
) -> View:
    factor = binary(b, "MUL", unary(b, "RSQRT", binary(b, "ADD", variance, epsilon)), scale)
    return binary(b, "ADD", binary(b, "MUL", deviation, factor), offset)


def _snapped(b: NodeBuilder, node: NodeDef, x: View, low: float, high: float) -> View:
    """`x` at the nearest of the steps from `low` to `high`, which are nudged so that 0 is one of them."""
    bits = node.integer("num_bits", 8)
    if not 2 <= bits <= 16:
        raise BadNode(f'attribute "num_bits" is {bits}, but must be from 2 to 16')
    if x.kind is not F32:
        raise BadNode(f"its input is {x.kind}, but must be {F32}")
    if low == high == 0:  # a range that training has not set yet
        return binary(b, "MUL", x, 0)
    first, last = int(node.flag("narrow_range")), (1 << bits) - 1
    # In float32, since the zero point is often near a tie: a range from -1 to 1 puts it at 127.5.
    width, steps = np.float32(high) - np.float32(low), np.float32(last - first)
    scale = width / steps
    if not np.finfo(np.float32).tiny <= scale < math.inf:
        raise BadNode(f"its range is from {low:g} to {high:g}, but must be finite, with min below max")
    zero = math.floor(float(np.clip(np.float32(first) - np.float32(low) / scale, first, last)) + 0.5)
    step = float(scale)
    if (first, last) != U8.bounds:
        x = binary(b, "MINIMUM", binary(b, "MAXIMUM", x, (first - zero) * step), (last - zero) * step)
    if last > U8.bounds[1]:
        return binary(b, "MUL", unary(b, "FLOOR", binary(b, "ADD", binary(b, "DIV", x, step), 0.5)), step)
    quantized = b.emit("QUANTIZE", x, result=TensorType(U8, scale=step, zero_point=zero))
    return b.emit("DEQUANTIZE", quantized, result=TensorType(F32)).view(x.shape)
