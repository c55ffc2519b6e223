"""The quantised LSTMs."""

import numpy as np

from harness.ir import Lifetime, float32
from harness.ir.signature import I8, I16, I32, SYMM8, U8
from tests.support.generators import generator, result_like
from tests.support.generators.lstm import Form
from tests.support.generators.recurrent import matrix, vector
from tests.support.graphs import omitted, single, tensor


def _uniform(draw, kind, shape, scale, zero_point=0, lifetime=Lifetime.INPUT):
    values = draw.rng.integers(*kind.bounds, shape, endpoint=True)
    return tensor(kind, values, scale, zero_point, lifetime=lifetime)


def _bias(draw, size, reach, scale=0.0):
    return tensor(I32, draw.rng.integers(-reach, reach, size), scale, lifetime=draw.lifetime())


def _cell_state(draw, shape, fraction_bits):
    return tensor(I16, draw.rng.integers(-(2**15), 2**15, shape) >> draw.integer(0, 4), 2.0**-fraction_bits)


@generator("QUANTIZED_16BIT_LSTM")
def quantized_16bit(draw, operation):
    batches, width, units = draw.integer(1, 4), *draw.shape(2, 16)
    scale, zero_point = float32(draw.real(1, 8) / 128 / (width + units) ** 0.5), draw.integer(0, 255)
    x, h = (_uniform(draw, U8, (batches, n), 1 / 128, 128) for n in (width, units))
    weights = [
        _uniform(draw, U8, (units, n), scale, zero_point, draw.lifetime()) for n in [width] * 4 + [units] * 4
    ]
    biases = [_bias(draw, units, int(128 / scale), scale / 128) for _ in range(4)]
    c = _cell_state(draw, (batches, units), 11)
    return single(operation, [x, *weights, *biases, c, h], [result_like(c), result_like(h)])


def _peepholes(draw, form, units):
    """AOSP's runtime feeds the input and forget peepholes from unwritten memory, so these weigh 0."""
    if not form.peephole:
        return [omitted(I16)] * 3
    blind = form.per_gate(lambda: tensor(I16, np.zeros(units), 2.0**-15), omitted(I16), gates=2)
    return [*blind, vector(draw, I16, units)]


@generator("QUANTIZED_LSTM")
def quantized(draw, operation):
    form = Form.random(draw)
    batches, width, units = draw.integer(1, 4), *draw.shape(2, 16)
    # The runtime takes the output size for a peephole's length.
    size = draw.integer(1, 16) if form.projection and not form.peephole else units
    x, h = draw.tensor(I8, (batches, width), 2), draw.tensor(I8, (batches, size), 1)
    c = _cell_state(draw, (batches, units), draw.integer(9, 15))
    no_weights = omitted(SYMM8)
    weights = [
        *form.per_gate(lambda: matrix(draw, SYMM8, units, width), no_weights),
        *form.per_gate(lambda: matrix(draw, SYMM8, units, size), no_weights),
        *_peepholes(draw, form, units),
        *form.per_gate(lambda: _bias(draw, units, 2**25 if form.norm else 2**13), omitted(I32)),
        matrix(draw, SYMM8, size, units) if form.projection else no_weights,
        # The runtime crashes on a projection without a bias.
        _bias(draw, size, 2**12) if form.projection else omitted(I32),
    ]
    norm_weights = form.per_gate(lambda: vector(draw, I16, units), omitted(I16), form.norm)
    clips = [draw.real(0.05, 2) if draw.chance() else 0.0 for _ in range(2)]
    scales = [2 ** draw.real(-13, -2) if form.norm else 2.0**-12 for _ in range(4)]
    hidden = [draw.integer(-60, 60), draw.real(0.7, 2) / 128]
    inputs = [x, *weights, h, c, *norm_weights, *clips, *scales, *hidden]
    return single(operation, inputs, [result_like(state) for state in (h, c, h)])
