"""How well a fault's outputs match a device's, and how unlikely that is to be chance."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from harness.ir import Array, TensorType

_MOST_MISSES = 0.1  # as a share of the wrong elements
_MOST_BITS = 99
_INFINITY_BITS = 10
_PROBES = 32
_GRAINS = tuple(2.0**-bits for bits in range(7))


class Closeness(IntEnum):
    """The best first."""

    EXACT = 0
    ROUNDED = 1  # every element is within a rounding error
    MOSTLY = 2


class Match(NamedTuple):
    closeness: Closeness
    bits: int  # unrelated damage of this size matches so well about once in 2 ** bits times
    wrong: int  # elements that differ from the sound reference's
    explained: int  # of those


@dataclass(frozen=True)
class Observed:
    """One of the device's outputs. `half` says that the case lets floats be computed in float16."""

    position: int
    type: TensorType
    values: Array  # flat float64
    half: bool
    allowed: Array | float = 0.0  # by the judge, for each element
    grain: float = 0.0  # the step between the floats that it could hold, if they are all round numbers
    most_bits: float = math.inf  # of one value, if it can only be a copy of one of a few

    def warily(self, choices: int = 0) -> "Observed":
        """For a search among many guesses, some of which only copy one of `choices` values."""
        finite = self.values[np.isfinite(self.values)]
        grain = next((step for step in _GRAINS if not (finite % step).any()), 0.0)
        return replace(self, grain=grain, most_bits=math.log2(choices) if choices else math.inf)

    def noise(self, loose: bool) -> Array | float:
        """How far each value may be from another and still count as the same."""
        return self._noises[1 if loose else 0]

    @cached_property
    def _noises(self) -> tuple[Array | float, Array | float]:
        return self._rounding(loose=False), np.maximum(self._rounding(loose=True), self.allowed)

    def _rounding(self, loose: bool) -> Array | float:
        kind = self.type.kind
        if not kind.is_float:
            return 1.0 if loose and kind.is_quantized else 0.0
        size = np.abs(np.nan_to_num(self.values, posinf=0, neginf=0))
        if not loose:
            return np.asarray(size * 2.0**-20)
        # A sum's error grows with its terms, even if they cancel. The greatest result estimates their size.
        if self.half:
            return np.asarray(5 * 2.0**-10 * (1 + size) + 2.0**-10 * size.max(initial=0))
        return 1e-5 + 2.0**-18 * float(size.max(initial=0))

    def differs(self, other: Array, loose: bool) -> Array:
        if other.size != self.values.size:
            return np.ones(self.values.size, bool)
        same = (self.values == other) | (np.isnan(self.values) & np.isnan(other))
        return np.asarray(~(same | (np.abs(self.values - other) <= self.noise(loose))))

    def surprise(self, sound: Array, wrong: Array, hit: Array, loose: bool) -> float:
        """The bits that it takes to say where the `hit` elements are, and what they hold."""
        if not hit.any():
            return 0
        # If the damage writes one value, a place that already held it cannot be wrong, so it is no evidence.
        unlike = self.values.size != sound.size or ~(
            np.abs(sound - np.median(self.values[hit])) <= self.noise(loose)
        )
        count, total = int(hit.sum()), int((hit | (unlike & ~wrong)).sum())  # a miss is no evidence either
        if self.type.kind.dtype.kind == "b":  # two values say nothing, but their arrangement does
            return choice_bits(total, count) + choice_bits(count, int(np.count_nonzero(self.values[hit])))
        return choice_bits(total, count) + self._value_bits(sound, np.flatnonzero(hit), loose)

    def _value_bits(self, sound: Array, places: Array, loose: bool) -> float:
        """Each value counts once. Zeros, limits and NaN, which any damage leaves, do not count."""
        values, first = np.unique(self.values[places], return_index=True)
        places, kind = places[first], self.type.kind
        error = np.abs(values - (sound[places] if sound.size == self.values.size else 0))
        noise = np.broadcast_to(self.noise(loose), self.values.shape)[places]
        step = np.maximum(np.spacing(np.abs(values).astype(kind.dtype)), self.grain) if kind.is_float else 1
        bits = np.clip(
            np.log2(2 * error / (2 * noise + step)), 0, min(8 * kind.dtype.itemsize, self.most_bits)
        )
        bits = np.where(np.isinf(values), _INFINITY_BITS, bits)
        common = (0, self.type.zero_point, *(kind.bounds if kind.is_quantized else ()))
        return float(np.nansum(bits[~np.isin(values, common)]))


def choice_bits(total: int, count: int) -> float:
    """The bits that it takes to say which `count` of `total` things are meant."""
    return (math.lgamma(total + 1) - math.lgamma(count + 1) - math.lgamma(total - count + 1)) / math.log(2)


