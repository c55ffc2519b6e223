# The two quantised LSTMs, in the forms where AOSP's runtime and its documentation agree.

INT32, INT16, SYMMETRIC = "TENSOR_INT32", "TENSOR_QUANT16_SYMM", "TENSOR_QUANT8_SYMM"
# The coarsest cell state that each allows, so that the last bit of a gate does not show in it.
CELL, CELL_16BIT = (INT16, 2**-9, 0), (INT16, 2**-11, 0)
UNIT = ("TENSOR_QUANT8_ASYMM", 1 / 128, 128)


def lstm(batches, width, units, x_range, w_range, hidden_scale=0.007):
    """The biases and the hidden zero point are 0: the runtime departs from its documentation on both."""
    weight, hidden = (
        (SYMMETRIC, max(map(abs, w_range)) / 127, 0),
        ("TENSOR_QUANT8_ASYMM_SIGNED", hidden_scale, 0),
    )
    weights = [Weights([units, n], *w_range, to=weight) for n in [width] * 4 + [units] * 4]
    biases = [Values([0] * units, to=INT32, constant=True) for _ in range(4)]
    states = Random([batches, units], -0.25, 0.25, to=hidden), Random([batches, units], -1, 1, to=CELL)
    inputs = [Random([batches, width], *x_range), *weights, *[Omitted(INT16)] * 3, *biases]
    inputs += [Omitted(SYMMETRIC), Omitted(INT32), *states, *[Omitted(INT16)] * 4]
    # No clips, the scale of each gate's sum, and the hidden state's zero point and scale.
    inputs += [0.0, 0.0, *[2**-12] * 4, 0, hidden_scale]
    return Op("QUANTIZED_LSTM", *inputs, outputs=3, to=[hidden, CELL, hidden])


Check("wide", "int8", lstm(41, 7, 33, (-1, 2), (-0.5, 0.5)))
Check("saturating", "int8", lstm(3, 7, 5, (-1, 2), (-0.5, 0.5), hidden_scale=0.002), repeat="")
# Each gate's sum is beyond 24 bits.
Check("deep", "int8", lstm(2, 513, 3, (0.9, 1), (0.0018, 0.002)), repeat="")


def lstm_16bit(x, units, weights, scale, bias=(-0.5, 0.5), cell=(-1, 1)):
    """The runtime pairs the input with the recurrent weights, so these tests do not tell the two apart."""
    batches = x.shape[0]
    biases = [Bias([units], *bias, to=(INT32, scale / 128, 0)) for _ in range(4)]
    states = Random([batches, units], *cell, to=CELL_16BIT), Random([batches, units], -1, 1, to=UNIT)
    return Op("QUANTIZED_16BIT_LSTM", x, *weights, *biases, *states, outputs=2)


shared = [Weights([5, 5], -0.5, 0.375, to=("TENSOR_QUANT8_ASYMM", 0.0037, 141)) for _ in range(4)]
Check("16bit", "uint8", lstm_16bit(Random([3, 5], -1, 1, to=UNIT), 5, shared * 2, 0.0037))
# Open gates and a large cell state give an output of 1, which is a step beyond its range.
opened = lstm_16bit(Random([3, 5], -1, 1, to=UNIT), 5, shared * 2, 0.0037, bias=(6, 7), cell=(1, 3))
Check("16bit_saturating", "uint8", opened, repeat="")

TINY = 2**-17
alike = [Values([[250 * TINY] * n] * 3, to=("TENSOR_QUANT8_ASYMM", TINY, 0), constant=True) for n in (513, 3)]
deep = lstm_16bit(Random([2, 513], 0.9, 1, to=UNIT), 3, [alike[0]] * 4 + [alike[1]] * 4, TINY)
Check("16bit_deep", "uint8", deep, repeat="")
