"""Tolerance profiles: how far an element may be from its expected value."""

from dataclasses import dataclass
from enum import StrEnum

from harness.ir import Case, DataType


class Profile(StrEnum):
    CTS = "cts"
    EXACT = "exact"


@dataclass(frozen=True)
class Tolerance:
    """An element passes when `|actual - expected| <= atol + rtol * |expected|`."""

    atol: float = 0.0
    rtol: float = 0.0
    bitwise: bool = False

    def __str__(self) -> str:
        if self.rtol:
            return f"atol {self.atol:.3g}, rtol {self.rtol:.3g}"
        return f"±{self.atol:g}" if self.atol else "exact"


_FLOAT32 = Tolerance(1e-5, 5 * 2.0**-23)
_FLOAT16 = Tolerance(5 * 2.0**-10, 5 * 2.0**-10)


def tolerance_for(case: Case, kind: DataType, profile: Profile) -> Tolerance:
    if profile is Profile.EXACT:
        return Tolerance(bitwise=True)
    if kind.is_float:
        return _FLOAT16 if kind.dtype.itemsize == 2 or _may_use_float16(case) else _FLOAT32
    if kind.dtype.kind == "b":
        return Tolerance()
    # CTS allows its whole-network cases more, and tells them by their name.
    return Tolerance(3 if kind.dtype.itemsize == 1 and "mobilenet" in case.name else 1)


def _may_use_float16(case: Case) -> bool:
    kinds = (operand.type.kind for graph in case.graphs for operand in graph.operands)
    return case.relaxed or DataType.TENSOR_FLOAT16 in kinds
