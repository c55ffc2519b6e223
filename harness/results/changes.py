"""What changed from one run to another."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from harness.errors import DeviceError, InputError
from harness.judge.baseline import Baseline, Change, Entry, change_between
from harness.judge.status import Status
from harness.results.records import Problem, Result, Run
from harness.results.scope import Coverage, applied, covered
from harness.results.score import FAILED, INTERRUPTED


@dataclass
class Changes:
    notes: list[str] = field(default_factory=list)  # on each run as a whole
    differences: list[tuple[Change, Status, Result]] = field(default_factory=list)  # regressions first
    missing: list[Entry] = field(default_factory=list)  # results of the old run that the new one lacks
    unsettled: Counter[Status] = field(default_factory=Counter)  # the new run's flaky and lost results
    exit_code: int = 0


def changes(old: Run, before: Sequence[Result], new: Run, after: Sequence[Result]) -> Changes:
    found, expectations = Changes(), applied(_as_baseline(old, before, after), new)
    coverage = Coverage(new, expectations)
    for result in after:
        entry = coverage.add(result)
        was = entry.status if entry else Status.PASS
        if result.status in (Status.FLAKY, Status.LOST):
            found.unsettled[result.status] += 1
        elif change := _change(was, result.status):
            found.differences.append((change, was, result))
    found.differences.sort(key=lambda each: (list(Change).index(each[0]), each[2].key))
    found.missing = coverage.not_run
    troubles = [*_setting_changes(old, new, expectations)]
    troubles += [Problem(f"the old run: {each.message}", 0) for each in shortcomings(old, before)]
    troubles += [Problem(f"the new run: {each.message}", each.exit_code) for each in shortcomings(new, after)]
    found.notes = [each.message for each in troubles]
    codes = [each.exit_code for each in troubles]
    if found.differences or found.missing or (new.fail_on_flaky and found.unsettled[Status.FLAKY]):
        codes.append(FAILED)
    if found.unsettled[Status.LOST]:
        codes.append(DeviceError.exit_code)
    found.exit_code = max(codes, default=0)
    return found


def _change(was: Status, now: Status) -> Change | None:
    """Unlike a baseline's entry, an earlier `flaky` or `lost` excuses nothing."""
    if was not in (Status.FLAKY, Status.LOST):
        return change_between(was, now)
    change = change_between(Status.PASS, now)
    return Change.OTHER if was is Status.LOST and change is Change.DROPPED else change


def _as_baseline(run: Run, results: Sequence[Result], others: Sequence[Result]) -> Baseline:
    """It lists passes too. A spec is named only where it must be, since a file can be renamed or exported."""
    shared = set()
    for each_run in (results, others):
        specs = defaultdict(set)
        for result in each_run:
            specs[result.case].add(result.spec)
        shared |= {case for case in specs if len(specs[case]) > 1}
    entries = (Entry(r.case, r.device, r.mode, r.spec if r.case in shared else "", r.status) for r in results)
    return Baseline(entries, devices={column: covered(run, column) for column in run.devices})


def _setting_changes(old: Run, new: Run, expectations: Baseline) -> Iterator[Problem]:
    """A new build is what a nightly run is for, but statuses under other tolerances do not compare."""
    if old.request and new.request and (difference := old.request.difference_from(new.request)):
        yield Problem(f"the cases were chosen differently: {difference}", 0)
    for column, identity in new.devices.items():
        if (before := expectations.name_of(column)) in old.devices:
            if difference := old.devices[before].difference_from(identity):
                yield Problem(f"{column}: {difference}", 0)
            if (was := old.tolerance_of(before)) != (now := new.tolerance_of(column)):
                yield Problem(f'{column}: its tolerance was "{was}" and is now "{now}"', InputError.exit_code)


def shortcomings(run: Run, results: Sequence[Result]) -> list[Problem]:
    """What keeps a run from being whole."""
    found = [problem for problem in run.problems if problem.exit_code >= InputError.exit_code]
    if run.exit_code in (None, INTERRUPTED):
        found.append(Problem("it did not finish", DeviceError.exit_code))
    return list(dict.fromkeys([*found, *Coverage.of(run, results).missing()]))
