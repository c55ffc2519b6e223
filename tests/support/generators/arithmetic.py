import numpy as np

from harness.ir.signature import FLOAT, I32, NUMERIC, QUANT8
from tests.support.generators import generator
from tests.support.graphs import single, tensor


def _pair(draw, kind, most_rank):
    return [draw.tensor(kind, shape, draw.real(0.5, 8)) for shape in draw.broadcastable(most_rank)]


def _activation(draw, kind):
    return 0 if kind is I32 else draw.activation()


@generator("ADD", "SUB", "MUL")
def fused(draw, operation):
    kind = draw.pick(*NUMERIC)
    activation = _activation(draw, kind)
    return single(operation, [*_pair(draw, kind, 4), activation], draw.result(kind, draw.real(2, 12)))


@generator("DIV")
def division(draw, operation):
    kind = draw.pick(*FLOAT, I32)
    above, below = draw.broadcastable()
    # Integer divisors are small, and include 0. Floats leave 0 out: the runtime clamps float32's infinity.
    divisor = draw.tensor(kind, below, 0.3 if kind is I32 else 4)
    return single(operation, [draw.tensor(kind, above), divisor, _activation(draw, kind)], draw.result(kind))


@generator("MAXIMUM", "MINIMUM")
def extremum(draw, operation):
    kind = draw.pick(*NUMERIC)
    return single(operation, _pair(draw, kind, 5), draw.result(kind, draw.real(2, 8)))


@generator("POW")
def power(draw, operation):
    kind = draw.pick(*FLOAT)
    base, exponent = (draw.rng.uniform(-3, 3, shape) for shape in draw.broadcastable(5))
    base, exponent = (base, np.round(exponent)) if draw.chance(0.3) else (np.abs(base), exponent)
    return single(operation, [tensor(kind, base), tensor(kind, exponent)], draw.result(kind))


@generator("PRELU")
def prelu(draw, operation):
    kind = draw.pick(*FLOAT, *QUANT8)
    shape, alpha_shape = draw.broadcastable(5)
    x = draw.tensor(kind, shape, draw.real(0.5, 8))
    alpha = draw.tensor(kind, alpha_shape, draw.real(0.1, 2), draw.lifetime())
    return single(operation, [x, alpha], draw.result(kind, draw.real(2, 10)))
