"""The rule for 16-bit results, and the drift that a spec's case gets where one operation needs it."""

import numpy as np
import pytest

from harness.ir.signature import F32, I8, I16, I32, U16
from harness.judge import compare
from harness.judge.drift import with_drift
from harness.reference.answers import with_reference_outputs
from tests.support.graphs import constant, general, result, single, tensor

STORED = np.arange(-2000, 2000).reshape(1, 40, 100, 1) * 5
X, OUT = tensor(I16, STORED, 2**-13), result(I16, (), 2**-13)


def answered(operation, inputs, output=OUT):
    return with_reference_outputs(general(single(operation, inputs, output)))


def passes(case, errors, profile="cts"):
    expected = case.outputs[0].array()
    return compare(case, [(expected + errors).astype(expected.dtype)], profile).passed


def one_off(case, steps):
    errors = np.zeros(case.outputs[0].type.shape, int)
    errors.flat[errors.size // 2] = steps
    return errors


@pytest.mark.parametrize(
    ("operation", "inputs", "steps"),
    [
        ("TRANSPOSE", [X, constant(I32, [0, 2, 1, 3])], 1),
        ("ADD", [X, X, 0], 3),
        ("MEAN", [X, constant(I32, [3]), 1], 3),
        ("DIV", [X, tensor(I16, [3], 1), 0], 32),
        ("RESIZE_BILINEAR", [X, 30, 30], 512),
    ],
)
def test_the_steps_follow_the_traits(operation, inputs, steps):
    case = answered(operation, inputs)
    assert (passes(case, one_off(case, steps)), passes(case, one_off(case, steps + 1))) == (True, False)


def test_nnapis_16_bit_outputs_keep_one_step():
    case = with_reference_outputs(single("CAST", [tensor(U16, [9], 1)], result(U16, (), 1)))
    assert (passes(case, 1), passes(case, 2)) == (True, False)


def test_strict_wants_moved_data_exact_and_sums_unbiased():
    moved, added = answered("RESHAPE", [X, constant(I32, [-1])]), answered("ADD", [X, X, 0])
    assert not passes(moved, one_off(moved, 1), "strict")
    assert (passes(added, 2), passes(added, 1, "strict"), passes(added, 2, "strict")) == (True, True, False)


def test_a_table_is_excused_where_the_function_bends_and_a_shift_is_not():
    stored = np.arange(100, 32000, 7)
    case = answered("RSQRT", [tensor(I16, stored, 2**-13)], result(I16, (), 3e-4))
    knots = np.arange(0, 32769, 128)
    table = np.minimum(np.maximum(knots, 1e-9) ** -0.5 * 2**6.5 / 3e-4, 32767)
    errors = np.rint(np.interp(stored, knots, table)) - case.outputs[0].array()
    assert np.abs(errors).max() > 500
    assert passes(case, errors) and passes(case, errors, "strict") and not passes(case, errors, "exact")
    assert not passes(case, 100)


def test_a_straight_stretch_of_a_function_has_next_to_no_drift():
    assert with_drift(answered("TANH", [tensor(I16, STORED, 1e-6)])).drift[0].largest <= 2


def test_a_specs_dynamic_range_case_needs_no_drift_of_its_own():
    rng = np.random.RandomState(0)
    x, weights = rng.uniform(-1, 1, (8, 64)), rng.randint(-127, 128, (16, 64))
    inputs = [tensor(F32, x), constant(I8, weights, 0.01), constant(F32, np.zeros(16)), 0]
    case = answered("FULLY_CONNECTED", inputs, result(F32))
    fine, coarse = ((np.rint(x * levels) / levels - x) @ weights.T * 0.01 for levels in (127, 15))
    assert (passes(case, fine), passes(case, coarse), passes(case, fine, "exact")) == (True, False, False)
