from harness.ir.signature import FLOAT, NUMERIC, QUANT8
from tests.support.generators import generator, result_like
from tests.support.generators.movement import any_tensor, either_end, integers
from tests.support.graphs import single


@generator("SLICE")
def slice_(draw, operation):
    x = any_tensor(draw, NUMERIC, 5, 6)
    begin = [draw.integer(0, extent - 1) for extent in x.type.shape]
    size = [
        -1 if draw.chance(0.25) else draw.integer(1, extent - start)
        for extent, start in zip(x.type.shape, begin, strict=True)
    ]
    if draw.chance(0.05):
        size[draw.integer(0, len(size) - 1)] = 0
    return single(operation, [x, integers(draw, begin), integers(draw, size)], result_like(x))


def _axis_slice(draw, extent):
    """Begin, end and stride, then this axis's bit of each mask."""
    if draw.chance(0.2):
        index = draw.integer(0, extent - 1)
        return either_end(draw, index, extent), index + 1, draw.pick(1, 1, 2), False, False, True
    while True:
        begin, end = (draw.integer(-extent - 2, extent + 2) for _ in range(2))
        stride = draw.pick(1, 1, 2, 3, -1, -1, -2, -3)
        from_start, to_end = draw.chance(0.25), draw.chance(0.25)
        taken = range(extent)[None if from_start else begin : None if to_end else end : stride]
        if taken or draw.chance(0.03):
            return begin, end, stride, from_start, to_end, False


@generator("STRIDED_SLICE")
def strided_slice(draw, operation):
    x = any_tensor(draw, FLOAT + QUANT8, 4, 7)
    columns = list(zip(*(_axis_slice(draw, extent) for extent in x.type.shape), strict=True))
    masks = [sum(bit << axis for axis, bit in enumerate(bits)) for bits in columns[3:]]
    return single(operation, [x, *(integers(draw, values) for values in columns[:3]), *masks], result_like(x))
