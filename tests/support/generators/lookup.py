import numpy as np

from harness.ir.signature import F32, I32, NUMERIC, U8
from tests.support.generators import generator, result_like
from tests.support.graphs import result, single, tensor


def _table(draw, kinds, least_rank):
    row = draw.shape(draw.integer(least_rank, 5) - 1, 4)
    return draw.tensor(draw.pick(*kinds), (draw.integer(1, 12), *row), lifetime=draw.lifetime())


@generator("EMBEDDING_LOOKUP")
def embedding_lookup(draw, operation):
    values = _table(draw, NUMERIC, 2)
    lookups = draw.rng.integers(0, values.type.shape[0], draw.integer(1, 8))
    return single(operation, [tensor(I32, lookups), values], result_like(values))


@generator("HASHTABLE_LOOKUP")
def hashtable_lookup(draw, operation):
    values = _table(draw, (F32, I32, U8), 1)
    # A narrow range gives equal keys. AOSP's runtime compares keys by a subtraction, which overflows
    # where they are 2 ** 31 or more apart.
    reach = draw.pick(6, 1000, 2**30 - 1)
    keys = np.sort(draw.rng.integers(-reach, reach, values.type.shape[0]))
    count = draw.integer(1, 8)
    lookups = [draw.pick(*keys) if draw.chance(0.6) else draw.integer(-reach, reach) for _ in range(count)]
    inputs = [tensor(I32, lookups), draw.parameter(keys), values]
    return single(operation, inputs, [result_like(values), result(U8, scale=1.0)])


@generator("TOPK_V2")
def topk_v2(draw, operation):
    shape = (*draw.shape(draw.integer(0, 4), 3), draw.integer(1, 40))
    x = draw.tensor(draw.pick(*NUMERIC), shape)
    if draw.chance():
        tied = draw.rng.choice(x.array().ravel()[:4], shape)
        x = tensor(x.type.kind, tied, x.type.scale, x.type.zero_point)
    return single(operation, [x, draw.integer(1, shape[-1])], [result_like(x), result(I32)])
