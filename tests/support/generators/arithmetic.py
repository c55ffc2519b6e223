from harness.ir.signature import I32, NUMERIC
from tests.support.generators import generator
from tests.support.graphs import single


def _pair(draw, kind, most_rank):
    return [draw.tensor(kind, shape, draw.real(0.5, 8)) for shape in draw.broadcastable(most_rank)]


@generator("ADD")
def fused(draw, operation):
    kind = draw.pick(*NUMERIC)
    activation = 0 if kind is I32 else draw.activation()
    return single(operation, [*_pair(draw, kind, 4), activation], draw.result(kind, draw.real(2, 12)))


@generator("MAXIMUM")
def extremum(draw, operation):
    kind = draw.pick(*NUMERIC)
    return single(operation, _pair(draw, kind, 5), draw.result(kind, draw.real(2, 8)))
