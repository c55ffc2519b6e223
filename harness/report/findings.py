"""Groups results by their likely cause, so that many failures with one cause read as one finding."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from harness.diagnosis.ranking import CONVINCING_BITS
from harness.judge.baseline import Change
from harness.judge.status import Severity, Status
from harness.report.tally import SEVERAL, Mark, chain_of, operation_of
from harness.report.text import listed
from harness.results.records import Result

_WRONG_VALUES = "wrong values"
_PARTICULARS = re.compile(r'"[^"]*"|\[[-\d, ]*\]|\b0x[0-9a-fA-F]+|(?<![\w.])-?\d[\d,.]*(?:e[-+]?\d+)?')
_TYPES = re.compile(r" \((?:(?:u?int\d+|float\d+|bool)(?:, )?)+\)")
# A message that this many operations share is about none of them.
_WIDESPREAD = 4
_CONDITIONS_SHOWN = 3
_SEVERITIES = Severity.WRONG, None, Severity.IMPRECISE  # errors and crashes have none
# A condition without its counts, which differ from device to device.
_RULE = re.compile(r"fails in (?:all|[\d,]+ of the) [\d,]+ (.*), and passes in ")
_ALONE = re.compile(r"(.+?) alone fails in ")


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
    def status_text(self) -> str:
        return status_text(self.example)

    @property
    def conditions(self) -> list[str]:
        """The commonest. Each names its operation and its device, where the finding has several."""
        stated = Counter((_owner(r), r.device, _own_condition(r)) for r in self.results if r.condition)
        operations = {name for r in self.results for name in (operation_of(r), _owner(r))}
        has_operations, has_devices = len(operations) > 1, len(self.devices) > 1
        lines = []
        for (operation, device, condition), _ in stated.most_common(_CONDITIONS_SHOWN):
            subject = f"{operation} " if operation != SEVERAL and has_operations else ""
            lines.append((f"on {device}, " if has_devices else "") + subject + condition)
        more = len(stated) - _CONDITIONS_SHOWN
        return lines + ([f"and {more:,} more"] if more > 0 else [])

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
            listed(_commonest(map(chain_of, self.results)))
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
    """The most urgent first, then by severity, and then the largest."""
    causes: dict[
        tuple[Standing, Status, Severity | None, str, bool], dict[tuple[str, str], list[Result]]
    ] = {}
    for result, standing in results:
        key = standing, result.status, result.severity, _cause(result), bool(result.diagnosis)
        causes.setdefault(key, defaultdict(list))[operation_of(result), result.type].append(result)
    findings = []
    by_condition: dict[tuple[Standing, Status, Severity | None, str, str], list[Result]] = defaultdict(list)
    for (standing, status, severity, cause, diagnosed), subjects in causes.items():
        operations = {_owner(result) for alike in subjects.values() for result in alike}
        widespread = len(operations) >= _WIDESPREAD and cause != _WRONG_VALUES
        is_one = diagnosed or widespread or not (status.is_failure or status is Status.FLAKY)
        parts: dict[object, list[Result]] = defaultdict(list)
        for (operation, _), alike in subjects.items():
            rest = []
            for result in alike:
                if result.condition and not widespread:
                    by_condition[standing, status, severity, _owner(result), _rule(result)].append(result)
                else:
                    rest.append(result)
            # Types of one operation that fail alike on the same devices have likely one cause.
            parts[is_one or (operation, frozenset(result.device for result in rest))] += rest
        findings += [FindingGroup(standing, part) for part in parts.values() if part]
    findings += [FindingGroup(key[0], _typical_first(alike)) for key, alike in by_condition.items()]
    order = list(Mark)
    return sorted(
        findings,
        key=lambda f: (order.index(f.standing.mark), _SEVERITIES.index(f.example.severity), -len(f.results)),
    )


def status_text(result: Result) -> str:
    """Such as `fail (imprecise)`."""
    return f"{result.status} ({result.severity})" if result.severity else result.status


def precision_of(result: Result) -> str:
    """What a 16-bit result is good to; or nothing."""
    return "" if result.effective_bits is None else f"{result.effective_bits:.1f} effective bits"


def _owner(result: Result) -> str:
    """The operation that a result's condition is about, which may be one of its several."""
    return match[1] if (match := _ALONE.match(result.condition)) else operation_of(result)


