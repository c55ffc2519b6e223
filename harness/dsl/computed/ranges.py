"""The ranges of real numbers that a spec states."""

from harness.dsl.problems import SpecError, integer, real, shown
from harness.dsl.types import SpecType
from harness.generator.forms import Range, quantization
from harness.ir import DataType


def spanning(kind: DataType, span: Range) -> SpecType:
    """The type whose steps cover these real numbers, and 0."""
    return SpecType(kind, (), *quantization(kind, span))


def steps(scale: float, zero_point: int) -> Range:
    """The language's `Steps`: the range of this uint8 quantisation, and of its int8 twin."""
    step, zero = real(scale, "a scale"), integer(zero_point, "a zero point")
    if not (step > 0 and 0 <= zero <= 255):
        raise SpecError(
            f"Steps() takes a scale above 0 and a zero point from 0 to 255, not {step:g} and {zero}"
        )
    return -zero * step, (255 - zero) * step


def checked_range(given: object, what: str) -> Range:
    if isinstance(given, list | tuple) and len(given) == 2:
        low, high = (real(end, what) for end in given)
        if abs(low) + abs(high) < float("inf") and low <= high:
            return low, high
    raise SpecError(f"{what} is two finite numbers, the lower first, not {shown(given)}")
