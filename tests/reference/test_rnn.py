"""The basic RNNs, and SVDF."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from harness.ir import InvalidGraph
from harness.ir.signature import F16, F32
from harness.reference import Machine
from tests.support.generators import random_case
from tests.support.graphs import compute, omitted, result, single, tensor
from tests.support.recurrent import changed, filled, floats, inputs_of, mapped

ONE_WAY, BOTH_WAYS = "UNIDIRECTIONAL_SEQUENCE_RNN", "BIDIRECTIONAL_SEQUENCE_RNN"
ABSENT = omitted(F32)


def f32(*arrays):
    return [tensor(F32, values) for values in arrays]


# Before its activation, this gives [1 + 4 + 1 + 2, -3 + 1 - 1 + 1].
STEP = f32([[1, 2]], [[1, 2], [-3, 0.5]], [[1, 0], [0, 1]], [2, 1], [[1, -1]])


@pytest.mark.parametrize(
    ("activation", "want"),
    [(0, [8, -2]), (1, [8, 0]), (2, [1, -1]), (3, [6, 0]), (4, [1, -0.964028]), (6, [0.999665, 0.119203])],
)
def test_one_step_under_each_activation(activation, want):
    assert_allclose(floats("RNN", [*STEP, activation], 2), [[want], [want]], atol=1e-6)


def test_the_activation_goes_through_the_machine():
    class Linear(Machine):
        def activate(self, values, activation, out):
            return values

    assert compute(single("RNN", [*STEP, 3], [result(F32)] * 2), Linear())[1].tolist() == [[8, -2]]


def test_float16_rounds_every_partial_sum_as_aosps_runtime_does():
    inputs = [tensor(F16, values) for values in (np.ones((1, 64)), np.ones((1, 64)), [[0]], [2048], [[0]])]
    assert floats("RNN", [*inputs, 0], 2)[1].tolist() == [[2048]]


@pytest.mark.parametrize("seed", range(12))
def test_a_sequence_is_its_steps_in_turn(seed):
    x, *weights, state, activation, major = inputs_of(random_case(ONE_WAY, seed))
    sequence, last = floats(ONE_WAY, [x, *weights, state, activation, major], 2)
    axis = 0 if major.array() else 1
    for frame, want in zip(x.array().swapaxes(0, axis), sequence.swapaxes(0, axis), strict=True):
        _, output = floats("RNN", [tensor(x.type.kind, frame), *weights, state, activation], 2)
        assert_allclose(output, want, atol=1e-5)
        state = tensor(x.type.kind, output)
    assert_allclose(last, state.array(), atol=1e-5)


@pytest.mark.parametrize("seed", range(12))
def test_the_backward_cell_reads_the_sequence_reversed(seed):
    x, *cell, activation, major = inputs_of(random_case(ONE_WAY, seed))
    axis, unlinked = 0 if major.array() else 1, [omitted(x.type.kind)] * 3
    [merged] = floats(BOTH_WAYS, [x, *cell, *cell, *unlinked, activation, axis == 0, True], 1)
    [forward] = floats(ONE_WAY, [x, *cell, activation, major], 1)
    [backward] = floats(ONE_WAY, [mapped(x, lambda v: np.flip(v, axis)), *cell, activation, major], 1)
    assert_allclose(merged, np.concatenate([forward, np.flip(backward, axis)], -1), atol=1e-6)


@pytest.mark.parametrize(
    ("backward_weights", "aux_weights", "forward", "backward"),
    [
        pytest.param([[1]], f32([[1, 1]], [[1, -1]]), [31, 103], [-17, -8], id="cross"),
        pytest.param([[1, 1]], [ABSENT, ABSENT], [1, 3], [100, 70], id="parallel"),
    ],
)
def test_an_auxiliary_input_of_another_width_is_read_whole(backward_weights, aux_weights, forward, backward):
    x, aux = f32([[[1], [2]]], [[[10, 20], [30, 40]]])
    cells = [*f32([[1]], [[1]], [0], [[0]]), *f32(backward_weights, [[1]], [0], [[0]])]
    outputs = floats(BOTH_WAYS, [x, *cells, aux, *aux_weights, 0, False, False], 4)
    assert [v.ravel().tolist() for v in outputs] == [forward, backward, forward[-1:], backward[:1]]


def test_svdf_replaces_the_last_slot_then_shifts_its_memory():
    inputs = f32([[1, 2]], [[1, 1], [2, 0]], [[1, 10, 100], [1, 1, 1]], [0.5], [[4, 5, 9, 6, 7, 9]])
    state, output = floats("SVDF", [*inputs, 2, 0], 2)
    assert_array_equal(state, [[5, 3, 0, 7, 2, 0]])
    assert_array_equal(output, [[354 + 15 + 0.5]])


CELL = [filled(4, 3), filled(4, 4), filled(4), filled(2, 4)]
VALID = {
    "RNN": [filled(2, 3), *CELL, 0],
    ONE_WAY: [filled(2, 5, 3), *CELL, 0, 0],
    BOTH_WAYS: [filled(2, 5, 3), *CELL, *CELL, ABSENT, ABSENT, ABSENT, 0, False, False],
    "SVDF": [filled(2, 3), filled(4, 3), filled(4, 5), filled(2), filled(2, 20), 2, 0],
}


@pytest.mark.parametrize(
    ("operation", "changes", "message"),
    [
        ("RNN", {0: filled(0, 3)}, '(input, "op0") is empty'),
        ("RNN", {1: filled(4, 2)}, '(weights, "op1") has shape [4, 2], but must have [4, 3]'),
        ("RNN", {3: ABSENT}, '(bias, "op3") is omitted, but is required'),
        ("RNN", {3: tensor(F16, [0] * 4)}, "is TENSOR_FLOAT16, but must be TENSOR_FLOAT32"),
        ("RNN", {4: filled(1, 4)}, '(hidden state, "op4") has shape [1, 4], but must have [2, 4]'),
        ("RNN", {5: 5}, '(activation, "op5") is 5, but must be 0 (NONE)'),
        (ONE_WAY, {6: 2}, '(time major, "op6") is 2, but must be 0 or 1'),
        (ONE_WAY, {6: 1}, "has shape [2, 4], but must have [5, 4]"),
        (BOTH_WAYS, {14: True}, "has 2 outputs, but this form gives 1, or 3 with its states"),
        (BOTH_WAYS, {10: filled(4, 3)}, "is omitted, but the forward auxiliary weights are given"),
        (BOTH_WAYS, {10: filled(4, 3), 11: filled(4, 3)}, "is omitted, but there are weights for it"),
        (BOTH_WAYS, {9: filled(2, 4, 3)}, '(auxiliary input, "op9") has shape [2, 4, 3]'),
        (BOTH_WAYS, {9: filled(2, 5, 6)}, '(backward weights, "op5") has shape [4, 3], but must have [4, 6]'),
        ("SVDF", {5: 0}, '(rank, "op5") is 0, but must be at least 1'),
        ("SVDF", {5: 3}, "is 3, which does not divide the 4 filters"),
        ("SVDF", {3: filled(4)}, '(bias, "op3") has shape [4], but must have [2]'),
        ("SVDF", {4: filled(2, 16)}, '(state, "op4") has shape [2, 16], but must have [2, 20]'),
    ],
)
def test_an_invalid_graph_is_refused(operation, changes, message):
    with pytest.raises(InvalidGraph, match=re.escape(message)):
        floats(operation, changed(VALID[operation], changes), 2)
