"""Logistic, tanh and inverse square root in fixed point, with the roundings of AOSP's runtime.

The runtime's approximations are several steps from the exact functions, and a 16-bit result has a
tolerance of one step. So these use the same series, starting values and word lengths.
"Qm.n" is an integer that has m bits before the binary point and n after it.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from harness.ir import Array
from harness.reference.fixed_point import high_multiply, shift_right_rounded

ALMOST_ONE = (1 << 15) - 1  # the greatest Q0.15 number, which stands in for 1


def multiply_16(a: Array, b: ArrayLike) -> Array:
    """The product of two 16-bit numbers, with halves rounded up. Their integer bits add up."""
    return high_multiply(a << 16, b)


def logistic(x: Array, fraction_bits: int) -> Array:
    """1 / (1 + e^-x) as Q0.15, of a 16-bit number."""
    upper = np.minimum(_two_over_one_plus(_decay(np.abs(x), fraction_bits)) << 1, ALMOST_ONE)
    return np.asarray(np.select([x > 0, x < 0], [upper, ALMOST_ONE - upper], _fixed(0.5)))


def tanh(x: Array, fraction_bits: int) -> Array:
    """2 / (1 + e^-2x) - 1 as Q0.15, of a 16-bit number."""
    upper = _two_over_one_plus(_decay(np.abs(x), fraction_bits - 1)) - _fixed(1, 13)
    return np.asarray(np.sign(x) * np.minimum(upper << 2, ALMOST_ONE))


def divide_by_root(x: Array, square: Array) -> Array:
    """x / sqrt(square) as an integer. A square below 2 counts as 1."""
    # square = 2 * reduced * 4^exponent, where reduced is a Q3.28 number from 1/4 to 1.
    exponent = np.frexp(np.maximum(square, 2))[1].astype(np.int64) // 2
    reduced = (np.maximum(square, 2) << 27) >> 2 * exponent
    root = high_multiply(_inverse_root(reduced), _fixed(math.sqrt(0.5), 31))
    # As a Q0.31 number, the Q3.28 root is already divided by 2^3.
    left, right = np.maximum(3 - exponent, 0), np.maximum(exponent - 3, 0)
    return np.where(square < 2, x, shift_right_rounded(high_multiply(x, root << left), right))


def _decay(x: Array, fraction_bits: int) -> Array:
    """e^-x as Q0.15, for x above 0: a series for the last quarter, then a factor for each bit above."""
    quarters, rest = np.divmod(np.maximum(x, 1) - 1, 1 << fraction_bits - 2)
    result = _decay_within_quarter((rest + 1) << 15 - fraction_bits)
    for bit in range(17 - fraction_bits):
        factor = _fixed(math.exp(-(1 << bit) / 4))
        result = np.where(quarters >> bit & 1, multiply_16(result, factor), result)
    return result


def _decay_within_quarter(x: Array) -> Array:
    """e^-x = e^(-1/8) * (1 + d + d^2/2 + d^3/6 + d^4/24), where d = 1/8 - x. All are Q0.15."""
    d = _fixed(1 / 8) - x
    square = multiply_16(d, d)
    tail = multiply_16(square, d) + shift_right_rounded(multiply_16(square, square), 2)
    series = d + shift_right_rounded(square + multiply_16(tail, _fixed(1 / 3)), 1)
    middle = _fixed(math.exp(-1 / 8))
    return np.asarray(np.minimum(middle + multiply_16(series, middle), ALMOST_ONE))


def _two_over_one_plus(x: Array) -> Array:
    """2 / (1 + x) as Q2.13, of a Q0.15 number: Newton's method from the best straight line."""
    divisor = (x + _fixed(1)) >> 1
    y = _fixed(48 / 17, 13) + multiply_16(divisor, _fixed(-32 / 17, 13))
    for _ in range(3):
        y = y + (multiply_16(y, _fixed(1, 13) - multiply_16(divisor, y)) << 2)
    return y


def _inverse_root(x: Array) -> Array:
    """1 / sqrt(x) in Q3.28, for x from 1/4 to 1: Newton's y = 3/2 y - x/2 y^3, from 1."""
    half = shift_right_rounded(x, 1)
    y = np.full_like(x, _fixed(1, 28))
    for _ in range(5):
        cube = high_multiply(high_multiply(y, y), y) << 6
        y = (high_multiply(y, _fixed(1.5, 28)) - high_multiply(half, cube)) << 3
    return y


def _fixed(value: float, fraction_bits: int = 15) -> int:
    return round(value * (1 << fraction_bits))
