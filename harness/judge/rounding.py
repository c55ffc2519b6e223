"""A machine that errs as much as a correct device may, at each step where arithmetic rounds.

Kernels share those steps, so the conditioning of a softmax or a normalisation needs no rule of its own.
"""

import dataclasses
import math
from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from harness.ir import Array, DataType, Tensor, TensorType
from harness.ir.attributes import Activation, Sampling, Window
from harness.ir.ops.spreading import Cumsum
from harness.ir.signature import BF16, F16, F32, Signature
from harness.ir.traits import Arithmetic, Feature
from harness.judge.precision import multiplies_quantized_weights
from harness.reference.machine import Machine, OutputStage, Step
from harness.reference.ops import Kernel

# In units of rounding, each of which is half a unit in the last place.
_FUNCTION_UNITS = {F32: 68, F16: 8, BF16: 8}  # WebNN allows a float32 function up to 34 ULPs
_ARITHMETIC_UNITS = 2
_NEAR_ZERO_UNITS = 4  # of 1, since a function such as TANH is often a difference of values near 1

_FLOAT32_UNIT = 2.0**-24
_LEAST_NORMAL = {F32: 2.0**-126, F16: 2.0**-14, BF16: 2.0**-126}
_STEPS_IN_8_BITS = 127  # on each side of 0


class Lean(Enum):
    """Which way a trial's errors go. Equal values round alike, so errors need not cancel."""

    NOWHERE = auto()
    TOGETHER = auto()
    OUTWARD = auto()
    BY_TENSOR = auto()
    BY_ELEMENT = auto()
    PART_WAY = auto()  # for a function that turns round within its argument's error


@dataclasses.dataclass(frozen=True)
class Trial:
    lean: Lean
    sign: int = 1
    seed: int = 0
    flushes: bool = False  # subnormal numbers are 0


