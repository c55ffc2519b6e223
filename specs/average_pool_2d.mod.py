# AVERAGE_POOL_2D: the mean of each window. Padding does not count toward the mean.

import numpy as np

SAME, VALID = 1, 2

# Multiples of 0.25, which every type below holds exactly. The first channel is negative throughout,
# the second lies about 0, and the third crosses 6.
IMAGE = (np.arange(2 * 5 * 7 * 3) * 13 % 31 - 15).reshape(2, 5, 7, 3) / 4 + [-8, 0, 6]


def pooled(window, stride, left, right, top, bottom):
    """`window` and `stride` are (width, height), as NNAPI orders them."""
    batches, height, width, channels = IMAGE.shape
    rows = range(-top, height + bottom - window[1] + 1, stride[1])
    columns = range(-left, width + right - window[0] + 1, stride[0])
    result = np.zeros((batches, len(rows), len(columns), channels))
    for i, y in enumerate(rows):
        for j, x in enumerate(columns):
            inside = IMAGE[:, max(y, 0) : y + window[1], max(x, 0) : x + window[0]]
            result[:, i, j] = inside.mean(axis=(1, 2))
    return result


def pool(name, window, stride, padding, scheme=None, has_layout=True):
    """`padding` is (left, right, top, bottom). With a scheme, it is what that scheme comes to."""
    result = pooled(window, stride, *padding)
    x = Input("input", ("TENSOR_FLOAT32", list(IMAGE.shape)))
    out = Output("output", ("TENSOR_FLOAT32", list(result.shape)))
    activation = Int32Scalar("activation", 0)
    layout = [BoolScalar("layout", False)] if has_layout else []
    pads = [scheme] if scheme else padding
    Model(name).Operation("AVERAGE_POOL_2D", x, *pads, *stride, *window, activation, *layout).To(out)

    example = Example({x: IMAGE.ravel().tolist(), out: result.ravel().tolist()})
    if has_layout:
        example.AddNchw(x, out, *layout)
    quantised = [
        DataTypeConverter().Identify({x: to, out: to})
        for to in [("TENSOR_QUANT8_ASYMM", 0.125, 110), ("TENSOR_QUANT8_ASYMM_SIGNED", 0.125, -7)]
    ]
    return example.AddVariations("relaxed", "float16", *quantised), out, activation


pool("explicit", window=(3, 2), stride=(2, 1), padding=(2, 1, 0, 1))
# SAME puts the odd pixel of padding after the image.
pool("same", window=(2, 4), stride=(3, 2), padding=(0, 1, 1, 2), scheme=SAME)
pool("valid", window=(4, 2), stride=(2, 3), padding=(0, 0, 0, 0), scheme=VALID, has_layout=False)

example, out, activation = pool("fused", window=(2, 3), stride=(1, 2), padding=(1, 0, 2, 1), has_layout=False)
example.AddAllActivations(out, activation).DisableLifeTimeVariation()
