"""Groups results by their likely cause, so that many failures with one cause read as one finding."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from harness.judge.baseline import Change
from harness.judge.status import Status
from harness.report.tally import Mark, operation_of
from harness.report.text import listed
from harness.results.records import Result

_WRONG_VALUES = "wrong values"
_PARTICULARS = re.compile(r'"[^"]*"|\[[-\d, ]*\]|\b0x[0-9a-fA-F]+|(?<![\w.])-?\d[\d,.]*(?:e[-+]?\d+)?')
_TYPES = re.compile(r" \((?:(?:u?int\d+|float\d+|bool)(?:, )?)+\)")
# A message that this many operations share is about none of them.
_WIDESPREAD = 4


class Standing(NamedTuple):
    """A result against the baseline. Without a baseline, or a change, `expected` is None."""

    mark: Mark
    change: Change | None = None
    expected: Status | None = None
    reason: str = ""


@dataclass(frozen=True)
class FindingGroup:
    standing: Standing
    results: list[Result]

    @property
    def example(self) -> Result:
        return self.results[0]

    @property
    def status(self) -> Status:
        return self.example.status

    @property
    def is_reason(self) -> bool:
        """Whether it only says why cases were not run."""
        return self.standing.mark in (Mark.DECLINED, Mark.LOST)

    @property
    def devices(self) -> list[str]:
        return _commonest(result.device for result in self.results)

    @property
    def subject(self) -> str:
        """Such as `ADD, MUL (uint8) in burst mode`."""
        types = _commonest(result.type for result in self.results)
        modes = _commonest(result.mode for result in self.results)
        return (
            listed(_commonest(map(operation_of, self.results)))
            + (f" ({listed(types, 5)})" if types else "")
            + (f" in {listed(modes)} mode" if modes != ["sync"] else "")
        )

    @property
    def against_baseline(self) -> str:
        _, change, expected, reason = self.standing
        words = "expected" if self.standing.mark is Mark.KNOWN else ""
        if change:
            words = f"{change}: was {expected}"
        return f"{words} ({reason})" if words and reason else words


def group(results: Iterable[tuple[Result, Standing]]) -> list[FindingGroup]:
    """The most urgent first, and then the largest."""
    causes: dict[tuple[Standing, Status, str, bool], dict[tuple[str, str], list[Result]]] = {}
    for result, standing in results:
        key = standing, result.status, _cause(result), bool(result.diagnosis)
        causes.setdefault(key, defaultdict(list))[operation_of(result), result.type].append(result)
    findings = []
    for (standing, status, cause, diagnosed), subjects in causes.items():
        widespread = len({operation for operation, _ in subjects}) >= _WIDESPREAD and cause != _WRONG_VALUES
        is_one = diagnosed or widespread or not (status.is_failure or status is Status.FLAKY)
        parts: dict[object, list[Result]] = defaultdict(list)
        for (operation, _), alike in subjects.items():
            # Types of one operation that fail alike on the same devices have likely one cause.
            parts[is_one or (operation, frozenset(result.device for result in alike))] += alike
        findings += [FindingGroup(standing, part) for part in parts.values()]
    order = list(Mark)
    return sorted(findings, key=lambda each: (order.index(each.standing.mark), -len(each.results)))


def diagnosis_of(result: Result) -> str:
    """The faults that would explain a result and the evidence, in one sentence; or nothing."""
    return ": ".join(filter(None, (" or ".join(result.diagnosis), result.evidence)))


def _cause(result: Result) -> str:
    if result.status is Status.PASS:
        return "now passes"
    return result.diagnosis[0] if result.diagnosis else _pattern(result.message, result.operations)


@lru_cache(maxsize=4096)
def _pattern(message: str, operations: tuple[str, ...]) -> str:
    """A message without what is particular to one case: names, shapes, numbers and its subject."""
    if "elements wrong" in message:
        return _WRONG_VALUES
    first_line = message.strip().partition("\n")[0][:300]
    first_line = _TYPES.sub("", first_line)
    for operation in filter(None, operations):
        first_line = re.sub(rf"\b{re.escape(operation)}\b", "#", first_line)
    return "; ".join(dict.fromkeys(_PARTICULARS.sub("#", first_line).split("; ")))


def _commonest(names: Iterable[str]) -> list[str]:
    return [name for name, _ in Counter(names).most_common() if name]
