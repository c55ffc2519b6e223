"""What each device takes, by operation and type, and why it does not take the rest."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum, IntEnum
from functools import lru_cache
from typing import NamedTuple, Self

from harness.judge.status import Severity, Status
from harness.report.findings import message_pattern
from harness.report.tally import SEVERAL, UNKNOWN, operation_of
from harness.report.text import shortened, without_paths
from harness.results.records import Result

_QUOTE_LENGTH = 240


class Outcome(IntEnum):
    """What one case shows of a device. Of a case's modes, the first in this order counts."""

    WRONG = 0
    FAILED = 1
    IMPRECISE = 2
    RIGHT = 3
    REFUSED = 4
    NOT_TESTED = 5


class Level(Enum):
    """How well some cases are supported: a sign, its words, and what they mean."""

    SUPPORTED = "✓", "supported", "It took every case that it was offered, and computed each right."
    MOSTLY = "◕", "mostly", "It took more than half of the cases, and computed those right."
    PARTLY = "◔", "partly", "It took half of the cases or fewer, and computed those right."
    IMPRECISE = "≈", "imprecise", "Some cases that it took are outside the tolerance, though not by far."
    FAULTY = "✗", "faulty", "Some cases that it took gave wrong values, an error, a crash or a time-out."
    REFUSED = "○", "not taken", "It took none of the cases."
    NOT_TESTED = "?", "not tested", "No case showed what it does. This says nothing of the device."

    def __init__(self, sign: str, words: str, meaning: str) -> None:
        self.sign, self.words, self.meaning = sign, words, meaning


class Reason(NamedTuple):
    outcome: Outcome
    words: str


_TO_CPU = Reason(Outcome.REFUSED, "Left to the CPU")
_DECLINED = Reason(Outcome.REFUSED, "Declined in this form")
_NEVER_OFFERED = Reason(Outcome.NOT_TESTED, "The harness could not offer it to the device")
_BY_STATUS = {
    Status.FAIL: Reason(Outcome.WRONG, "Wrong values"),
    Status.ERROR: Reason(Outcome.FAILED, "An error"),
    Status.CRASH: Reason(Outcome.FAILED, "A crash"),
    Status.TIMEOUT: Reason(Outcome.FAILED, "A time-out"),
    Status.FLAKY: Reason(Outcome.FAILED, "Right only on another try"),
    Status.SKIP: Reason(Outcome.NOT_TESTED, "Skipped by the configuration"),
    Status.LOST: Reason(Outcome.NOT_TESTED, "The device could not be reached"),
}
# The first that matches a refusal's message counts. Folders from before `Result.not_offered` have only these.
_BY_MESSAGE = [
    (re.compile(pattern), Reason(outcome, words))
    for pattern, outcome, words in (
        (
            r"^it is wrong on .* too, so the device is not blamed",
            Outcome.NOT_TESTED,
            "The converted model is wrong on a CPU too",
        ),
        (r"^its values exceed 65,504", Outcome.NOT_TESTED, "The case's values are too large for float16"),
        (
            r"limit of the harness|the limit is ours|not tested: |that the harness wrote|has no counterpart"
            r"|^this backend has no \S+ mode"
            r"|^the delegate leaves (the helper \w+ \([^)]*\)(, )?)+ to the CPU",
            *_NEVER_OFFERED,
        ),
        (
            r"^a limit of (TFLite|ONNX Runtime)|^the runtime(, at feature level| lacks)"
            r"|^NNAPI gives no driver|^an output depends on constants alone"
            r"|^a limit of the target: it lacks the custom",
            Outcome.NOT_TESTED,
            "The runtime kept it from the device",
        ),
        (
            r"^a limit of the target: (TFLite refused|ONNX Runtime does not load|.*find an implementation)",
            Outcome.REFUSED,
            "The runtime cannot load it",
        ),
        (
            r"^a limit of the target: .*(TFLite|ONNX)\b",
            Outcome.NOT_TESTED,
            "The model format cannot express it",
        ),
        (
            r"\bunconverted$| does not take .* in this form|writes is outside TOSA",
            Outcome.REFUSED,
            "The device's compiler cannot convert it",
        ),
    )
]


@dataclass
class Cell:
    """The cases of an operation on a device, in one type or in all."""

    counts: list[int] = field(default_factory=lambda: [0] * len(Outcome))
    reasons: dict[Reason, int] = field(default_factory=dict)

    @classmethod
    def sum(cls, cells: Iterable["Cell"]) -> Self:
        total, reasons = cls(), Counter[Reason]()
        for cell in cells:
            total.counts = [a + b for a, b in zip(total.counts, cell.counts, strict=True)]
            reasons.update(cell.reasons)
        total.reasons = dict(reasons)
        return total

    @property
    def tested(self) -> int:
        return sum(self.counts) - self.counts[Outcome.NOT_TESTED]

    @property
    def level(self) -> Level:
        wrong, failed, imprecise, right, refused, _ = self.counts
        if wrong or failed:
            return Level.FAULTY
        if imprecise:
            return Level.IMPRECISE
        if not right:
            return Level.REFUSED if refused else Level.NOT_TESTED
        if not refused:
            return Level.SUPPORTED
        return Level.MOSTLY if right > refused else Level.PARTLY

    @property
    def is_substituted(self) -> bool:
        """Whether some of its passes were computed in another type."""
        return any(reason.outcome is Outcome.RIGHT for reason in self.reasons)


