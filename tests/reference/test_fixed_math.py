"""The fixed-point functions beside the exact ones."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from harness.reference.fixed_math import divide_by_root, logistic, tanh

EVERY_INT16 = np.arange(-(2**15), 2**15)


def test_logistic_is_near_the_exact_one_everywhere():
    assert_allclose(logistic(EVERY_INT16, 12), 2**15 / (1 + np.exp(-EVERY_INT16 / 2**12)), rtol=0, atol=8)


@pytest.mark.parametrize("bits", range(9, 16))
def test_tanh_is_near_the_exact_one_everywhere(bits):
    assert_allclose(tanh(EVERY_INT16, bits), 2**15 * np.tanh(EVERY_INT16 / 2**bits), rtol=0, atol=16)


def test_the_root_is_accurate_at_every_magnitude():
    squares = np.geomspace(1, 2**30, 5000).astype(np.int64)
    x = np.full_like(squares, -(2**26))
    assert_allclose(divide_by_root(x, squares), x / np.sqrt(squares), rtol=1e-5, atol=1)


def test_a_square_below_one_divides_by_one():
    assert divide_by_root(np.array([7, -7]), np.array([0, -3])).tolist() == [7, -7]
