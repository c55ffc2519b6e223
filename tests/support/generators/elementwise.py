import numpy as np

from harness.ir.nnapi.fit import nnapi_kinds
from harness.ir.nnapi.restrictions import RANKS
from harness.ir.signature import F16
from tests.support.generators import generator
from tests.support.graphs import single, tensor


def any_input(draw, operation, reach=4.0):
    """An input of any type and rank that an operation on one tensor takes."""
    shape = draw.shape(draw.pick(*(RANKS.get(operation, range(1, 6)))))
    return draw.tensor(draw.pick(*nnapi_kinds(operation)), shape, reach)


def scalar_for(x, value):
    """A float attribute, in the precision that goes with the tensor."""
    return np.float16(value) if x.type.kind is F16 else float(value)


@generator("ABS", "NEG", "FLOOR", "EXP", "SIN", "LOGICAL_NOT")
def anywhere(draw, operation):
    x = any_input(draw, operation, draw.real(0.5, 10))
    return single(operation, [x], draw.result(x.type.kind))


@generator("LOG", "SQRT", "RSQRT")
def above_zero(draw, operation):
    x = any_input(draw, operation, draw.real(0.5, 20))
    kind, values = x.type.kind, x.array()
    if kind.is_float:
        x = tensor(kind, np.abs(values) + 1e-3)
    elif draw.chance(0.8):  # the rest keep their negative values, which saturate
        x = tensor(kind, values, x.type.scale, kind.bounds[0] + draw.integer(0, 5))
    return single(operation, [x], draw.result(kind, draw.real(0.5, 4)))
