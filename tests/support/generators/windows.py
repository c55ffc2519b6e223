"""Pools and convolutions."""

import math

from harness.ir.attributes import Layout
from harness.ir.signature import FLOAT, I32, QUANT8
from tests.support.generators import generator, result_like
from tests.support.graphs import single, tensor


def _geometry(draw, size, dilation=(1, 1)):
    """(height, width), and the padding and stride scalars, for a window of this size."""
    span = [(n - 1) * step + 1 for n, step in zip(size, dilation, strict=True)]
    if draw.chance():
        padding = [draw.pick(1, 2)]
    else:
        padding = [draw.integer(0, span[axis] - 1) for axis in (1, 1, 0, 0)]
    return [n + draw.integer(0, 6) for n in span], [*padding, *draw.shape(2, 3)]


def image(draw, kind, pixels, channels, reach=4.0):
    """An image in either layout, and its layout flag."""
    layout = Layout(draw.chance())
    return draw.tensor(kind, layout.join(draw.integer(1, 2), *pixels, channels), reach), layout.value


@generator("AVERAGE_POOL_2D", "L2_POOL_2D", "MAX_POOL_2D")
def pool(draw, operation):
    size = draw.shape(2, 4)
    pixels, scalars = _geometry(draw, size)
    kinds = FLOAT if operation == "L2_POOL_2D" else FLOAT + QUANT8
    x, nchw = image(draw, draw.pick(*kinds), pixels, draw.integer(1, 9))
    layout = [nchw] if nchw or draw.chance() else []
    return single(operation, [x, *scalars, *size[::-1], draw.activation(), *layout], result_like(x))


def weighted(draw, x, shape, channel_axis, per_channel_share=0.4):
    """Weights and a bias for the input `x`."""
    kind = x.type.kind
    per_channel = kind.is_quantized and draw.chance(per_channel_share)
    weights = (
        draw.per_channel(shape, channel_axis) if per_channel else draw.tensor(kind, shape, 1, draw.lifetime())
    )
    count = shape[channel_axis]
    if not kind.is_quantized:
        return weights, draw.tensor(kind, [count], 2, draw.lifetime())
    values = draw.rng.integers(-8000, 8000, count)
    return weights, tensor(I32, values, x.type.scale * weights.type.scale, lifetime=draw.lifetime())


def _output(draw, x, depth):
    return draw.result(x.type.kind, 2 * math.sqrt(depth))


@generator("CONV_2D", "DEPTHWISE_CONV_2D")
def convolution(draw, operation):
    size, channels = draw.shape(2, 4), draw.integer(1, 9)
    dilation = draw.shape(2, 3) if draw.chance(0.3) else (1, 1)
    pixels, scalars = _geometry(draw, size, dilation)
    x, nchw = image(draw, draw.pick(*FLOAT, *QUANT8), pixels, channels, 1.0)
    if operation == "CONV_2D":
        weights, bias = weighted(draw, x, (draw.integer(1, 9), *size, channels), 0)
    else:
        multiplier = draw.pick(1, 1, 2, 3)
        weights, bias = weighted(draw, x, (1, *size, channels * multiplier), 3)
        scalars.append(multiplier)
    tail = [nchw, *dilation[::-1]] if dilation != (1, 1) else [nchw] if nchw or draw.chance() else []
    output = _output(draw, x, math.prod(weights.type.shape) / bias.type.size)
    return single(operation, [x, weights, bias, *scalars, draw.activation(), *tail], output)


@generator("GROUPED_CONV_2D")
def grouped_convolution(draw, operation):
    size, (groups, depth, filters) = draw.shape(2, 4), draw.shape(3, 4)
    pixels, scalars = _geometry(draw, size)
    x, nchw = image(draw, draw.pick(*FLOAT, *QUANT8), pixels, groups * depth, 1.0)
    weights, bias = weighted(draw, x, (groups * filters, *size, depth), 0)
    output = _output(draw, x, math.prod(size) * depth)
    return single(operation, [x, weights, bias, *scalars, groups, draw.activation(), nchw], output)


@generator("TRANSPOSE_CONV_2D")
def transposed_convolution(draw, operation):
    size, pixels, stride, (channels, filters) = (draw.shape(2, most) for most in (4, 5, 3, 6))
    x, nchw = image(draw, draw.pick(*FLOAT, *QUANT8), pixels, channels, 1.0)
    weights, bias = weighted(draw, x, (filters, *size, channels), 0)
    full = [(n - 1) * step + extent for n, step, extent in zip(pixels, stride, size, strict=True)]
    if draw.chance():
        padding = [amount for extent in full[::-1] for amount in _cropping(draw, extent)]
    else:
        scheme = draw.pick(1, 2)
        # Any size that a convolution with this scheme would turn into the input's.
        least = [(n - 1) * step + 1 for n, step in zip(pixels, stride, strict=True)] if scheme == 1 else full
        wanted = [n + draw.integer(0, step - 1) for n, step in zip(least, stride, strict=True)]
        shape = Layout(nchw).join(x.type.shape[0], *wanted, filters)
        padding = [tensor(I32, shape, lifetime=draw.lifetime()), scheme]
    inputs = [x, weights, bias, *padding, *stride[::-1], draw.activation(), nchw]
    return single(operation, inputs, _output(draw, x, math.prod(size) * channels))


def _cropping(draw, extent):
    before = draw.integer(0, min(4, extent - 1))
    return before, draw.integer(-1, min(4, extent - 1 - before))
