"""Resizing images."""

from harness.ir.signature import FLOAT, QUANT8
from tests.support.generators import generator, result_like
from tests.support.generators.roi import scalar
from tests.support.generators.windows import image
from tests.support.graphs import single


@generator("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR")
def resize(draw, operation):
    kind, pixels = draw.pick(*FLOAT, *QUANT8), draw.shape(2, 12)
    x, nchw = image(draw, kind, pixels, draw.integer(1, 5), draw.pick(4.0, 100.0))
    size = draw.shape(2, 20)
    if draw.chance():
        # A factor that aims at a whole number of pixels tests how their product is rounded.
        aims = (draw.pick(n + 1, n + draw.real(0.1, 1)) for n in size)
        size = [scalar(kind, aim / extent) for aim, extent in zip(aims, pixels[::-1], strict=True)]
    modes = draw.pick([], [False], [True], [False, False], [True, False], [False, True], [False, True])
    bare = operation == "RESIZE_BILINEAR" and not (nchw or modes) and draw.chance()
    return single(operation, [x, *size, *([] if bare else [nchw, *modes])], result_like(x))
