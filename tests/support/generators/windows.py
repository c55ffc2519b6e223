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


def _image(draw, kind, pixels, channels, reach=4.0):
    layout = Layout(draw.chance())
    return draw.tensor(kind, layout.join(draw.integer(1, 2), *pixels, channels), reach), layout.value


@generator("AVERAGE_POOL_2D", "MAX_POOL_2D")
def pool(draw, operation):
    size = draw.shape(2, 4)
    pixels, scalars = _geometry(draw, size)
    x, nchw = _image(draw, draw.pick(*FLOAT, *QUANT8), pixels, draw.integer(1, 9))
    layout = [nchw] if nchw or draw.chance() else []
    return single(operation, [x, *scalars, *size[::-1], draw.activation(), *layout], result_like(x))


def _weighted(draw, x, shape, channel_axis):
    kind = x.type.kind
    per_channel = kind.is_quantized and draw.chance(0.4)
    weights = (
        draw.per_channel(shape, channel_axis) if per_channel else draw.tensor(kind, shape, 1, draw.lifetime())
    )
    count = shape[channel_axis]
    if not kind.is_quantized:
        return weights, draw.tensor(kind, [count], 2, draw.lifetime())
    values = draw.rng.integers(-8000, 8000, count)
    return weights, tensor(I32, values, x.type.scale * weights.type.scale, lifetime=draw.lifetime())


@generator("CONV_2D")
def convolution(draw, operation):
    size, channels = draw.shape(2, 4), draw.integer(1, 9)
    dilation = draw.shape(2, 3) if draw.chance(0.3) else (1, 1)
    pixels, scalars = _geometry(draw, size, dilation)
    x, nchw = _image(draw, draw.pick(*FLOAT, *QUANT8), pixels, channels, 1.0)
    weights, bias = _weighted(draw, x, (draw.integer(1, 9), *size, channels), 0)
    tail = [nchw, *dilation[::-1]] if dilation != (1, 1) else [nchw] if nchw or draw.chance() else []
    output = draw.result(x.type.kind, 2 * math.sqrt(math.prod(size) * channels))
    return single(operation, [x, weights, bias, *scalars, draw.activation(), *tail], output)
