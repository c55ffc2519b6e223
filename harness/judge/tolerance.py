"""Tolerance profiles: how far an element may be from its expected value."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cache

import numpy as np

from harness.ir import Array, Case, DataType, Drift, TensorType
from harness.ir.subject import subject_operations, subject_type
from harness.judge import strict
from harness.judge.precision import has_16_bits, least_precision, steps_in_16_bits

_NO_DRIFT = Drift()


class Profile(StrEnum):
    CTS = "cts"
    STRICT = "strict"
    EXACT = "exact"


@dataclass(frozen=True)
class Tolerance:
    """An element may be `atol + rtol * |expected|` from its expected value, plus any drift or allowance."""

    atol: float = 0.0
    rtol: float = 0.0
    bitwise: bool = False
    bias: float | None = None  # the bound on a quantised output's mean error, in steps
    drift: Drift = _NO_DRIFT  # allowed on top
    endless: float = math.inf  # a result of this size stands for an expected infinity
    # What a bounded case's arithmetic can lose, for each element, flat. NaN allows any value, even a NaN.
    allowance: Array | None = field(default=None, compare=False)

    def around(self, expected: Array) -> Array:
        """How far each element may be from these values."""
        plain = self.atol + self.drift.largest + self.rtol * np.abs(expected)
        if self.allowance is None or self.allowance.size != expected.size:
            return np.asarray(plain)
        return np.asarray(
            plain + np.where(np.isnan(self.allowance), np.inf, self.allowance).reshape(expected.shape)
        )

    @property
    def largest_allowance(self) -> float:
        """Among the finite ones."""
        if self.allowance is None:
            return 0.0
        return float(self.allowance[np.isfinite(self.allowance)].max(initial=0))

    def at(self, place: int) -> "Tolerance":
        """For one element, by its place in the flat output."""
        return self if self.allowance is None else replace(self, allowance=self.allowance[place : place + 1])

    def __str__(self) -> str:
        drift = f", and {self.drift.largest:.3g} of drift" if self.drift.largest else ""
        if self.allowance is not None and (largest := self.largest_allowance):
            drift += f", and {'up to ' if self.allowance.size > 1 else ''}{largest:.3g} for its arithmetic"
        if self.rtol:
            return f"atol {self.atol:.3g}, rtol {self.rtol:.3g}{drift}"
        return f"±{self.atol:g}{drift}" if self.atol or drift else "exact"


@cache
def _float_tolerance(mantissa_bits: int) -> Tolerance:
    """CTS allows five units in the last place, and near 0 no less than 1e-5."""
    units = 5 * 2.0**-mantissa_bits
    return Tolerance(max(units, 1e-5), units)


@dataclass(frozen=True)
class Override:
    """A device's own tolerance for one operation. Without `types` it is for all of them."""

    operation: str
    reason: str
    types: tuple[str, ...] = ()
    atol: float | None = None
    rtol: float | None = None
    bias: float | None = None

    def covers(self, case: Case) -> bool:
        return self.operation in (case.operator, *subject_operations(case)) and (
            not self.types or subject_type(case) in self.types
        )

    def applied_to(self, tolerance: Tolerance) -> Tolerance:
        if self.atol is not None or self.rtol is not None:
            atol = tolerance.atol if self.atol is None else self.atol
            rtol = tolerance.rtol if self.rtol is None else self.rtol
            tolerance = replace(tolerance, atol=atol, rtol=rtol, bitwise=False)
        return tolerance if None in (self.bias, tolerance.bias) else replace(tolerance, bias=self.bias)

    def __str__(self) -> str:
        bounds = {"atol": self.atol, "rtol": self.rtol, "bias": self.bias}
        given = ", ".join(f"{name} {value:g}" for name, value in bounds.items() if value is not None)
        types = f" ({', '.join(self.types)})" if self.types else ""
        return f"{self.operation}{types}: {given}: {self.reason}"

    @classmethod
    def from_text(cls, text: str) -> "Override | None":
        """The reverse of `str`, which is how a run folder keeps one."""
        bound = r"(?:atol|rtol|bias) (?:inf|\d+(?:\.\d+)?(?:e[-+]\d+)?)"
        if not (match := re.fullmatch(rf"(\S+)(?: \((.*?)\))?: ({bound}(?:, {bound})*): (.*)", text, re.S)):
            return None
        bounds = {name: float(value) for name, value in map(str.split, match[3].split(", "))}
        return cls(match[1], match[4], tuple(match[2].split(", ")) if match[2] else (), **bounds)


def tolerance_for(
    case: Case,
    kind: DataType,
    profile: Profile,
    position: int | None = None,
    overrides: Sequence[Override] = (),
) -> Tolerance:
    """For an output of this kind. `strict` tells outputs apart by `position`; without it, by their kind."""
    if position is None:
        position = next((i for i, output in enumerate(case.outputs) if output.type.kind is kind), 0)
    tolerance = plain_tolerance(case, kind, profile, position, overrides)
    if not case.bounded or profile is Profile.EXACT:
        return tolerance
    # Moved data stays exact. An index is only as sure as the values that it was chosen from.
    if profile is Profile.STRICT and not kind.is_integer and strict.is_exact(case, position):
        return tolerance
    from harness.judge.bounds import allowances  # which brings in the whole reference

    found = allowances(case)
    return replace(tolerance, allowance=found[position]) if found else tolerance


def plain_tolerance(
    case: Case, kind: DataType, profile: Profile, position: int, overrides: Sequence[Override] = ()
) -> Tolerance:
    """Without a bounded case's allowance, which takes many runs of the reference to derive."""
    tolerance = Tolerance(bitwise=True) if profile is Profile.EXACT else _cts(case, kind, position)
    if case.tolerance and profile is not Profile.EXACT:
        floor = tolerance if case.relaxed and kind.is_float else Tolerance()  # its own is not for float16
        tolerance = Tolerance(max(case.tolerance[0], floor.atol), max(case.tolerance[1], floor.rtol))
    if profile is not Profile.EXACT and case.drift and case.drift[position].largest:
        tolerance = replace(tolerance, drift=case.drift[position])  # which leaves `strict` nothing to add
    elif profile is Profile.STRICT:
        if strict.is_exact(case, position):
            tolerance = Tolerance()
        elif kind.is_quantized and case.outputs[position].type.scale and strict.shows_bias(case, position):
            steps = tolerance.atol if has_16_bits(case.graphs[0], TensorType(kind)) else 1
            tolerance = replace(tolerance, bias=strict.bias_bound(case, kind) * steps)
    if profile is not Profile.EXACT and case.drift and kind.is_float:
        # Models mask with minus infinity or the least float, and runtimes clamp the one to the other.
        narrowest = DataType.TENSOR_FLOAT16 if case.relaxed else kind
        tolerance = replace(tolerance, endless=min(kind.largest, narrowest.largest))
    for override in overrides:
        if override.covers(case):
            tolerance = override.applied_to(tolerance)
    return tolerance


def _cts(case: Case, kind: DataType, position: int) -> Tolerance:
    main = case.graphs[0]
    if has_16_bits(main, TensorType(kind)):
        return Tolerance(
            max(map(steps_in_16_bits, strict.leading_to(main, main.outputs[position])), default=1)
        )
    if kind.is_float:
        return _float_tolerance(min(kind.element.mantissa_bits, least_precision(case)))
    if kind.dtype.kind == "b":
        return Tolerance()
    # CTS allows its whole-network cases more, and tells them by their name. A model's have a drift instead.
    return Tolerance(3 if kind.element.bits == 8 and "mobilenet" in case.name and not case.drift else 1)
