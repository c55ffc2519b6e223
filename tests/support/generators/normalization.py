from harness.ir.signature import FLOAT, QUANT8
from tests.support.generators import generator, result_like
from tests.support.generators.activation import PROBABILITY, SIGNED_UNIT, fixed_result
from tests.support.generators.elementwise import scalar_for
from tests.support.graphs import single, tensor


def _input_and_axis(draw, kinds, most_rank=4):
    """A tensor that may be long on one axis, and that axis, counted from either end."""
    shape = list(draw.shape(draw.integer(1, most_rank), 4))
    axis = draw.pick(-1, draw.integer(-len(shape), len(shape) - 1))
    shape[axis] = draw.integer(1, draw.pick(6, 40))
    return draw.tensor(draw.pick(*kinds), shape, draw.real(0.5, 8)), axis


def _optional(draw, axis):
    return [] if axis == -1 and draw.chance() else [axis]


@generator("SOFTMAX")
def softmax(draw, operation):
    x, axis = _input_and_axis(draw, FLOAT + QUANT8)
    beta = scalar_for(x, draw.pick(1, 2 ** draw.real(-4, 2)))
    return single(operation, [x, beta, *_optional(draw, axis)], fixed_result(x.type.kind, PROBABILITY))


@generator("LOG_SOFTMAX")
def log_softmax(draw, operation):
    x, axis = _input_and_axis(draw, FLOAT, 5)
    return single(operation, [x, scalar_for(x, draw.pick(1, 2 ** draw.real(-4, 3))), axis], result_like(x))


@generator("L2_NORMALIZATION")
def l2_normalization(draw, operation):
    x, axis = _input_and_axis(draw, FLOAT + QUANT8)
    return single(operation, [x, *_optional(draw, axis)], fixed_result(x.type.kind, SIGNED_UNIT))


@generator("LOCAL_RESPONSE_NORMALIZATION")
def local_response_normalization(draw, operation):
    x, axis = _input_and_axis(draw, FLOAT)
    radius = draw.pick(draw.integer(0, 5), draw.integer(0, 50))
    # Along the last axis the runtime keeps a running float32 sum, whose noise shows if the bias is small.
    bias, alpha, beta = draw.real(1, 9), 2 ** draw.real(-10, 0), draw.pick(0.5, 1, draw.real(0.1, 1.5))
    attributes = [scalar_for(x, value) for value in (bias, alpha, beta)]
    return single(operation, [x, radius, *attributes, *_optional(draw, axis)], result_like(x))


@generator("INSTANCE_NORMALIZATION")
def instance_normalization(draw, operation):
    values = draw.rng.uniform(-2, 2, draw.shape(4, 6)) + draw.real(-2, 2)
    x = tensor(draw.pick(*FLOAT), values)
    gamma, beta, epsilon = draw.real(-3, 3), draw.real(-5, 5), 10 ** draw.real(-5, 0)
    attributes = [scalar_for(x, value) for value in (gamma, beta, epsilon)]
    return single(operation, [x, *attributes, draw.chance()], result_like(x))
