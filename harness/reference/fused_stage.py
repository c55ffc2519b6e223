"""A quantised output stage as one product and one sum in float64, with the integers' results.

With its 31-bit multiplier, `fixed_point.multiply` gives floor(accumulator * multiplier + 1/2 + nudge).
Rounding once has no nudge. Rounding twice nudges away from 0 by half of the first rounding's step.

Every term there is a whole number of 2 ** (shift - 31), so a float64 holds it below 2 ** (shift + 22). The
terms of an 8-bit result that does not saturate are within 512 steps of the bias. Larger ones may be rounded,
but never back into the output's range. A channel for which that is too tight takes the plain way.
"""

from functools import lru_cache

import numpy as np

from harness.ir import Array, TensorType
from harness.ir.attributes import Activation
from harness.reference.fixed_point import Rounding, split_multiplier
from harness.reference.machine import Machine

# So many results at a time stay in the cache from the first step to the last.
_CHUNK = 1 << 16
# NumPy copies a repeated row into its buffer if that holds several, which for long rows only costs time.
_BUFFER = 1024


class FusedStage:
    """An `OutputStage` for double or single rounding, whose sums are whole floats up to `largest`."""

    def __init__(
        self, m: Machine, bias: Array, scale: Array, out: TensorType, activation: Activation, largest: int
    ) -> None:
        self._m, self._bias, self._scale, self._out, self._activation = m, bias, scale, out, activation
        self._low, self._high = _output_range(out.with_shape(()), activation)
        mantissa, shift = split_multiplier(scale / out.scale)
        power = np.ldexp(1.0, shift)
        multiplier = mantissa * power * 2.0**-31
        nudge = np.where(shift < 0, power, 0.0) * (0.5 if m.rounding is Rounding.DOUBLE else 0.0)
        bias_steps = bias * multiplier
        # Counted from the least output nothing is negative, so narrowing takes the floor.
        terms = [multiplier, bias_steps + (nudge + (out.zero_point - self._low + 0.5))]
        if self._low < out.zero_point:  # or else the activation leaves nothing of a negative accumulator
            terms += [-bias, 2 * nudge]
        self._terms = np.empty((len(terms), 1, len(bias)))
        for place, term in enumerate(terms):
            self._terms[place] = term
        reach = np.abs(bias_steps) + 512
        # Above a multiplier of 2 ** 29, it is the half that has the finest step.
        [self._unproven] = (reach > np.minimum(power * 2.0**22, 2.0**51)).nonzero()
        self._fits_int16 = (largest * multiplier + reach).max() < 1 << 15

    def __call__(self, total: Array) -> Array:
        # NumPy is far quicker along a whole row of pixels than along one pixel's channels.
        pixels = total.shape[-2] if total.ndim > 2 else 1
        if self._terms.shape[1] != pixels:
            self._terms = self._terms[:, :1].repeat(pixels, 1)
        stored = self._stored(total.reshape(-1, self._terms[0].size)).reshape(total.shape)
        if self._unproven.size:
            stored[..., self._unproven] = self._plainly(total[..., self._unproven])
        return stored

    def _stored(self, rows: Array) -> Array:
        stored, terms = np.empty(rows.shape, np.uint8), list(self._terms.reshape(len(self._terms), -1))
        count = _CHUNK // rows.shape[1] or 1
        previous = np.setbufsize(_BUFFER)
        try:
            for top in range(0, len(rows), count):
                stored[top : top + count] = self._above_least(rows[top : top + count], *terms)
        finally:
            np.setbufsize(previous)
        if self._low:
            stored += self._low % 256
        return stored.view(self._out.kind.dtype)

    def _above_least(self, total: Array, multiplier: Array, offset: Array, *for_negatives: Array) -> Array:
        steps = total.astype(np.float64)
        if for_negatives:
            zero, two_nudges = for_negatives
            offset = offset - (steps < zero) * two_nudges
        steps *= multiplier
        steps += offset
        if not self._fits_int16:
            steps.clip(0.0, 255.0, steps)
        whole = steps.astype(np.int16)
        return whole.clip(np.int16(0), np.int16(self._high - self._low), whole)

    def _plainly(self, total: Array) -> Array:
        accumulator = total.astype(np.int64) + self._bias[self._unproven]
        scale = self._scale[self._unproven] if self._scale.ndim else self._scale
        result = self._m.from_accumulator(accumulator, scale, self._out)
        return self._m.store(result, self._out, self._activation).values


@lru_cache(256)
def _output_range(out: TensorType, activation: Activation) -> tuple[int, int]:
    low, high = Machine().store(out.kind.bounds, out, activation).values.tolist()
    return low, high
