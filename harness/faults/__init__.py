"""Faults that real drivers have shown, each as an override of one step of the reference's machine."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Self

from harness.errors import suggest
from harness.faults.kinds import KINDS
from harness.reference import Machine, Rounding

__all__ = ["KINDS", "Fault", "machine_for"]


@dataclass(frozen=True)
class Fault:
    name: str

    @classmethod
    def parse(cls, text: str) -> Self:
        """Raises `ValueError` for an unknown name."""
        if text not in KINDS:
            advice = suggest(text, KINDS) or f"; there are {', '.join(KINDS)}"
            raise ValueError(f'unknown fault "{text}"{advice}')
        return cls(text)

    def __str__(self) -> str:
        return self.name


def machine_for(faults: Sequence[Fault], rounding: Rounding = Rounding.DOUBLE) -> Callable[[str], Machine]:
    """A function from an operation's name to the machine that computes it with these faults."""
    machine = _combined(tuple(dict.fromkeys(fault.name for fault in faults)))(rounding)
    return lambda _operation: machine


@cache
def _combined(names: tuple[str, ...]) -> type[Machine]:
    return type("FaultyMachine", tuple(KINDS[name] for name in names), {}) if names else Machine
