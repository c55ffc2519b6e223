import numpy as np

from harness.ir.signature import F16, FLOAT, NUMERIC, QUANT8
from tests.support.generators import generator, result_like
from tests.support.generators.movement import any_tensor, integers
from tests.support.graphs import single


def _value(draw, kind):
    if kind.is_quantized:
        return draw.integer(*kind.bounds)
    return (np.float16 if kind is F16 else float)(draw.real(-9, 9))


@generator("PAD", "PAD_V2")
def pad(draw, operation):
    x = any_tensor(draw, FLOAT + QUANT8)
    paddings = integers(draw, draw.rng.integers(0, 4, (len(x.type.shape), 2)))
    value = [_value(draw, x.type.kind)] if operation == "PAD_V2" else []
    return single(operation, [x, paddings, *value], result_like(x))


@generator("MIRROR_PAD")
def mirror_pad(draw, operation):
    x = any_tensor(draw, NUMERIC, *draw.pick((3, 7), (5, 3)))
    symmetric = draw.integer(0, 1)
    paddings = [draw.rng.integers(0, extent + symmetric, 2) for extent in x.type.shape]
    return single(operation, [x, integers(draw, paddings), symmetric], result_like(x))