def as_numbers(values: Array) -> Array:
    return (values.view(np.uint8) if values.dtype.kind == "b" else values).astype(np.float64).ravel()


class Matcher:
    """For many candidates. A few of the wrong elements rule out nearly all of them."""

    def __init__(self, observed: Sequence[Observed], sound: Sequence[Array]) -> None:
        self._observed, self._sound = observed, sound
        self.is_resized = any(sound[each.position].size != each.values.size for each in observed)
        self._probes: list[tuple[Observed, Array]] = []
        for loose in (True, False):
            if self._probes:
                break
            for each in observed:
                if (wrong := np.flatnonzero(each.differs(sound[each.position], loose))).size:
                    at = wrong[:: math.ceil(wrong.size / _PROBES)]
                    noise = np.broadcast_to(each.noise(loose=True), each.values.shape)[at]
                    self._probes.append((replace(each, values=each.values[at], allowed=noise), at))

    def match(self, faulty: Sequence[Array]) -> Match | None:
        if any(faulty[each.position].size != each.values.size for each in self._observed):
            return None
        misses = sum(
            np.count_nonzero(p.differs(faulty[p.position][at], loose=True)) for p, at in self._probes
        )
        if 2 * misses > sum(at.size for _, at in self._probes):
            return None
        return match(self._observed, self._sound, faulty)


def reproduction(subject: str, found: Match) -> str:
    """A sentence on how well something matches."""
    if found.closeness is Closeness.MOSTLY:
        return f"{subject} reproduces {found.explained:,} of the {found.wrong:,} differing elements"
    how = "exactly" if found.closeness is Closeness.EXACT else "to within rounding"
    which = "its one differing element" if found.wrong == 1 else f"all {found.wrong:,} differing elements"
    return f"{subject} reproduces the output {how}, {which if found.wrong else 'its shape'} included"


def match(observed: Sequence[Observed], sound: Sequence[Array], faulty: Sequence[Array]) -> Match | None:
    """None unless the faulty outputs account for nearly all that sets the device's apart from the sound."""
    if any(faulty[each.position].size != each.values.size for each in observed):
        return None
    exact = _match(observed, sound, faulty, loose=False)
    if exact and exact.closeness is Closeness.EXACT:
        return exact
    return _match(observed, sound, faulty, loose=True) or exact


def _match(
    observed: Sequence[Observed], sound: Sequence[Array], faulty: Sequence[Array], loose: bool
) -> Match | None:
    wrong = [each.differs(sound[each.position], loose) for each in observed]
    missed = [each.differs(faulty[each.position], loose) for each in observed]
    errors, misses = (sum(map(np.count_nonzero, masks)) for masks in (wrong, missed))
    resized = any(sound[each.position].size != each.values.size for each in observed)
    if not (errors or resized) or misses > _MOST_MISSES * errors:
        return None
    # A value just past the noise is also within the noise of a fault that hardly moves it.
    hits = [
        w & ~m & _nearer(each, sound[each.position], faulty[each.position])
        for each, w, m in zip(observed, wrong, missed, strict=True)
    ]
    explained = sum(map(np.count_nonzero, hits))
    if explained < errors / 2:
        return None
    bits = sum(
        each.surprise(sound[each.position], w, hit, loose)
        for each, w, hit in zip(observed, wrong, hits, strict=True)
    )
    closeness = Closeness.MOSTLY if misses else Closeness.ROUNDED if loose else Closeness.EXACT
    return Match(closeness, int(min(bits, _MOST_BITS)), errors, explained)


def _nearer(observed: Observed, sound: Array, faulty: Array) -> Array | bool:
    """Where the fault accounts for at least two thirds of the error."""
    if sound.size != faulty.size:
        return True
    return np.asarray(~(3 * np.abs(observed.values - faulty) > np.abs(observed.values - sound)))


def match_half_precision(observed: Sequence[Observed], sound: Sequence[Array]) -> Match | None:
    """Float16 arithmetic in an order of its own: float32 results that are all float16 numbers, and close."""
    count = 0
    for each in observed:
        want = sound[each.position]
        if not each.differs(want, loose=False).any():
            continue
        if each.type.kind.dtype != np.float32 or want.size != each.values.size:
            return None
        close = np.abs(each.values - want) <= 2.0**-7 * np.abs(want).max()
        if not (close.all() and (each.values.astype(np.float16) == each.values).all()):
            return None
        telling = (want.astype(np.float16) != want) & (each.values != np.round(each.values))
        count += int(telling.sum())
    # A float32 has 13 bits more than a float16.
    return Match(Closeness.MOSTLY, min(13 * count, _MOST_BITS), count, count) if count else None
