"""Faults that real drivers have shown, each as an override of one step of the reference's machine."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Self

from harness.errors import suggest
from harness.faults.base import FaultyMachine, Memory
from harness.faults.kinds import KINDS, summary
from harness.faults.reach import EVERY
from harness.reference import Machine, Rounding

__all__ = ["KINDS", "Fault", "Memory", "machine_for", "summary"]


@dataclass(frozen=True)
class Fault:
    """A kind of fault, in one operation or in all that it affects."""

    name: str
    operation: str | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        """Reads `NAME` or `NAME@OPERATION`. Raises `ValueError` unless that can change a result."""
        name, limited, operation = text.partition("@")
        if name not in KINDS:
            advice = suggest(name, KINDS) or f"; there are {', '.join(KINDS)}"
            raise ValueError(f'unknown fault "{name}"{advice}')
        affected = KINDS[name].operations
        if limited and operation not in affected:
            choices = f"; it affects {', '.join(sorted(affected))}"
            if operation in EVERY:
                raise ValueError(f'fault "{name}" does not affect {operation}{choices}')
            advice = suggest(operation.upper(), affected) or choices
            raise ValueError(f'unknown operation "{operation}" in fault "{text}"{advice}')
        return cls(name, operation or None)

    def __str__(self) -> str:
        return f"{self.name}@{self.operation}" if self.operation else self.name


def machine_for(
    faults: Sequence[Fault], rounding: Rounding = Rounding.DOUBLE, memory: Memory | None = None
) -> Callable[[str], Machine]:
    """A function from an operation's name to the machine that computes it with these faults.

    It stands for one compilation. To carry one over several calls, pass the same `memory` to each.
    """
    sound = Machine(rounding)
    kept = {} if memory is None else memory
    limits = {fault.name: {f.operation for f in faults if f.name == fault.name} for fault in faults}

    def machine(operation: str) -> Machine:
        active = {fault.name for fault in faults if KINDS[fault.name].acts_in(operation, fault.operation)}
        return _combined(frozenset(active))(rounding, limits, kept) if active else sound

    return machine


@cache
def _combined(names: frozenset[str]) -> type[FaultyMachine]:
    # Later kinds wrap earlier ones, so the order in a configuration does not matter.
    return type("CombinedFaults", tuple(KINDS[name] for name in reversed(KINDS) if name in names), {})
