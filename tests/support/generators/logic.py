import numpy as np

from harness.ir.signature import BOOL8, NUMERIC
from tests.support.generators import generator
from tests.support.graphs import result, single, tensor


def _often_equal(draw, kind, shape, unit):
    """Few distinct values. Scales are small multiples of one unit, so that ties depend on rounding."""
    steps = draw.rng.integers(-4, 5, shape)
    if not kind.is_quantized:
        return tensor(kind, steps * unit if kind.is_float else steps)
    zero_point = draw.integer(*kind.bounds)
    return tensor(kind, np.clip(steps + zero_point, *kind.bounds), unit * draw.integer(1, 3), zero_point)


@generator("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL")
def comparison(draw, operation):
    kind, shapes, unit = draw.pick(*NUMERIC, BOOL8), draw.broadcastable(5), draw.real(0.01, 1)
    if kind is BOOL8 or draw.chance(0.3):
        return single(operation, [draw.tensor(kind, shape) for shape in shapes], result(BOOL8))
    return single(operation, [_often_equal(draw, kind, shape, unit) for shape in shapes], result(BOOL8))


@generator("LOGICAL_AND", "LOGICAL_OR")
def connective(draw, operation):
    return single(operation, [draw.tensor(BOOL8, shape) for shape in draw.broadcastable(5)], result(BOOL8))


@generator("SELECT")
def select(draw, operation):
    kind, shape = draw.pick(*NUMERIC), draw.shape(draw.integer(1, 5))
    choices = [draw.tensor(kind, shape, draw.real(0.5, 8)) for _ in range(2)]
    return single(operation, [draw.tensor(BOOL8, shape), *choices], draw.result(kind, draw.real(2, 8)))
