"""Requantisation: multiplying an integer accumulator by a real number, in each legitimate way."""

from enum import StrEnum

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
    real = np.clip(np.asarray(x, np.float64), -_HUGE, _HUGE)
    real = np.where(np.isnan(real), 0.0, real)
    whole = np.trunc(real)
    return np.asarray(whole + np.trunc(2 * (real - whole)), np.int64)


def divide_rounded(numerator: Array, denominator: ArrayLike) -> Array:
    """An integer quotient with halves away from zero. The denominator is positive."""
    divisor = np.asarray(denominator, np.int64)
    return np.asarray(np.sign(numerator) * ((np.abs(numerator) + divisor // 2) // divisor))


def split_multiplier(multiplier: ArrayLike) -> tuple[Array, Array]:
    """(mantissa, shift) such that the multiplier is about mantissa * 2 ** (shift - 31)."""
    fraction, exponent = np.frexp(np.asarray(multiplier, np.float64))
    mantissa = np.floor(fraction * _INT32_LIMIT + 0.5).astype(np.int64)
    carried = mantissa == _INT32_LIMIT
    return np.where(carried, mantissa >> 1, mantissa), exponent.astype(np.int64) + carried


def high_multiply(a: Array, b: ArrayLike) -> Array:
    """The product of two Q0.31 numbers, with halves rounded up."""
    return np.asarray((a * np.asarray(b, np.int64) + (1 << 30)) >> 31)


def shift_right_rounded(x: Array, bits: ArrayLike) -> Array:
    """Divides by 2 ** bits, with halves away from zero."""
    count = np.asarray(bits, np.int64)
    half = (1 << count) >> 1
    return np.asarray((x + half - ((x < 0) & (count > 0))) >> count)


def multiply(accumulator: Array, multiplier: ArrayLike, rounding: Rounding) -> Array:
    """`accumulator * multiplier` as int64. The multiplier is positive, and may be one per channel."""
    accumulator = np.asarray(accumulator, np.int64)
    if rounding is Rounding.IDEAL:
        return round_half_away(accumulator * np.asarray(multiplier, np.float64))
    mantissa, shift = split_multiplier(multiplier)
    left, right = np.clip(shift, 0, 31), np.clip(-shift, 0, 62)
    if rounding is Rounding.DOUBLE:
        result = shift_right_rounded(high_multiply(accumulator << left, mantissa), right)
    else:
        result = (((accumulator * mantissa) >> np.clip(30 - shift, 0, 63)) + 1) >> 1
    # Hardware would overflow 32 bits here, and the product would overflow our 64: use the real value.
    beyond = (np.abs(accumulator) > _INT32_LIMIT >> left) | (shift > 30)
    if beyond.any():
        result = np.where(beyond, multiply(accumulator, multiplier, Rounding.IDEAL), result)
    return np.asarray(result)