@dataclass
class DeviceSupport:
    cells: dict[str, dict[str, Cell]] = field(default_factory=lambda: defaultdict(lambda: defaultdict(Cell)))
    # By reason, how many messages have each pattern; and for each pattern, the first.
    _patterns: dict[Reason, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    _quotes: dict[str, str] = field(default_factory=dict)

    @property
    def types(self) -> list[str]:
        """Floats, the widest first, and then the others."""
        leading = ("float32", "relaxed", "float16", "bfloat16", "int8", "uint8", "int16", "uint16")

        def place(name: str) -> tuple[int, str]:
            stem = name.partition("-")[0]
            return leading.index(stem) if stem in leading else len(leading), name

        return sorted({name for row in self.cells.values() for name in row}, key=place)

    @property
    def reasons(self) -> list[tuple[Reason, int, list[str]]]:
        """Each with its number of cases, and its operations. The most met come first."""
        met: dict[Reason, Counter[str]] = defaultdict(Counter)
        for operation, row in self.cells.items():
            for reason, count in Cell.sum(row.values()).reasons.items():
                met[reason][operation] += count
        found = (
            (reason, each.total(), [name for name, _ in each.most_common()]) for reason, each in met.items()
        )
        return sorted(found, key=lambda each: (each[0].outcome, -each[1], each[0]))

    def quotes(self, reason: Reason, most: int) -> list[tuple[str, int]]:
        """The commonest messages, each with how many are like it."""
        alike = self._patterns[reason].most_common(most)
        return [(shortened(without_paths(self._quotes[each]), _QUOTE_LENGTH), count) for each, count in alike]

    def add(self, result: Result, reason: Reason) -> None:
        cell = self.cells[operation_of(result)][result.type or "other"]
        cell.counts[reason.outcome] += 1
        if reason.words:
            cell.reasons[reason] = cell.reasons.get(reason, 0) + 1
        if reason.outcome >= Outcome.REFUSED and result.message:
            pattern = message_pattern(result.message, result.operations)
            self._patterns[reason][pattern] += 1
            self._quotes.setdefault(pattern, result.message.strip().partition("\n")[0])


class Support:
    """It takes results in the order of their keys, and counts a case once, whatever its modes."""

    def __init__(self) -> None:
        self._devices: dict[str, DeviceSupport] = defaultdict(DeviceSupport)
        self._pending: tuple[Result, Reason] | None = None

    def add(self, result: Result) -> None:
        # An invalid case shows nothing of support, and a graph of several operations nothing of any one.
        if result.invalid or result.rejected_at or result.broken_rule:
            return
        if operation_of(result) in (SEVERAL, UNKNOWN):
            return
        reason = reason_of(result)
        if self._pending:
            other, its_reason = self._pending
            if (other.device, other.case, other.spec) != (result.device, result.case, result.spec):
                self._count_pending()
            elif its_reason.outcome <= reason.outcome:
                return
        self._pending = result, reason

    def of(self, device: str) -> DeviceSupport:
        self._count_pending()
        return self._devices[device]

    def _count_pending(self) -> None:
        if self._pending:
            self._devices[self._pending[0].device].add(*self._pending)
            self._pending = None


_RIGHT = Reason(Outcome.RIGHT, "")


def reason_of(result: Result) -> Reason:
    if result.status is Status.PASS:
        if result.compared_nothing:
            return Reason(Outcome.NOT_TESTED, "The case has no output to compare")
        return Reason(Outcome.RIGHT, f"Computed as {result.computed_as}") if result.computed_as else _RIGHT
    if result.status is Status.FAIL and result.severity is Severity.IMPRECISE:
        return Reason(Outcome.IMPRECISE, "Imprecise values")
    return _BY_STATUS.get(result.status) or _refusal(result.status, result.message, result.not_offered)


@lru_cache(maxsize=1024)
def _refusal(status: Status, message: str, not_offered: bool) -> Reason:
    default = _TO_CPU if status is Status.FALLBACK else _DECLINED
    reason = next((reason for pattern, reason in _BY_MESSAGE if pattern.search(message)), default)
    return _NEVER_OFFERED if not_offered and reason.outcome is Outcome.REFUSED else reason
