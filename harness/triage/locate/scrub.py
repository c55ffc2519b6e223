"""Replaces what is private in a case: its weights, its inputs and its names."""

import numpy as np
from msgspec.structs import replace

from harness.dsl.calibration import is_weighted
from harness.ir import Array, Case, DataType, Lifetime, Operand
from harness.judge.drift import with_drift
from harness.reference.answers import with_reference_outputs

NAME = "scrubbed"

_LONGEST_ATTRIBUTE = 12  # the paddings of six axes


def scrubbed(case: Case, seed: int, spread: float) -> Case:
    """Shapes, scales and attributes stay. `spread` scales the constants. Raises as the reference does."""
    rng = np.random.RandomState(seed)
    main = case.graphs[0]
    biases = {op.inputs[2] for op in main.operations if is_weighted(op)}

    def made_up(index: int, operand: Operand) -> Operand:
        named = replace(operand, name=f"tensor{index}")
        if operand.lifetime is Lifetime.OUTPUT or not operand.data:
            return replace(named, data=None)
        if not operand.type.kind.is_tensor or (_is_attribute(operand) and index not in biases):
            return named
        factor = spread if operand.lifetime.is_constant else 1.0
        return replace(named, data=_like(operand, factor, index in biases, rng).tobytes())

    operands = tuple(made_up(index, operand) for index, operand in enumerate(main.operands))
    first = Case(NAME, (replace(main, operands=operands),), relaxed=case.relaxed)
    others = [
        first.with_values({i: made_up(i, each.graphs[0].operands[i]).array() for i in main.inputs})
        for each in case.each_set()[1:]
    ]
    return with_drift(with_reference_outputs(first.followed_by(others)))


def _is_attribute(operand: Operand) -> bool:
    """Shapes, axes and paddings. A longer constant may be a table."""
    is_short = operand.type.size <= _LONGEST_ATTRIBUTE
    return operand.type.kind is DataType.TENSOR_INT32 and operand.lifetime.is_constant and is_short


def _like(operand: Operand, factor: float, is_bias: bool, rng: np.random.RandomState) -> Array:
    """Random values that share only the sign, and the first digit of the mean and of the deviation."""
    kind, zero = operand.type.kind, operand.type.zero_point
    real = np.nan_to_num(operand.array().astype(np.float64), posinf=0, neginf=0) - zero
    if kind is DataType.TENSOR_BOOL8:
        return np.asarray(rng.uniform(size=real.shape) < 0.5)
    if kind is DataType.TENSOR_INT32 and not is_bias:  # indices, which must stay in their range
        return np.asarray(rng.uniform(real.min(), real.max() + 1, real.shape) // 1, kind.dtype)
    mean, deviation = _roughly(real.mean()), _roughly(real.std() or real.mean() / 4)
    drawn = factor * (mean + abs(deviation) * rng.standard_normal(real.shape))
    if real.min() > 0:  # a root or a divisor may depend on it
        drawn = np.abs(drawn)
    elif real.min() == 0:  # as after a ReLU
        drawn = np.maximum(drawn, 0)
    if kind.is_float:
        return np.asarray(drawn, kind.dtype)
    low, high = kind.bounds
    # TFLite's symmetric weights never hold -128, and some kernels rely on that.
    if kind.dtype == np.int8 and operand.lifetime.is_constant and not zero:
        low += 1
    return np.asarray(np.clip(np.rint(drawn) + zero, low, high), kind.dtype)


def _roughly(value: float) -> float:
    return float(f"{value:.0e}")
