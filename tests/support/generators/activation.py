from harness.ir.signature import FLOAT, I8, U8
from tests.support.generators import generator, result_like
from tests.support.generators.elementwise import any_input, scalar_for
from tests.support.graphs import result, single

# The output quantisations that NNAPI fixes, for results from 0 to 1 and from -1 to 1.
PROBABILITY = {U8: (1 / 256, 0), I8: (1 / 256, -128)}
SIGNED_UNIT = {U8: (1 / 128, 128), I8: (1 / 128, 0)}


def fixed_result(kind, quantizations):
    return result(kind, (), *quantizations.get(kind, ()))


@generator("RELU", "RELU1", "RELU6")
def rectifier(draw, operation):
    x = any_input(draw, operation, draw.real(1, 10))
    return single(operation, [x], result_like(x))


@generator("LOGISTIC", "TANH")
def sigmoid(draw, operation):
    # The runtime overflows on uint8 scales below 2 ** -12, and saturates early on int8 scales from 4.
    x = any_input(draw, operation, 2 ** draw.real(-4, 7) if draw.chance(0.3) else draw.real(1, 8))
    return single(
        operation, [x], fixed_result(x.type.kind, SIGNED_UNIT if operation == "TANH" else PROBABILITY)
    )


@generator("HARD_SWISH")
def hard_swish(draw, operation):
    reach = 2 ** draw.real(-1, 5)
    x = any_input(draw, operation, reach)
    return single(operation, [x], draw.result(x.type.kind, reach * 2 ** draw.real(-3, 1)))


@generator("ELU")
def elu(draw, operation):
    x = draw.tensor(draw.pick(*FLOAT), draw.shape(draw.integer(1, 5)))
    return single(operation, [x, scalar_for(x, draw.pick(1, 0, draw.real(-1, 4)))], result_like(x))
