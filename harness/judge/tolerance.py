"""Tolerance profiles: how far an element may be from its expected value."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from harness.ir import Array, Case, DataType, Drift
from harness.ir.subject import subject_operations, subject_type
from harness.judge import strict

_NO_DRIFT = Drift()


class Profile(StrEnum):
    CTS = "cts"
    STRICT = "strict"
    EXACT = "exact"


@dataclass(frozen=True)
class Tolerance:
    """An element passes when `|actual - expected| <= atol + rtol * |expected|`, plus any drift."""

    atol: float = 0.0
    rtol: float = 0.0
    bitwise: bool = False
    bias: float | None = None  # the bound on a quantised output's mean error, in steps
    drift: Drift = _NO_DRIFT  # allowed on top

    def around(self, expected: Array) -> Array:
        """How far each element may be from these values."""
        return np.asarray(self.atol + self.drift.largest + self.rtol * np.abs(expected))

    def __str__(self) -> str:
        drift = f", and {self.drift.largest:.3g} of drift" if self.drift.largest else ""
        if self.rtol:
            return f"atol {self.atol:.3g}, rtol {self.rtol:.3g}{drift}"
        return f"±{self.atol:g}{drift}" if self.atol or drift else "exact"


_FLOAT32 = Tolerance(1e-5, 5 * 2.0**-23)
_FLOAT16 = Tolerance(5 * 2.0**-10, 5 * 2.0**-10)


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
        return self.operation in subject_operations(case) and (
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


def tolerance_for(
    case: Case,
    kind: DataType,
    profile: Profile,
    position: int | None = None,
    overrides: Sequence[Override] = (),
) -> Tolerance:
    """For an output of this kind. `strict` tells outputs apart by `position`; without it, by their kind."""
    tolerance = Tolerance(bitwise=True) if profile is Profile.EXACT else _cts(case, kind)
    if position is None:
        position = next((i for i, output in enumerate(case.outputs) if output.type.kind is kind), 0)
    if profile is not Profile.EXACT and case.drift and case.drift[position].largest:
        tolerance = replace(tolerance, drift=case.drift[position])  # which leaves `strict` nothing to add
    elif profile is Profile.STRICT:
        if strict.is_exact(case, position):
            tolerance = Tolerance()
        elif kind.is_quantized and case.outputs[position].type.scale:
            tolerance = replace(tolerance, bias=strict.bias_bound(case, kind))
    for override in overrides:
        if override.covers(case):
            tolerance = override.applied_to(tolerance)
    return tolerance


def _cts(case: Case, kind: DataType) -> Tolerance:
    if kind.is_float:
        return _FLOAT16 if kind.dtype.itemsize == 2 or may_use_float16(case) else _FLOAT32
    if kind.dtype.kind == "b":
        return Tolerance()
    # CTS allows its whole-network cases more, and tells them by their name. A model's have a drift instead.
    return Tolerance(3 if kind.dtype.itemsize == 1 and "mobilenet" in case.name and not case.drift else 1)


def may_use_float16(case: Case) -> bool:
    kinds = (operand.type.kind for graph in case.graphs for operand in graph.operands)
    return case.relaxed or DataType.TENSOR_FLOAT16 in kinds
