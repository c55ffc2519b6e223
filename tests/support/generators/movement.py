from harness.ir.signature import NUMERIC
from tests.support.generators import generator, result_like
from tests.support.graphs import single


@generator("SPLIT")
def split(draw, operation):
    shape, splits = list(draw.shape(draw.integer(1, 5), 4)), draw.integer(1, 4)
    axis = draw.integer(-len(shape), len(shape) - 1)
    shape[axis] *= splits
    x = draw.tensor(draw.pick(*NUMERIC), shape)
    return single(operation, [x, axis, splits], [result_like(x)] * splits)
