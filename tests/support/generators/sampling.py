import numpy as np

from harness.ir.ops.sampling import Projection
from harness.ir.signature import FLOAT, I32, U8
from tests.support.generators import generator
from tests.support.graphs import omitted, result, single, tensor


@generator("LSH_PROJECTION")
def lsh_projection(draw, operation):
    kind, projection = draw.pick(*FLOAT), draw.pick(*Projection)
    functions = draw.integer(1, 5)
    bits = draw.integer(1, 32 - (functions - 1).bit_length() if projection is Projection.SPARSE else 32)
    # Items of 1 to 240 bytes reach each length that the fingerprint treats in a way of its own.
    item = draw.pick((), draw.shape(1, 14), draw.shape(1, 60), draw.shape(2, 7))
    x = draw.tensor(draw.pick(*FLOAT, I32, U8), (draw.integer(1, 6), *item))
    # NNAPI documents weights as optional. AOSP's runtime requires them if dense, and refuses them if sparse.
    weights = draw.tensor(kind, x.type.shape[:1]) if projection is Projection.DENSE else omitted(kind)
    hashes = draw.tensor(kind, (functions, bits), lifetime=draw.lifetime())
    return single(operation, [hashes, x, weights, int(projection)], result(I32))


@generator("RANDOM_MULTINOMIAL")
def random_multinomial(draw, operation):
    logits = draw.rng.uniform(-3, 3, (draw.integer(1, 3), draw.integer(1, 12))) + draw.real(-50, 50)
    if draw.chance(0.2):
        logits[:, 1::3] = -np.inf
    seeds = draw.parameter(draw.rng.integers(-(2**31), 2**31, 2))
    inputs = [tensor(draw.pick(*FLOAT), logits), draw.integer(900, 1100), seeds]
    # A frequency's standard deviation is at most 0.5 / sqrt(900), so this is six of them.
    return single(operation, inputs, result(I32), multinomial_tolerance=0.1)
