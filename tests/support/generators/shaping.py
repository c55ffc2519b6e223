import numpy as np
from msgspec.structs import replace

from harness.ir import DataType, Lifetime
from harness.ir.nnapi.fit import nnapi_kinds
from harness.ir.signature import F16, F32, FLOAT, I32, NUMERIC, PER_CHANNEL, QUANT8
from tests.support.generators import generator, result_like
from tests.support.generators.movement import any_tensor, either_end, integers
from tests.support.graphs import result, single, tensor


@generator("RESHAPE")
def reshape(draw, operation):
    x = any_tensor(draw, NUMERIC, 4, 6)
    shape = [1] * draw.integer(1, 5)
    for extent in x.type.shape:
        shape[draw.integer(0, len(shape) - 1)] *= extent
    if draw.chance():
        shape[draw.integer(0, len(shape) - 1)] = -1
    return single(operation, [x, integers(draw, shape)], result_like(x))


@generator("SQUEEZE")
def squeeze(draw, operation):
    shape = [1 if draw.chance() else extent for extent in draw.shape(draw.integer(1, 4))]
    x = draw.tensor(draw.pick(*FLOAT, *QUANT8), shape)
    ones = [axis for axis, extent in enumerate(shape) if extent == 1]
    count = draw.integer(0, len(ones))  # none at all is the omitted form
    axes = [either_end(draw, draw.pick(*ones), len(shape)) for _ in range(count)]
    return single(operation, [x, integers(draw, axes)], result_like(x))


@generator("EXPAND_DIMS")
def expand_dims(draw, operation):
    x = any_tensor(draw, NUMERIC, 5, 4)
    rank = len(x.type.shape)
    return single(operation, [x, draw.integer(-rank - 1, rank)], result_like(x))


@generator("FILL")
def fill(draw, operation):
    real = draw.real(-100, 100)
    kind, value = draw.pick((F32, real), (F16, np.float16(real)), (I32, draw.integer(-(2**31), 2**31 - 1)))
    return single(operation, [tensor(I32, draw.shape(draw.integer(1, 5), 4)), value], result(kind))


@generator("RANK")
def rank(draw, operation):
    kind = draw.pick(*nnapi_kinds(operation))
    shape = draw.shape(draw.integer(1, 6), 3)
    x = draw.per_channel(shape, 0) if kind is PER_CHANNEL else draw.tensor(kind, shape)
    return single(operation, [replace(x, lifetime=Lifetime.INPUT)], result(DataType.INT32))
