from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.ir.signature import I32, U8
from harness.reference import Machine, Rounding
from harness.reference.fixed_point import multiply, round_half_away
from tests.support.graphs import compute, constant, result, single, tensor


@pytest.mark.parametrize(
    ("accumulator", "multiplier", "double", "single", "ideal"),
    [
        (5, 0.25, 2, 1, 1),  # 1.25: double rounding makes 2.5 into 3, then 1.5 into 2
        (-6, 0.25, -2, -1, -2),  # -1.5: single rounding takes ties up
        (-3, 0.5, -1, -1, -2),  # so does gemmlowp's first rounding
        (7, 3.0, 21, 21, 21),
        (100, 1e-30, 0, 0, 0),
    ],
)
def test_where_the_roundings_differ(accumulator, multiplier, double, single, ideal):
    assert [int(multiply(np.array(accumulator), multiplier, r)) for r in Rounding] == [double, single, ideal]


@given(st.integers(-(2**40), 2**40), st.floats(2.0**-45, 2.0**8), st.sampled_from(Rounding))
def test_every_rounding_is_within_a_step_at_any_size(accumulator, multiplier, rounding):
    exact = accumulator * Fraction(multiplier)
    allowed = Fraction(3, 4) if rounding is Rounding.DOUBLE else Fraction(1, 2)
    assert (
        abs(int(multiply(np.array(accumulator), multiplier, rounding)) - exact)
        <= allowed + abs(exact) / 2**30
    )


def test_halves_go_away_from_zero():
    assert round_half_away([0.5, -0.5, 2.5, 0.49999999999999994, np.nan]).tolist() == [1, -1, 3, 0, 0]


@pytest.mark.parametrize("largest", [2**8, 2**15, 2**28])
def test_integer_products_are_exact_beyond_any_float(largest):
    a = np.full((1, 65), largest - 1)
    assert Machine().matmul(a, a.T).item() == 65 * (largest - 1) ** 2


def test_an_accumulator_past_32_bits_is_still_right():
    depth = 70_000
    x, weights = tensor(U8, np.full((1, depth), 255), 1), constant(U8, np.full((1, depth), 255), 1)
    case = single("FULLY_CONNECTED", [x, weights, constant(I32, [0], 1), 0], result(U8, (), 2.0**25))
    assert compute(case)[0].tolist() == [[round(depth * 255 * 255 / 2**25)]]
