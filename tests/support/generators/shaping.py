import numpy as np
from msgspec.structs import replace

from harness.ir import DataType, Lifetime
from harness.ir.nnapi.fit import nnapi_kinds
from harness.ir.signature import F16, F32, I32, PER_CHANNEL
from tests.support.generators import generator
from tests.support.graphs import result, single, tensor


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
