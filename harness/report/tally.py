"""How results are counted, and what each means for the run."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum
from typing import Self

from harness.formats.cases import WHOLE
from harness.judge.status import Status
from harness.report.text import percent
from harness.results.records import Result

SEVERAL = "(several)"
UNKNOWN = "(unknown)"
WHOLE_MODELS = "(whole models)"

_DECLINED = (Status.UNSUPPORTED, Status.FALLBACK)


class Mark(Enum):
    """A status as the baseline makes it look, the most urgent first: a sign, one in ASCII, and its words."""

    FAILED = "✗", "X", "failed"
    CHANGED = "Δ", "!", "changed"
    INVALID = "§", "#", "invalid spec"
    LOST = "?", "?", "lost"
    FLAKY = "~", "~", "flaky"
    KNOWN = "≡", "=", "failed as expected"
    DECLINED = "○", "o", "not taken"
    PASSED = "✓", "+", "passed"

    __hash__ = object.__hash__  # Enum's own is written in Python, and marks are counted for each result

    def __init__(self, sign: str, ascii_sign: str, words: str) -> None:
        self.sign, self.ascii_sign, self.words = sign, ascii_sign, words


_MARKS = {Status.PASS: Mark.PASSED, Status.LOST: Mark.LOST, Status.FLAKY: Mark.FLAKY}


def mark_of(status: Status, *, changed: bool = False, has_baseline: bool = False) -> Mark:
    if status.is_failure:
        return Mark.KNOWN if has_baseline and not changed else Mark.FAILED
    return Mark.CHANGED if changed else _MARKS.get(status, Mark.DECLINED)


def operation_of(result: Result) -> str:
    """The one operation that a result is evidence about, if there is one."""
    if len(result.operations) == 1:
        return result.operations[0]
    return SEVERAL if result.operations else UNKNOWN


def row_of(result: Result) -> str:
    """The matrix's row. A graph goes beside its first operation, whose own row it must not colour."""
    if len(result.operations) < 2:
        return operation_of(result)
    return WHOLE_MODELS if _is_whole(result) else f"{result.operations[0]} + others"


def chain_of(result: Result) -> str:
    """A result's real operations, such as `CONV_2D + ADD`."""
    if len(result.operations) < 2 or _is_whole(result):
        return row_of(result)
    return " + ".join(result.operations)


def _is_whole(result: Result) -> bool:
    return result.case.endswith(WHOLE)


def caveat_of(result: Result) -> str:
    """Why a pass is less than the full evidence, if it is."""
    if result.status is not Status.PASS:
        return ""
    if result.rejected_at:
        return "rejected as invalid"
    if result.compared_nothing:
        return "with nothing to compare"
    if result.computed_as:
        return f"computed as {result.computed_as}"
    return "translated from the model's format" if result.translated else ""


@dataclass
class Tally:
    statuses: Counter[Status] = field(default_factory=Counter)
    marks: Counter[Mark] = field(default_factory=Counter)
    caveats: Counter[str] = field(default_factory=Counter)
    known: Counter[Status] = field(default_factory=Counter)  # the failures that the baseline expects
    offered: int = 0  # cases that the target could have taken
    taken: int = 0
    right: int = 0

    @classmethod
    def sum(cls, tallies: Iterable["Tally"]) -> Self:
        total = cls()
        for tally in tallies:
            total.statuses.update(tally.statuses)
            total.marks.update(tally.marks)
            total.caveats.update(tally.caveats)
            total.known.update(tally.known)
            total.offered += tally.offered
            total.taken += tally.taken
            total.right += tally.right
        return total

    def add(self, result: Result, mark: Mark | None = None) -> None:
        status = result.status
        self.statuses[status] += 1
        self.marks[mark or (Mark.INVALID if result.broken_rule else mark_of(status))] += 1
        if mark is Mark.KNOWN:
            self.known[status] += 1
        if caveat := caveat_of(result):
            self.caveats[caveat] += 1
        # Refusing an invalid case shows neither that a target takes an operation nor that it is right.
        refused = (result.invalid or result.rejected_at) and status in (Status.PASS, *_DECLINED)
        if refused or result.broken_rule or status in (Status.SKIP, Status.LOST):
            return
        self.offered += 1
        if status not in _DECLINED:
            self.taken += 1
        if status is Status.PASS:
            self.right += 1

    @property
    def counts(self) -> list[tuple[Status, int]]:
        return [(status, self.statuses[status]) for status in Status if self.statuses[status]]

    @property
    def marked(self) -> list[tuple[Mark, int]]:
        return [(mark, self.marks[mark]) for mark in Mark if self.marks[mark]]

    @property
    def is_quiet(self) -> bool:
        return self.marks.keys() <= {Mark.PASSED, Mark.DECLINED}

    @property
    def coverage(self) -> str:
        return percent(self.taken, self.offered)

    @property
    def correctness(self) -> str:
        return percent(self.right, self.taken)

    @property
    def caveats_text(self) -> str:
        return ", ".join(f"{count:,} {caveat}" for caveat, count in sorted(self.caveats.items()))

    def __str__(self) -> str:
        return ", ".join(f"{count:,} {status}" for status, count in self.counts) or "no results"
