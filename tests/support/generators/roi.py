"""Operations on regions of interest, and the operands that detection shares with them."""

import numpy as np

from harness.ir.signature import F16, FLOAT, I32, QUANT8, U16
from tests.support.generators import generator, result_like
from tests.support.graphs import single, tensor


def scalar(kind, value):
    """A float scalar that goes with tensors of this kind."""
    return np.float16(value) if kind is F16 else float(value)


def coordinates(kind, values, quantized=U16):
    """A tensor of pixel coordinates that goes with tensors of this kind."""
    if kind.is_quantized:
        return tensor(quantized, np.floor(np.asarray(values) * 8), 0.125)
    return tensor(kind, values)


def boxes(draw, shape, height, width):
    """[*shape, 4] corners within an image."""
    points = np.sort(draw.rng.uniform(0, [width, height], (*shape, 2, 2)), axis=-2)
    return points.reshape(*shape, 4)


def batch_indexes(draw, count, images):
    return tensor(I32, np.sort(draw.rng.integers(0, images, count)))


@generator("ROI_ALIGN", "ROI_POOLING")
def regions(draw, operation):
    kind, pixels, count = draw.pick(*FLOAT, *QUANT8), draw.shape(2, 12), draw.integer(1, 4)
    reach = draw.pick(4.0, 100.0)
    x, nchw = draw.image(kind, pixels, draw.integer(1, 4), reach)
    if draw.chance():
        # Whole pixels give regions that are empty, or touch the far edge, or end on a tie.
        stride = [draw.pick(1.0, 2.0, 4.0) for _ in pixels]
        corners = np.round(boxes(draw, [count], *np.multiply(pixels, stride)))
    else:
        stride = [draw.real(0.5, 6) for _ in pixels]
        corners = boxes(draw, [count], *np.multiply(pixels, stride) * 0.99)
    inputs = [x, coordinates(kind, corners), batch_indexes(draw, count, x.type.shape[0]), *draw.shape(2)]
    inputs += [scalar(kind, n) for n in stride]
    if operation == "ROI_POOLING":
        return single(operation, [*inputs, nchw], result_like(x))
    samples = [draw.integer(0, 4) for _ in pixels]
    return single(operation, [*inputs, *samples, nchw], draw.result(kind, 2 * reach))
