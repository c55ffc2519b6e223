"""erf and erfc, which NumPy lacks. Each is a Taylor series from the nearest point of a table."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from harness.ir import Array

_STEP = 2.0**-8
_END = 28  # where erfc is 0 in float64


def erf(x: Array) -> Array:
    nearest, rise = _nearest(x)
    return np.asarray(np.copysign(_table(math.erf)[nearest] + rise, x))


def erfc(x: Array) -> Array:
    nearest, rise = _nearest(x)
    return np.asarray(_table(math.erfc)[nearest] - rise)


def _slope(x: float) -> float:
    return 2 / math.sqrt(math.pi) * math.exp(-x * x)


@cache
def _table(function: Callable[[float], float]) -> Array:
    return np.array([function(x) for x in np.arange(-_END, _END + _STEP, _STEP).tolist()])


def _nearest(x: Array) -> tuple[Array, Array]:
    """A place in the tables, and how far erf rises from there to `x`."""
    x = np.clip(x, -_END, _END)
    a = np.rint(np.nan_to_num(x) / _STEP) * _STEP
    d, square, nearest = x - a, a * a, ((a + _END) / _STEP).astype(np.intp)
    series = d * (1 - d * (a - d * ((2 * square - 1) / 3 - d * a * (2 * square - 3) / 6)))
    return nearest, _table(_slope)[nearest] * series