class RoundingMachine(Machine):
    """For a graph whose floats are all float32. It errs as if they were of the type `narrowest`."""

    def __init__(self, narrowest: DataType, trial: Trial) -> None:
        super().__init__()
        self._narrowest, self._trial = narrowest, trial
        self._unit, self._tiny = 2.0 ** -(narrowest.element.mantissa_bits + 1), _LEAST_NORMAL[narrowest]
        self._rng = np.random.default_rng(trial.seed)

    def run(self, kernel: Kernel, op: Signature, step: Step) -> Sequence[Tensor]:
        self._traits, self._length = op.traits, 0
        self._is_smooth = (
            op.traits.arithmetic is Arithmetic.FUNCTION and Feature.EXACT not in op.traits.features
        )
        self._requantized = (
            step.inputs[0] if multiplies_quantized_weights(step.graph, step.operation) else None
        )
        if isinstance(op, Cumsum) and op.input.kind.is_float:
            return [self._running_sums(kernel, op, step)]
        return super().run(kernel, op, step)

    def directions(self, values: Array) -> Array:
        """From -1 to 1: how much of its greatest error each element gets in this trial."""
        shares: ArrayLike
        match self._trial.lean:
            case Lean.NOWHERE:
                shares = 0
            case Lean.TOGETHER:
                shares = 1
            case Lean.OUTWARD:
                shares = np.where(values < 0, -1, 1)
            case Lean.BY_TENSOR:
                shares = self._rng.choice((-1, 1))
            case Lean.BY_ELEMENT:
                shares = np.where(self._rng.random(values.shape) < 0.5, -1, 1)
            case Lean.PART_WAY:
                shares = self._rng.uniform(-1, 1, values.shape)
        return np.asarray(np.asarray(shares) * self._trial.sign)

    # Single values

    def load(self, x: Tensor) -> Array:
        values = super().load(x)
        if not x.kind.is_float:
            return values
        is_held = values.astype(self._narrowest.dtype).astype(np.float64) == values
        units: Array | int = np.where(is_held, 0, 1)
        if self._is_smooth or (self._traits.accumulates and self._traits.arithmetic is Arithmetic.OTHER):
            # Reducing or scaling an argument rounds it, which is why the SIN of a large one is vague.
            units = _ARITHMETIC_UNITS
        values = self._rounded(values, self._unit * np.maximum(np.abs(values), self._tiny) * units)
        if x is self._requantized:
            step = np.abs(values[np.isfinite(values)]).max(initial=0) / _STEPS_IN_8_BITS
            values = values + step * self.directions(values)
        return values

    def real(self, x: Tensor) -> Array:
        values = super().real(x)
        is_function = self._traits.arithmetic is Arithmetic.FUNCTION
        if not (is_function and x.kind.is_quantized) or math.frexp(x.scale)[0] == 0.5:
            return values
        # A function may be computed on floats, and dequantising rounds unless the scale is a power of 2.
        size = np.abs(values) + abs(x.zero_point) * x.scale
        return self._rounded(values, _ARITHMETIC_UNITS * _FLOAT32_UNIT * size)

    def store(self, values: ArrayLike, out: TensorType, activation: Activation = Activation.NONE) -> Tensor:
        traits = self._traits
        is_exact = (
            traits.is_exact or traits.arithmetic is Arithmetic.CLAMP or Feature.EXACT in traits.features
        )
        if out.kind.is_float and not is_exact:
            values = np.asarray(values, np.float64)
            units = np.abs(values) * (
                _FUNCTION_UNITS[self._narrowest] if self._is_smooth else _ARITHMETIC_UNITS
            )
            if Feature.TABULATED in traits.features:
                units = units + _NEAR_ZERO_UNITS
            values = self._rounded(values, self._unit * units)
        return super().store(values, out, activation)

    def _rounded(self, values: Array, error: Array) -> Array:
        """Rounding changes neither a sign, nor a 0, nor an infinity."""
        moved = values + error * self.directions(values)
        moved = np.where(np.sign(moved) == np.sign(values), moved, 0)
        return self._flushed(np.where(np.isfinite(values), moved, values))

    def _flushed(self, values: Array) -> Array:
        return np.where(np.abs(values) < self._tiny, 0, values) if self._trial.flushes else values

    def sample_positions(self, extent: int, size: int, sampling: Sampling, nearest: bool) -> Array:
        positions = super().sample_positions(extent, size, sampling, nearest)
        if nearest:
            return positions
        # A position is found in float32, and only its fraction becomes a narrow weight.
        error = 2 * _ARITHMETIC_UNITS * _FLOAT32_UNIT * np.abs(positions) + self._unit
        return np.asarray(positions + error * self.directions(positions))

    # Sums

    def sum(self, values: Array, axes: int | tuple[int, ...], keepdims: bool = False) -> Array:
        return self._summed(lambda x: x.sum(axes, keepdims=keepdims), values)

    def running_sum(self, values: Array, axis: int) -> Array:
        return self.sum(values, axis)

    def window_sum(self, image: Array, window: Window) -> Array:
        return self._summed(lambda x: Machine().window_sum(x, window), image)

    def weighted_sum(self, patches: Array, weights: Array) -> Array:
        return self._summed(super().weighted_sum, patches, weights)

    def matmul(self, a: Array, b: Array) -> Array:
        return self._summed(super().matmul, a, b)

    def output_stage(
        self, bias: Tensor, scale: ArrayLike, out: TensorType, activation: Activation
    ) -> OutputStage:
        stage = super().output_stage(bias, scale, out, activation)
        if not bias.kind.is_float:
            return stage
        size = np.nan_to_num(np.abs(super().load(bias)), posinf=0)

        def after_bias(total: Array) -> Array:
            """A sum may start from the bias, and then each addition is rounded at that size."""
            units = min(self._length + 1, 2 * math.sqrt(self._length) + 1)
            return stage(total + self._unit * units * size * self.directions(total))

        return after_bias

    def _running_sums(self, kernel: Kernel, op: Any, step: Step) -> Tensor:
        def add_up(terms: Array) -> Array:
            changed = dataclasses.replace(op, input=Tensor(op.input.type, terms), output=wide)
            return Machine().run(kernel, changed, step)[0].values

        wide = TensorType(DataType.TENSOR_FLOAT64, op.output.shape)
        return self.store(self._summed(add_up, self.load(op.input)), op.output)

    def _summed(self, add_up: Callable[..., Array], *factors: Array) -> Array:
        """`add_up` sums products of the factors' elements. Integers lose nothing."""
        if all(x.dtype.kind != "f" for x in factors):
            return np.asarray(add_up(*factors))
        factors = tuple(self._flushed(x.astype(np.float64)) for x in factors)
        total, size, squares, length = (
            np.asarray(add_up(*map(change, factors)))
            for change in (np.asarray, np.abs, np.square, lambda x: np.abs(np.sign(x)))
        )
        self._length = int(np.nan_to_num(length).max(initial=0))
        error = self._unit * sum_error(total, size, np.sqrt(squares), length)
        # Products and partial sums underflow too: when subnormal if those are flushed, and else far below.
        lost = length * (self._tiny if self._trial.flushes else self._tiny * self._unit)
        error = error + np.minimum(size, np.maximum(lost * lost / size, length * self._tiny * self._unit))
        if self._trial.lean is not Lean.NOWHERE and self._trial.sign < 0:
            total = np.where(size < lost, 0, total)
        shift = np.where(np.isfinite(error), error, 0) * self.directions(total)
        # A sum of like signs can stall, but never comes back to 0.
        shift = np.where(shift * total < 0, shift * size / (size + np.abs(shift)), shift)
        return np.asarray(total + np.where(np.isfinite(shift), shift, 0))


def sum_error(total: Array, size: Array, norm: Array, length: Array) -> Array:
    """In units of rounding. `size` is the sum of the terms' magnitudes, and `norm` their Euclidean norm.

    The worst case is TOSA's `length * size`, which in float16 hides a whole term of 50. Partial sums are
    only that large if the terms share a sign. Otherwise they go with `norm`, and their errors partly cancel.
    """
    net = np.abs(total)
    scattered = np.sqrt(length) * (3 * norm + net)
    alike = length / 2 * net * net / size
    return np.asarray(np.minimum(length * size, size + scattered + alike))
