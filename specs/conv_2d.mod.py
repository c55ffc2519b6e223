# CONV_2D: each output is a bias plus the sum of a window of the zero-padded input times one filter.

import numpy as np

SAME, VALID = 1, 2

# Small multiples of powers of two, so that float16 holds every partial sum and 8 bits every operand.
IMAGE = (np.arange(2 * 6 * 7 * 3) * 11 % 17 - 7).reshape(2, 6, 7, 3) / 4
FILTERS = (np.arange(4 * 2 * 3 * 3) * 7 % 13 - 6).reshape(4, 2, 3, 3) / 4  # [out, height, width, in]
BIAS = np.array([0.5, -1.25, 3.0, 0.75])


def convolved(stride, dilation, left, right, top, bottom):
    """`stride` and `dilation` are (width, height), as NNAPI orders them."""
    padded = np.pad(IMAGE, [(0, 0), (top, bottom), (left, right), (0, 0)])
    tall = (FILTERS.shape[1] - 1) * dilation[1] + 1
    wide = (FILTERS.shape[2] - 1) * dilation[0] + 1
    rows = range(0, padded.shape[1] - tall + 1, stride[1])
    columns = range(0, padded.shape[2] - wide + 1, stride[0])
    result = np.zeros((len(IMAGE), len(rows), len(columns), len(FILTERS)))
    for i, y in enumerate(rows):
        for j, x in enumerate(columns):
            window = padded[:, y : y + tall : dilation[1], x : x + wide : dilation[0]]
            result[:, i, j] = np.einsum("bhwc,fhwc->bf", window, FILTERS) + BIAS
    return result


def quantised(x, filters, bias, out):
    """uint8 and int8, each with one filter scale and with one per channel. A bias's scale is a product."""
    scales = [0.25, 0.125, 0.0625, 0.03125]
    filter_scales = SymmPerChannelQuantParams(channelDim=0, scales=scales)
    bias_scales = SymmPerChannelQuantParams(channelDim=0, scales=[0.125 * s for s in scales], hide=True)
    for name, kind, shift in [
        ("quant8", "TENSOR_QUANT8_ASYMM", 0),
        ("quant8_signed", "TENSOR_QUANT8_ASYMM_SIGNED", -128),
    ]:
        ends = {x: (kind, 0.125, 100 + shift), out: (kind, 0.2, 115 + shift)}
        per_tensor = {filters: (kind, 0.0625, 140 + shift), bias: ("TENSOR_INT32", 0.125 * 0.0625, 0)}
        per_channel = {
            filters: ("TENSOR_QUANT8_SYMM_PER_CHANNEL", 0, 0, filter_scales),
            bias: ("TENSOR_INT32", 0, 0, bias_scales),
        }
        yield DataTypeConverter(name=name).Identify({**ends, **per_tensor})
        yield DataTypeConverter(name=f"{name}_per_channel").Identify({**ends, **per_channel})


def conv(name, stride, padding, scheme=None, dilation=(), has_layout=True):
    """`padding` is (left, right, top, bottom). With a scheme, it is what that scheme comes to."""
    result = convolved(stride, dilation or (1, 1), *padding)
    x = Input("input", ("TENSOR_FLOAT32", list(IMAGE.shape)))
    filters = Parameter("filters", ("TENSOR_FLOAT32", list(FILTERS.shape)), FILTERS.ravel().tolist())
    bias = Parameter("bias", ("TENSOR_FLOAT32", list(BIAS.shape)), BIAS.tolist())
    out = Output("output", ("TENSOR_FLOAT32", list(result.shape)))
    activation = Int32Scalar("activation", 0)
    layout = [BoolScalar("layout", False)] if has_layout else []
    pads = [scheme] if scheme else padding
    Model(name).Operation("CONV_2D", x, filters, bias, *pads, *stride, activation, *layout, *dilation).To(out)

    example = Example({x: IMAGE.ravel().tolist(), out: result.ravel().tolist()})
    if has_layout:
        example.AddNchw(x, out, *layout)
    return example.AddVariations("relaxed", "float16", *quantised(x, filters, bias, out)), out, activation


# The first also runs with its weights as inputs and its inputs as internal operands.
conv("valid", stride=(2, 1), padding=(0, 0, 0, 0), scheme=VALID, has_layout=False)

for example, _, _ in [
    conv("explicit", stride=(1, 2), padding=(2, 1, 0, 1)),
    conv("explicit_dilated", stride=(1, 1), padding=(1, 3, 2, 0), dilation=(2, 3)),
    # SAME puts the odd pixel of padding after the image.
    conv("same", stride=(2, 1), padding=(1, 1, 0, 1), scheme=SAME),
    conv("same_dilated", stride=(1, 1), padding=(2, 2, 1, 2), scheme=SAME, dilation=(2, 3)),
]:
    example.DisableLifeTimeVariation()

example, out, activation = conv("fused", stride=(1, 1), padding=(1, 0, 1, 1), has_layout=False)
example.AddAllActivations(out, activation).DisableLifeTimeVariation()
