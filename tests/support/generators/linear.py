"""Matrix products."""

import math

from harness.ir.signature import FLOAT, I8, I32, QUANT8, U8
from tests.support.generators import generator
from tests.support.generators.windows import weighted
from tests.support.graphs import single


@generator("FULLY_CONNECTED")
def fully_connected(draw, operation):
    shape = draw.shape(draw.integer(2, 4))
    size = math.prod(shape)
    # Rows need not follow the input's axes. They stay short, to limit float32 summation noise.
    depth = draw.pick(*(n for n in range(1, 129) if size % n == 0))
    kind = draw.pick(*FLOAT, *QUANT8)
    if kind is U8 and len(shape) == 4 and depth == size:
        # Given a single row in four axes, the runtime's uint8 kernel leaves the first out of its depth.
        shape = (1, shape[0] * shape[1], *shape[2:])
    x = draw.tensor(kind, shape, 1.0)
    weights, bias = weighted(draw, x, (draw.integer(1, 9), depth), 0, per_channel_share=0)
    output = draw.result(kind, 2 * math.sqrt(depth))
    return single(operation, [x, weights, bias, draw.activation()], output)


@generator("BATCH_MATMUL")
def batch_matmul(draw, operation):
    kind, batches = draw.pick(*FLOAT, I32, I8), draw.shape(draw.integer(0, 2), 3)
    (rows, columns), depth = draw.shape(2, 6), draw.integer(1, 16)
    adjoints = draw.chance(), draw.chance()
    a, b = (
        draw.tensor(kind, batches + (matrix[::-1] if adjoint else matrix), 2.0)
        for matrix, adjoint in zip(((rows, depth), (depth, columns)), adjoints, strict=True)
    )
    return single(operation, [a, b, *adjoints], draw.result(kind, 8 * math.sqrt(depth)))
