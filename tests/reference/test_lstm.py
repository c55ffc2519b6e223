"""The float LSTMs."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

from harness.ir import InvalidGraph
from harness.ir.signature import F32
from tests.support.generators import random_case
from tests.support.graphs import omitted, tensor
from tests.support.recurrent import changed, filled, floats, inputs_of, mapped

ONE_WAY, BOTH_WAYS = "UNIDIRECTIONAL_SEQUENCE_LSTM", "BIDIRECTIONAL_SEQUENCE_LSTM"
ABSENT = omitted(F32)


def ramp(start, *shape):
    return tensor(F32, np.sin(start + np.arange(np.prod(shape))).reshape(shape))


# One batch, three inputs, two units, and nothing optional.
PLAIN = [
    ramp(0, 1, 3),
    *(ramp(n, 2, 3) for n in range(1, 5)),
    *(ramp(n, 2, 2) for n in range(5, 9)),
    *[ABSENT] * 3,
    *(ramp(n, 2) for n in range(12, 16)),
    *[ABSENT] * 2,
    *(ramp(n, 1, 2) for n in (18, 19)),
    *(4, 0.0, 0.0),
    *[ABSENT] * 4,
]
COUPLED = dict.fromkeys((1, 5, 12), ABSENT)
PEEPHOLE = {n: ramp(n, 2) for n in (9, 10, 11)}
PROJECTION = {16: ramp(16, 2, 2), 17: ramp(17, 2)}
NORM = {n: ramp(n, 2) for n in range(23, 27)}

# The output and the cell state that AOSP's runtime gives.
ANSWERS = {
    "plain": ({}, [-0.102707, 0.531887], [-0.434134, 0.858817]),
    "coupled": (COUPLED, [-0.059262, 0.555389], [-0.240389, 0.921031]),
    "peephole": (PEEPHOLE, [-0.143732, 0.365735], [-0.445392, 0.575023]),
    "projection": (PROJECTION, [-1.443183, -0.594138], [-0.434134, 0.858817]),
    "layer norm": (NORM, [0.101861, 0.584001], [0.219272, 1.390568]),
    "clipped": (PROJECTION | {21: 0.25, 22: 0.875}, [-0.875, -0.676707], [-0.25, 0.25]),
    "no activation, where the output shows the candidate": (
        {20: 0},
        [-0.216904, 1.308763],
        [-0.556136, 1.069359],
    ),
}


@pytest.mark.parametrize(("changes", "output", "cell_state"), ANSWERS.values(), ids=ANSWERS)
def test_one_step_in_each_form(changes, output, cell_state):
    _, *results = floats("LSTM", changed(PLAIN, changes), 4)
    assert_allclose(results, [[output], [cell_state], [output]], atol=1e-5)


def test_a_coupled_input_gate_is_the_forget_gate_negated():
    negated = {n: mapped(PLAIN[n + 1], np.negative) for n in COUPLED}
    full_scratch, *full = floats("LSTM", changed(PLAIN, negated), 4)
    scratch, *coupled = floats("LSTM", changed(PLAIN, COUPLED), 4)
    assert_allclose(coupled, full, atol=1e-7)
    assert (full_scratch.shape, scratch.shape) == ((1, 8), (1, 6))


def test_the_projection_clip_needs_a_projection():
    assert_allclose(floats("LSTM", changed(PLAIN, {22: 0.001}), 4)[3], floats("LSTM", PLAIN, 4)[3])


def sequence_operands(seed):
    """A random sequence LSTM: (input, weights, states, options, time axis, layer norm weights)."""
    operands = inputs_of(random_case(ONE_WAY, seed))
    axis = 0 if operands[23].array() else 1
    return operands[0], operands[1:18], operands[18:20], operands[20:23], axis, operands[24:]


@pytest.mark.parametrize("seed", range(16))
def test_a_sequence_is_its_steps_in_turn(seed):
    x, weights, states, options, axis, norms = sequence_operands(seed)
    kind = x.type.kind
    sequence, *last = floats(ONE_WAY, [x, *weights, *states, *options, axis == 0, *norms], 3)
    atol = 1e-5 if kind is F32 else 1e-2  # between steps, the states are rounded to their type
    for frame, want in zip(x.array().swapaxes(0, axis), sequence.swapaxes(0, axis), strict=True):
        _, h, c, output = floats("LSTM", [tensor(kind, frame), *weights, *states, *options, *norms], 4)
        assert_allclose(output, want, atol=atol)
        states = [tensor(kind, h), tensor(kind, c)]
    for state, want in zip(states, last, strict=True):
        assert_allclose(state.array(), want, atol=atol)


def both_ways(x, forward, backward, aux=ABSENT, aux_weights=(ABSENT,) * 8):
    """The inputs of a time-major bidirectional LSTM, from those of two single steps."""
    weights, states, norms = (forward[a:b] + backward[a:b] for a, b in ((1, 18), (18, 20), (23, 27)))
    return [x, *weights, *states, aux, *aux_weights, *forward[20:23], False, True, *norms]


def one_way(x, step):
    return floats(ONE_WAY, [x, *step[1:23], True, *step[23:]], 3)


def test_cells_in_parallel_each_have_their_own_input_and_form():
    x, aux = ramp(0, 4, 1, 3), ramp(30, 4, 1, 3)
    forward, backward = changed(PLAIN, PEEPHOLE | NORM), changed(PLAIN, COUPLED | PROJECTION)
    ahead, behind, *states = floats(BOTH_WAYS, both_ways(x, forward, backward, aux), 6)
    want_ahead, *forward_states = one_way(x, forward)
    want_behind, *backward_states = one_way(mapped(aux, np.flipud), backward)
    assert_allclose([ahead, behind], [want_ahead, want_behind[::-1]], atol=1e-7)
    assert_allclose(states, forward_states + backward_states, atol=1e-7)


def test_cross_linking_is_one_wider_input():
    x, gates = ramp(0, 4, 1, 3), range(1, 5)
    left, right = (lambda v: v[..., :1]), (lambda v: v[..., 1:])
    narrow = changed(PLAIN, {n: mapped(PLAIN[n], left) for n in gates})
    aux_weights = [mapped(PLAIN[n], right) for n in gates] * 2
    linked = both_ways(mapped(x, left), narrow, narrow, mapped(x, right), aux_weights)
    assert_allclose(floats(BOTH_WAYS, linked, 2), floats(BOTH_WAYS, both_ways(x, PLAIN, PLAIN), 2), atol=1e-7)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({0: filled(1, 1, 3)}, '(input, "op0") has rank 3, but must have rank 2'),
        ({2: ABSENT}, '(input-to-forget weights, "op2") is omitted, but is required'),
        ({5: ABSENT}, '"op5") is omitted, but the input-to-input weights are given'),
        (COUPLED | {12: filled(2)}, '(input gate bias, "op12") is given, but the input-to-input weights are'),
        (COUPLED | NORM, '(input layer norm weights, "op23") is given, but the input-to-input weights are'),
        (PEEPHOLE | {9: ABSENT}, '"op9") is omitted, but the cell-to-forget weights are given'),
        ({26: filled(2)}, '"op26") is given, but the forget layer norm weights are omitted'),
        ({17: filled(2)}, '(projection bias, "op17") is given, but the projection weights are omitted'),
        ({7: filled(2, 3)}, '(recurrent-to-cell weights, "op7") has shape [2, 3], but must have [2, 2]'),
        ({16: filled(2, 3)}, '(projection weights, "op16") has shape [2, 3], but must have [2, 2]'),
        ({19: filled(3, 2)}, '(cell state, "op19") has shape [3, 2], but must have [1, 2]'),
        ({20: 5}, '(activation, "op20") is 5, but must be 0 (NONE)'),
        ({21: -1.0}, '(cell clip, "op21") is -1, but must be above 0, or 0 for no clipping'),
        ({22: np.float16(1)}, '(projection clip, "op22") is FLOAT16, but must be FLOAT32'),
    ],
)
def test_an_invalid_cell_is_refused(changes, message):
    with pytest.raises(InvalidGraph, match=re.escape(message)):
        floats("LSTM", changed(PLAIN, changes), 4)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({51: True}, "has 2 outputs, but this form gives 1, or 5 with its states"),
        ({52: False}, '(forward output state, "op35") has shape [1, 2], but must have [4, 2]'),
        ({41: filled(2, 3)}, '"op45") is omitted, but the forward auxiliary input-to-forget weights are'),
        (dict.fromkeys(range(40, 48), filled(2, 3)), "is omitted, but there are weights for it"),
        ({39: filled(4, 1, 5)}, '(backward input-to-input weights, "op18") has shape [2, 3]'),
    ],
)
def test_an_invalid_pair_of_cells_is_refused(changes, message):
    with pytest.raises(InvalidGraph, match=re.escape(message)):
        floats(BOTH_WAYS, changed(both_ways(filled(4, 1, 3), PLAIN, PLAIN), changes), 2)
