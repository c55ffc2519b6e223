from msgspec.structs import replace

from harness.ir import Lifetime
from harness.ir.signature import BOOL8, FLOAT, I8, I16, I32, PER_CHANNEL, QUANT8, SYMM8, U8, U16
from tests.support.generators import generator
from tests.support.graphs import result, single


@generator("CAST")
def cast(draw, operation):
    if draw.chance(0.2):
        source = target = draw.pick(BOOL8, I8, SYMM8, U16, I16)
    else:
        source, target = (draw.pick(*FLOAT, I32, U8) for _ in range(2))
    x = draw.tensor(source, draw.shape(draw.integer(1, 5)), draw.pick(4, 12, 300))
    return single(operation, [x], draw.result(target))


@generator("QUANTIZE")
def quantize(draw, operation):
    reach = 2 ** draw.real(-4, 8)
    return single(
        operation,
        [draw.tensor(draw.pick(*FLOAT), draw.shape(draw.integer(1, 5)), reach)],
        draw.result(draw.pick(*QUANT8), reach),
    )


@generator("DEQUANTIZE")
def dequantize(draw, operation):
    kind, shape = draw.pick(*QUANT8, SYMM8, PER_CHANNEL), draw.shape(draw.integer(1, 4))
    reach = 2 ** draw.real(-2, 8)
    if kind is PER_CHANNEL:
        x = replace(draw.per_channel(shape, draw.integer(0, len(shape) - 1), reach), lifetime=Lifetime.INPUT)
    else:
        x = draw.tensor(kind, shape, reach)
    return single(operation, [x], result(draw.pick(*FLOAT)))
