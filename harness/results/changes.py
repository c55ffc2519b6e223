"""How a run's results differ from what was expected of them."""

from collections.abc import Iterable
from dataclasses import dataclass

from harness.judge.baseline import Baseline, Change, Entry, change_between
from harness.judge.status import Status
from harness.results.records import Result


@dataclass(frozen=True)
class Difference:
    change: Change
    expected: Status
    result: Result
    reason: str = ""  # the baseline's, for what it expected


def differences(baseline: Baseline, results: Iterable[Result]) -> list[Difference]:
    """Regressions first."""
    found = []
    for result in results:
        entry = baseline.find(*result.key)
        expected = entry.status if entry else Status.PASS
        if change := change_between(expected, result.status):
            found.append(Difference(change, expected, result, entry.reason if entry else ""))
    return sorted(found, key=lambda each: (list(Change).index(each.change), each.result.key))


def as_baseline(results: Iterable[Result]) -> Baseline:
    """A run as the expectation for another. Unlike a baseline file, it lists passes and `lost` too."""
    listed = list(results)
    specs: dict[str, set[str]] = {}
    for result in listed:
        specs.setdefault(result.case, set()).add(result.spec)
    return Baseline(
        Entry(r.case, r.device, r.mode, r.spec if len(specs[r.case]) > 1 else "", r.status) for r in listed
    )
