# MAX_POOL_2D: the greatest value in each window. Padding never wins, even among negative values.

SAME, VALID = 1, 2

PLANE = [
    [1, 7, -3, 2, -4],
    [-2, -5, 4, -6, 0.5],
    [8, -1, -7, 3, -2],
]
# Each batch and channel is that plane plus an offset, which shifts its maxima alike.
# The first channel is negative throughout.
OFFSETS = [[-9, -2.5, 0, 1.25], [-8.5, 0.25, -5, -1]]

UINT8 = ("TENSOR_QUANT8_ASYMM", 0.125, 140)
INT8 = ("TENSOR_QUANT8_ASYMM_SIGNED", 0.125, 9)


def spread(plane):
    return [value + offset for batch in OFFSETS for row in plane for value in row for offset in batch]


def pool(name, padding, stride, window, maxima, has_layout=True):
    """`padding` is [scheme] or [left, right, top, bottom]. `stride` and `window` are [width, height]."""
    x = Input("input", ("TENSOR_FLOAT32", [2, 3, 5, 4]))
    out = Output("output", ("TENSOR_FLOAT32", [2, len(maxima), len(maxima[0]), 4]))
    activation = Int32Scalar("activation", 0)
    layout = [BoolScalar("layout", False)] if has_layout else []
    Model(name).Operation("MAX_POOL_2D", x, *padding, *stride, *window, activation, *layout).To(out)

    quantised = [DataTypeConverter().Identify({x: to, out: to}) for to in [UINT8, INT8]]
    example = Example({x: spread(PLANE), out: spread(maxima)})
    if has_layout:
        example.AddNchw(x, out, *layout)
    return example.AddVariations("relaxed", "float16", *quantised), out, activation


pool("explicit", [2, 1, 0, 1], stride=[2, 1], window=[3, 2], maxima=[[1, 7, 4], [8, 8, 4], [8, 8, 3]])
# SAME puts the odd pixel of padding after the image: 1 left, 2 right and 1 below.
pool("same", [SAME], stride=[2, 1], window=[4, 2], maxima=[[7, 7, 2], [8, 4, 3], [8, 3, 3]])
pool("valid", [VALID], stride=[3, 1], window=[2, 3], maxima=[[8, 3]], has_layout=False)

maxima = [[1, 7, 7, 2, 2], [8, 8, -1, 3, 3]]
example, out, activation = pool("fused", [1, 0, 0, 0], [1, 2], [2, 1], maxima, has_layout=False)
example.AddAllActivations(out, activation).DisableLifeTimeVariation()
