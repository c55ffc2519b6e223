# TILE: repeats a whole tensor a given number of times along each axis.

import numpy as np


def tile(name, shape, multiples, values, tiled):
    x = Input("input", ("TENSOR_FLOAT32", shape))
    times = Parameter("multiples", ("TENSOR_INT32", [len(shape)]), multiples)
    out = Output("output", ("TENSOR_FLOAT32", [n * m for n, m in zip(shape, multiples, strict=True)]))
    Model(name).Operation("TILE", x, times).To(out)

    quantised = [
        DataTypeConverter().Identify({x: to, out: to})
        for to in [("TENSOR_QUANT8_ASYMM", 0.5, 120), ("TENSOR_QUANT8_ASYMM_SIGNED", 0.5, -9)]
    ]
    return Example({x: values, out: tiled}).AddVariations("relaxed", "float16", "int32", *quantised)


# The first also runs with its multiples as an input, and its input as an internal operand.
tile("rank_2", [2, 3], [2, 2], [-9, -6, -3, 3, 6, 9], [-9, -6, -3, -9, -6, -3, 3, 6, 9, 3, 6, 9] * 2)

tile("rank_1", [2], [3], [-40, 25], [-40, 25, -40, 25, -40, 25]).DisableLifeTimeVariation()

# Along each axis, output index i reads input index i modulo the input's extent.
block = (np.arange(24) * 3 - 30).reshape(2, 1, 4, 3)
tiled = [int(block[a % 2, 0, c % 4, d % 3]) for a, _, c, d in np.ndindex(2, 4, 12, 6)]
tile("rank_4", [2, 1, 4, 3], [1, 4, 3, 2], block.ravel().tolist(), tiled).DisableLifeTimeVariation()
