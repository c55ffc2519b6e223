"""The ways in which loading a spec ends early, and checks of a spec's plain arguments."""

import numbers
import reprlib
from collections.abc import Collection, Iterable

from harness.errors import suggest


class SpecAborted(BaseException):
    """Stops a running spec from outside, as at a deadline. A spec's `except Exception` does not catch it."""


class SpecError(Exception):
    """A mistake in a spec. Without a line, it is on the line that the spec was running."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


def shown(value: object) -> str:
    """A value for a message, cut short where it is long."""
    return f'"{value}"' if isinstance(value, str) and len(value) <= 80 else reprlib.repr(value)


def one_of(word: object, known: Collection[str], what: str) -> str:
    if isinstance(word, str) and word in known:
        return word
    listing = f"; there are {', '.join(known)}" if len(known) <= 20 else ""
    raise SpecError(f"unknown {what} {shown(word)}{suggest(str(word), known) or listing}")


def real(value: object, what: str) -> float:
    if not isinstance(value, numbers.Real):
        raise SpecError(f"{what} must be a number, not {shown(value)}")
    return float(value)


def integer(value: object, what: str) -> int:
    if isinstance(value, int):
        return int(value)
    if not (isinstance(value, numbers.Real) and float(value).is_integer()):
        raise SpecError(f"{what} must be an integer, not {shown(value)}")
    return int(float(value))


def integers(value: object, what: str) -> list[int]:
    """One integer or several."""
    return [integer(each, what) for each in (value if isinstance(value, Iterable) else [value])]
