"""The quantised LSTMs."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from harness.ir import DataType, InvalidGraph
from harness.ir.signature import F32, I8, I16, I32, SYMM8, U8
from tests.support.generators import result_like
from tests.support.graphs import compute, omitted, single, tensor
from tests.support.recurrent import changed, floats


def wave(kind, start, shape, scale=0.0, zero_point=0, reach=100):
    values = np.round(reach * np.sin(start + np.arange(np.prod(shape)))) + zero_point
    return tensor(kind, values.reshape(shape), scale, zero_point)


# One batch, two inputs and three units.
PLAIN = [
    wave(I8, 0, (1, 2), 1 / 64, 10),
    *(wave(SYMM8, n, (3, 2), 0.007) for n in range(1, 5)),
    *(wave(SYMM8, n, (3, 3), 0.009) for n in range(5, 9)),
    *[omitted(I16)] * 3,
    *(wave(I32, n, (3,), reach=10**7) for n in range(12, 16)),
    *(omitted(SYMM8), omitted(I32)),
    wave(I8, 18, (1, 3), 1 / 128, -5),
    wave(I16, 19, (1, 3), 2**-12, reach=6000),
    *[omitted(I16)] * 4,
    *(0.0, 0.0, *[2.0**-12] * 4, 0, 1 / 128),
]
COUPLED = {1: omitted(SYMM8), 5: omitted(SYMM8), 12: omitted(I32)}
NORM = {n: wave(I16, n, (3,), 2**-15, reach=30000) for n in range(20, 24)}
PROJECTION = {16: wave(SYMM8, 16, (3, 3), 1 / 64), 17: wave(I32, 17, (3,), reach=2000)}

PLAIN_16 = [
    wave(U8, 0, (1, 2), 1 / 128, 128),
    *(wave(U8, n, (3, 2 if n < 5 else 3), 1 / 128, 110) for n in range(1, 9)),
    *(wave(I32, n, (3,), 2**-14, reach=9000) for n in range(9, 13)),
    wave(I16, 13, (1, 3), 2**-11, reach=6000),
    wave(U8, 14, (1, 3), 1 / 128, 128),
]


def eight_bit(changes):
    outputs = [result_like(PLAIN[n]) for n in (18, 19, 18)]
    return single("QUANTIZED_LSTM", changed(PLAIN, changes), outputs)


def sixteen_bit(changes):
    return single("QUANTIZED_16BIT_LSTM", changed(PLAIN_16, changes), [result_like(x) for x in PLAIN_16[13:]])


# The output and the cell state that AOSP's runtime gives.
ANSWERS = {
    "plain, where the biases are not added": ({}, [-6, 12, 51], [-1405, 487, 6273]),
    "coupled": (COUPLED, [0, -15, 46], [-7, -624, 4745]),
    "layer norm": (NORM, [31, 23, -1], [1384, 3819, -97]),
    "layer norm of sums with no variance": (
        NORM | dict.fromkeys(range(26, 30), 4.0),
        [17, 43, 30],
        [1019, 3557, 2552],
    ),
    "cell clip": ({24: 0.3}, [-6, 12, 16], [-1228, 487, 1228]),
    "hidden zero point, which is subtracted": ({30: 20}, [-26, -8, 31], [-1405, 487, 6273]),
    "projection": (PROJECTION | {30: 20}, [-110, 54, -89], [-1405, 487, 6273]),
    "projection clip, in steps of the weights": (PROJECTION | {25: 0.25}, [-16, 16, -16], [-1405, 487, 6273]),
}


@pytest.mark.parametrize(("changes", "output", "cell_state"), ANSWERS.values(), ids=ANSWERS)
def test_one_step_in_each_form(changes, output, cell_state):
    assert_array_equal(compute(eight_bit(changes)), [[output], [cell_state], [output]])


def test_the_16_bit_cell_joins_its_weights_as_aosps_runtime_does():
    assert_array_equal(compute(sixteen_bit({})), [[[2338, 214, 2728]], [[166, 135, 210]]])


def test_peepholes_see_the_cell_state_as_in_the_float_cell():
    peepholes = {n: wave(I16, n, (3,), 2**-15, reach=30000) for n in (9, 10, 11)}
    real = [
        tensor(F32, (x.array().astype(float) - x.type.zero_point) * x.type.scale) if x.data else omitted(F32)
        for x in changed(PLAIN[:20], peepholes)
    ]
    _, h, c, _ = floats("LSTM", [*real, 4, 0.0, 0.0], 4)
    output, cell_state, _ = compute(eight_bit(peepholes))
    assert_allclose(output / 128, h, atol=1 / 128)
    assert_allclose(cell_state / 4096, c, atol=1e-3)


@pytest.mark.parametrize("changes", [{17: omitted(I32)}, dict.fromkeys((24, 25), omitted(DataType.FLOAT32))])
def test_an_omitted_projection_bias_or_clip_is_zero(changes):
    zeros = PROJECTION | {17: tensor(I32, [0, 0, 0])}
    assert_array_equal(compute(eight_bit(zeros | changes)), compute(eight_bit(zeros)))


def test_a_coupled_cell_needs_no_input_gate_scale():
    assert_array_equal(compute(eight_bit(COUPLED | {26: 0.0})), compute(eight_bit(COUPLED)))


@pytest.mark.parametrize(
    ("form", "changes", "message"),
    [
        (eight_bit, {19: wave(I16, 0, (1, 3), 0.001)}, "must have a power of two from 2^-15 to 2^-9"),
        (eight_bit, {19: wave(I16, 0, (1, 3), 2**-8)}, '(cell state, "op19") has scale 0.00390625'),
        (eight_bit, {2: wave(I8, 0, (3, 2), 0.1)}, "but must be TENSOR_QUANT8_SYMM"),
        (eight_bit, {21: NORM[21]}, '"op20") is omitted, but the forget layer norm weights are given'),
        (eight_bit, {27: 0.0}, '(forget gate scale, "op27") is 0, but must be finite and above 0'),
        (eight_bit, {30: 128}, '(hidden zero point, "op30") is 128, but must be from -128 to 127'),
        (eight_bit, {31: float("nan")}, '(hidden scale, "op31") is nan'),
        (sixteen_bit, {0: wave(U8, 0, (1, 2), 0.1, 128)}, "but must have 0.0078125 and 128"),
        (sixteen_bit, {1: omitted(U8)}, '(input-to-input weights, "op1") is omitted, but is required'),
        (
            sixteen_bit,
            {6: wave(U8, 0, (3, 3), 1 / 128, 111)},
            '"op6") has scale 0.0078125 and zero point 111',
        ),
        (sixteen_bit, {10: wave(I32, 0, (3,), 0.5)}, '(forget gate bias, "op10") has scale 0.5'),
        (sixteen_bit, {13: wave(I16, 0, (1, 3), 2**-12)}, "has scale 0.000244141, but must have 2^-11"),
    ],
)
def test_an_invalid_graph_is_refused(form, changes, message):
    with pytest.raises(InvalidGraph, match=re.escape(message)):
        compute(form(changes))
