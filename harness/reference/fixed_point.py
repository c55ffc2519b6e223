"""Requantisation: multiplying an integer accumulator by a real number, in each legitimate way."""

from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from harness.ir import Array

_INT32_LIMIT = 1 << 31
# Far outside every output type, yet exact in both float64 and int64.
_HUGE = float(1 << 52)


class Rounding(StrEnum):
    DOUBLE = "double"  # gemmlowp and AOSP's runtime: round the 31-bit product, then round the shift
    SINGLE = "single"  # the same 31-bit multiplier, with one rounding at the end
    IDEAL = "ideal"  # the real multiplier, with one rounding at the end


def round_half_away(x: ArrayLike) -> Array:
    """Rounds to int64 as C's `round` does. NaN gives 0, and infinities give a huge value."""
    real = np.asarray(x, np.float64)
    if not np.abs(real).max(initial=0.0) <= _HUGE:
        real = np.where(np.isnan(real), 0.0, real.clip(-_HUGE, _HUGE))
    return np.asarray(np.trunc(2 * real) - np.trunc(real), np.int64)


def divide_rounded(numerator: Array, denominator: ArrayLike) -> Array:
    """An integer quotient with halves away from zero. The denominator is positive."""
    divisor = np.asarray(denominator, np.int64)
    return np.asarray(np.sign(numerator) * ((np.abs(numerator) + divisor // 2) // divisor))


def split_multiplier(multiplier: ArrayLike) -> tuple[Array, Array]:
    """(mantissa, shift) such that the multiplier is about mantissa * 2 ** (shift - 31)."""
    fraction, exponent = np.frexp(np.asarray(multiplier, np.float64))
    mantissa = np.floor(fraction * _INT32_LIMIT + 0.5).astype(np.int64)
    carry = mantissa >> 31  # where the fraction was rounded up to 1
    return np.asarray(mantissa >> carry), np.asarray(exponent + carry)


def high_multiply(a: Array, b: ArrayLike) -> Array:
    """The product of two Q0.31 numbers, with halves rounded up."""
    return np.asarray((a * np.asarray(b, np.int64) + (1 << 30)) >> 31)


def shift_right_rounded(x: Array, bits: ArrayLike) -> Array:
    """Divides by 2 ** bits, with halves away from zero."""
    count = np.asarray(bits, np.int64)
    half = ((1 << count) - (x < 0)) >> 1  # just under a half for a negative, so that its ties go down
    return np.asarray((x + half) >> count)


def multiply(accumulator: Array, multiplier: ArrayLike, rounding: Rounding) -> Array:
    """`accumulator * multiplier` as int64. The multiplier is positive, and may be one per channel."""
    accumulator, real = np.asarray(accumulator, np.int64), np.asarray(multiplier, np.float64)
    if rounding is Rounding.IDEAL:
        return round_half_away(accumulator * real)
    fixed = _fixed(real) if real.ndim else _fixed_scalar(float(real))
    if rounding is Rounding.DOUBLE:
        result = shift_right_rounded(high_multiply(accumulator, fixed.raised), fixed.right)
    else:
        result = (((accumulator * fixed.mantissa) >> fixed.all_but_one) + 1) >> 1
    # Hardware would overflow 32 bits here, and the product would overflow our 64: use the real value.
    beyond = np.abs(accumulator) > fixed.reach
    if np.count_nonzero(beyond):
        result = np.where(beyond, round_half_away(accumulator * real), result)
    return np.asarray(result)


class _Fixed(NamedTuple):
    """A multiplier as hardware holds it."""

    mantissa: Array
    raised: Array  # the mantissa, shifted left where the multiplier is above 1
    right: Array  # the shift that follows the 31-bit product, where it is below 1
    all_but_one: Array  # the shift of the whole product that leaves one bit to round by
    reach: Array  # the largest accumulator that it can take


def _fixed(multiplier: ArrayLike) -> _Fixed:
    mantissa, shift = split_multiplier(multiplier)
    left, right = _within(shift, 31), _within(-shift, 62)
    reach = np.where(shift > 30, -1, _INT32_LIMIT >> left)
    return _Fixed(mantissa, mantissa << left, right, _within(30 - shift, 63), reach)


_fixed_scalar = lru_cache(1024)(_fixed)


def _within(bits: Array, most: int) -> Array:
    return np.asarray(np.minimum(np.maximum(bits, 0), most))