def stated_condition(result: Result) -> tuple[str, str]:
    """The operation that it is about, and the rest of its sentence."""
    return (_owner(result), _own_condition(result)) if result.condition else ("", "")


def uncounted(condition: str) -> str:
    """For a part of the results that it counts."""
    if not (match := _RULE.search(condition)):
        return condition
    return f"fails in {'all' if match[0].startswith('fails in all') else 'most'} {match[1]}"


def _own_condition(result: Result) -> str:
    return result.condition.removeprefix(f"{_owner(result)} alone ")


def _rule(result: Result) -> str:
    return match[1] if (match := _RULE.search(result.condition)) else result.condition


def _typical_first(results: list[Result]) -> list[Result]:
    """The example is a single operation, with the diagnosis that most have, and the best evidence for it.

    Having none counts too: a cause that fits 2 of 60 failures is not theirs.
    """
    fewest = min(len(result.operations) for result in results)
    diagnoses = Counter(result.diagnosis[:1] for result in results if len(result.operations) == fewest)

    def rank(r: Result) -> tuple[object, ...]:
        bits = max((fit.bits for fit in r.fits if fit.fault in r.diagnosis), default=0)
        return len(r.operations), -diagnoses[r.diagnosis[:1]], not r.diagnosis, bits < CONVINCING_BITS, r.key

    return sorted(results, key=rank)


def diagnosis_of(result: Result) -> str:
    """The faults that would explain a result and the evidence, in one sentence; or nothing."""
    return ": ".join(filter(None, (" or ".join(result.diagnosis), result.evidence)))


def cause_text(fault: str) -> str:
    """A fault's name, with what it does."""
    from harness.faults import KINDS, summary  # which a run with no diagnosis need not load

    does = summary(fault).removesuffix(".") if fault in KINDS else ""
    return f"{fault} ({does[0].lower()}{does[1:]})" if does else fault


def fail_alike(one: Result, other: Result) -> bool:
    """Whether two failures of a case, from two runs, have likely one cause."""
    if one.status is not other.status or (one.severity and other.severity and one.severity != other.severity):
        return False
    if one.diagnosis and other.diagnosis:
        return one.diagnosis[0] in other.diagnosis or other.diagnosis[0] in one.diagnosis
    if named := one.diagnosis or other.diagnosis:
        # A run names a fault only if it has enough evidence, which the same wrong values may lack in another.
        unnamed = other if one.diagnosis else one
        return one.message == other.message or any(fit.fault in named for fit in unnamed.fits)
    return _cause(one) == _cause(other)


def _cause(result: Result) -> str:
    if result.status is Status.PASS:
        return "now passes"
    return result.diagnosis[0] if result.diagnosis else message_pattern(result.message, result.operations)


@lru_cache(maxsize=4096)
def message_pattern(message: str, operations: tuple[str, ...]) -> str:
    """A message without what is particular to one case: names, shapes, numbers and its subject."""
    if "elements wrong" in message or "elements beyond tolerance" in message:
        return _WRONG_VALUES
    first_line = message.strip().partition("\n")[0][:300]
    first_line = _TYPES.sub("", first_line)
    for operation in filter(None, operations):
        first_line = re.sub(rf"\b{re.escape(operation)}\b", "#", first_line)
    return "; ".join(dict.fromkeys(_PARTICULARS.sub("#", first_line).split("; ")))


def _commonest(names: Iterable[str]) -> list[str]:
    return [name for name, _ in Counter(names).most_common() if name]
