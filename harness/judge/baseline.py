"""Baselines: the status that each case is expected to have, and how a result differs from it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from pathlib import PurePosixPath

from harness.ir.modes import Mode
from harness.judge.status import Status


class Change(StrEnum):
    REGRESSION = "regression"  # it fails, and did not
    DROPPED = "dropped"  # it passed, and is now unsupported, on the CPU or skipped
    FIX = "fix"
    OTHER = "changed"


def change_between(expected: Status, actual: Status) -> Change | None:
    """`lost` says nothing about the driver, and `flaky` is reported in its own right."""
    if actual in (expected, Status.LOST, Status.FLAKY) or expected is Status.LOST:
        return None
    if expected is Status.FLAKY and (actual is Status.PASS or actual.is_failure):
        return None
    if actual is Status.PASS:
        return Change.FIX
    if actual.is_failure:
        return Change.OTHER if expected.is_failure else Change.REGRESSION
    return Change.DROPPED if expected in (Status.PASS, Status.FLAKY) else Change.OTHER


@dataclass(frozen=True, order=True)
class Entry:
    """`spec` is empty unless two specs give this case name."""

    case: str
    device: str
    mode: str
    spec: str
    status: Status
    reason: str = ""


class Baseline:
    """A case that is not listed is expected to pass."""

    def __init__(self, entries: Iterable[Entry] = (), comments: Iterable[str] = ()) -> None:
        self.entries = sorted(entries)
        self.comments = list(comments)
        self._by_name: dict[tuple[str, str, str], list[Entry]] = defaultdict(list)
        for entry in self.entries:
            self._by_name[entry.case, entry.device, entry.mode].append(entry)

    def find(self, spec: str, case: str, device: str, mode: str = Mode.SYNC) -> Entry | None:
        named = self._by_name.get((case, device, mode), ())
        fitting = [entry for entry in named if not entry.spec or _same_file(entry.spec, spec)]
        return max(fitting, key=lambda entry: (entry.spec == spec, len(entry.spec)), default=None)

    def expected(self, spec: str, case: str, device: str, mode: str = Mode.SYNC) -> Status:
        entry = self.find(spec, case, device, mode)
        return entry.status if entry else Status.PASS


def _same_file(a: str, b: str) -> bool:
    """A spec's path starts wherever the PATH that was typed ends, so only the tails must agree."""
    return all(
        x == y for x, y in zip(PurePosixPath(a).parts[::-1], PurePosixPath(b).parts[::-1], strict=False)
    )
