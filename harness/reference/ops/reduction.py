"""Operations that collapse axes."""

import math
from collections.abc import Callable

import numpy as np

from harness.ir import Array, Tensor
from harness.ir.ops.reduction import (
    ArgExtremum,
    ArgMax,
    ArgMin,
    Mean,
    ReduceAll,
    ReduceAny,
    ReduceMax,
    ReduceMin,
    ReduceProd,
    ReduceSum,
    Reduction,
)
from harness.ir.signature import FLOAT
from harness.reference.machine import Machine
from harness.reference.ops import kernel

Axes = tuple[int, ...]

# A float16 sum of ones stops growing here.
_MOST_ROUNDED_TERMS = 2048

_SELECTIONS: dict[type[Reduction], np.ufunc] = {
    ReduceMax: np.maximum,
    ReduceMin: np.minimum,
    ReduceAll: np.logical_and,
    ReduceAny: np.logical_or,
}


@kernel(Mean)
def mean(op: Mean, m: Machine) -> Tensor:
    x, axes = m.centered(op.input), op.reduced_axes
    sums, count = m.sum(x, axes), _count(x, axes)
    if op.input.type.is_quantized_like(op.output):
        return _store(m.divide(sums, count) + op.output.zero_point, op, m)
    return _store(m.from_real(sums * op.input.scale / count, op.output), op, m)


@kernel(ReduceSum)
def reduce_sum(op: ReduceSum, m: Machine) -> Tensor:
    axes = op.reduced_axes
    if op.input.kind.is_quantized:
        return _store(m.from_real(m.sum(m.centered(op.input), axes) * op.input.scale, op.output), op, m)
    sums = stepwise(lambda x: total(x, axes, m), m.numbers(op.input), axes, op.input)
    return _store(m.from_real(sums, op.output), op, m)


@kernel(ReduceProd)
def reduce_prod(op: ReduceProd, m: Machine) -> Tensor:
    axes = op.reduced_axes

    def product(x: Array) -> Array:
        factors = _terms(x, axes)
        # A zero wins over an infinity, so that an overflow before it does not give NaN.
        return np.where((factors == 0).any(0), 0, factors.cumprod(0)[-1] if len(factors) else 1)

    return _store(m.from_real(stepwise(product, m.numbers(op.input), axes, op.input), op.output), op, m)


@kernel(*_SELECTIONS)
def reduce_by_selection(op: Reduction, m: Machine) -> Tensor:
    return _store(_SELECTIONS[type(op)].reduce(m.load(op.input), op.reduced_axes), op, m)


@kernel(ArgMax, ArgMin)
def arg_extremum(op: ArgExtremum, m: Machine) -> Tensor:
    """Of equal elements, the first wins."""
    x = m.load(op.input)
    return _store(x.argmax(op.axis) if isinstance(op, ArgMax) else x.argmin(op.axis), op, m)


def stepwise(formula: Callable[[Array], Array], values: Array, axes: Axes, source: Tensor) -> Array:
    """Applies a formula that accumulates along `axes`, to the loaded values of `source`.

    The runtime rounds every step to the tensor's own precision, which can move a result by more than the
    tolerance. So does this, except where that is plainly wrong: if a step overflows, or a sum can stall.
    """
    if source.kind not in FLOAT or not 0 < _count(values, axes) <= _MOST_ROUNDED_TERMS:
        return formula(values)
    rounded = formula(values.astype(source.kind.dtype)).astype(np.float64)
    finite = np.isfinite(rounded)
    return rounded if finite.all() else np.where(finite, rounded, formula(values))


def total(x: Array, axes: Axes, m: Machine) -> Array:
    """A sum for the formulas of `stepwise`. The axes stay, with an extent of 1."""
    if x.dtype in (np.float64, np.int64):
        return m.sum(x, axes, keepdims=True)
    sums = m.running_sum(_terms(x, axes), 0)
    # Dividing by an infinity would hide the overflow.
    return np.where(np.isinf(sums), x.dtype.type("nan"), sums)


def _terms(x: Array, axes: Axes) -> Array:
    """Lines up the elements of `axes` on a new first axis, in row-major order. An extent of 1 stays."""
    kept = [1 if axis in axes else extent for axis, extent in enumerate(x.shape)]
    return np.moveaxis(x, axes, range(len(axes))).reshape(_count(x, axes), *kept)


def _count(x: Array, axes: Axes) -> int:
    return math.prod(x.shape[axis] for axis in axes)


def _store(values: Array, op: Reduction | ArgExtremum, m: Machine) -> Tensor:
    return m.store(np.reshape(values, op.output.shape), op.output)
