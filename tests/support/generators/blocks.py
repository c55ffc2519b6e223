from harness.ir.attributes import Layout
from harness.ir.signature import FLOAT, QUANT8
from tests.support.generators import generator, result_like
from tests.support.generators.movement import integers
from tests.support.graphs import single


def _case(draw, operation, nhwc, *parameters):
    flag = draw.pick([], [False], [True], [True])
    x = draw.tensor(draw.pick(*FLOAT, *QUANT8), Layout(any(flag)).join(*nhwc))
    return single(operation, [x, *parameters, *flag], result_like(x))


@generator("DEPTH_TO_SPACE")
def depth_to_space(draw, operation):
    (n, y, x, c), block = draw.shape(4, 4), draw.integer(1, 4)
    return _case(draw, operation, (n, y, x, c * block**2), block)


@generator("SPACE_TO_DEPTH")
def space_to_depth(draw, operation):
    (n, y, x, c), block = draw.shape(4, 4), draw.integer(1, 4)
    return _case(draw, operation, (n, y * block, x * block, c), block)


@generator("BATCH_TO_SPACE_ND")
def batch_to_space(draw, operation):
    (n, y, x, c), (i, j) = draw.shape(4, 4), draw.shape(2, 4)
    return _case(draw, operation, (n * i * j, y, x, c), integers(draw, [i, j]))


def _padding(draw, extent, block):
    before = draw.integer(0, 4)
    return before, -(extent + before) % block + block * draw.pick(0, 0, 1)


@generator("SPACE_TO_BATCH_ND")
def space_to_batch(draw, operation):
    (n, c), image, block = draw.shape(2, 4), draw.shape(2, 9), draw.shape(2, 4)
    paddings = [_padding(draw, *pair) for pair in zip(image, block, strict=True)]
    return _case(draw, operation, (n, *image, c), integers(draw, block), integers(draw, paddings))
