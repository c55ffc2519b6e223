from harness.ir.signature import I32, NUMERIC
from tests.support.generators import generator, result_like
from tests.support.graphs import single, tensor


@generator("TILE")
def tile(draw, operation):
    x = draw.tensor(draw.pick(*NUMERIC), draw.shape(draw.integer(1, 5), 4))
    multiples = tensor(I32, draw.shape(len(x.type.shape), 3), lifetime=draw.lifetime())
    return single(operation, [x, multiples], result_like(x))
