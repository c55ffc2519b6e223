import numpy as np

from harness.ir.signature import BOOL8
from tests.support.generators import generator
from tests.support.graphs import result, single, tensor


@generator("REDUCE_ALL", "REDUCE_ANY")
def logical_reduction(draw, operation):
    rank = draw.integer(1, 4)
    shape = draw.shape(rank, 6)
    axes = draw.rng.integers(-rank, rank, draw.integer(1, rank + 1))  # in any order, and with repeats
    # The deciding value is rare, so that the result still depends on each element.
    rare = draw.rng.random(shape) < 0.7 / np.prod(np.take(shape, np.unique(axes % rank)))
    x = tensor(BOOL8, ~rare if operation == "REDUCE_ALL" else rare)
    return single(operation, [x, draw.parameter(axes), draw.chance()], result(BOOL8))
