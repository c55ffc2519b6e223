import numpy as np

from harness.ir.nnapi.fit import nnapi_kinds
from harness.ir.signature import BOOL8, I32, NUMERIC
from tests.support.generators import generator, result_like
from tests.support.graphs import result, single, tensor


def _input(draw, operation, kind, shape, count):
    """Data whose reduction over `count` elements still depends on each of them."""
    if kind is BOOL8:
        rare = draw.rng.random(shape) < 0.7 / count
        return tensor(kind, ~rare if operation == "REDUCE_ALL" else rare)
    if operation == "REDUCE_PROD":
        factors = 2 ** (draw.rng.uniform(-3, 3, shape) / count**0.5) * draw.rng.choice([-1, 1], shape)
        return tensor(kind, factors * (draw.rng.random(shape) > 0.1 / count))
    return draw.tensor(kind, shape, draw.pick(1, 4, 100))


@generator("MEAN", "REDUCE_SUM", "REDUCE_PROD", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_ALL", "REDUCE_ANY")
def reduction(draw, operation):
    rank = draw.integer(1, 4)
    shape = draw.shape(rank, 6)
    axes = draw.rng.integers(-rank, rank, draw.integer(1, rank + 1))  # in any order, and with repeats
    count = int(np.prod(np.take(shape, np.unique(axes % rank))))
    x = _input(draw, operation, draw.pick(*nnapi_kinds(operation)), shape, count)
    keep_dims = draw.integer(-1, 2) if operation == "MEAN" else draw.chance()
    return single(operation, [x, tensor(I32, axes, lifetime=draw.lifetime()), keep_dims], result_like(x))


@generator("ARGMAX", "ARGMIN")
def arg_extremum(draw, operation):
    kind, rank = draw.pick(*NUMERIC), draw.integer(1, 5)
    x = draw.tensor(kind, draw.shape(rank, 6))
    if draw.chance():  # many ties
        x = tensor(kind, x.array() // (2 if kind.is_float else 50), x.type.scale, x.type.zero_point)
    return single(operation, [x, draw.integer(-rank, rank - 1)], result(I32))
