"""Compares what a run was meant to cover with the results that it has."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import PurePath
from typing import Self

from harness.errors import DeviceError, InputError
from harness.judge.baseline import Baseline, Covered, Entry
from harness.results.records import Problem, Result, Run

_NAMES_SHOWN = 5


def kind_of(entry: str, column: str, model: str) -> str:
    """A column's name with its model in it. The name alone changes as other phones come and go."""
    if not model:
        return column
    driver = re.sub(rf"^/{re.escape(model)}( [^/]*)?", "", column.removeprefix(entry))
    return f"{entry}/{model}{driver}"


def covered(run: Run, column: str) -> Covered:
    """What a baseline remembers of a column."""
    model = run.devices[column].details.get("model", "")
    paths = ""
    if request := run.request:
        paths = ",".join(sorted(PurePath(path).name or "." for path in request.paths)) or "bundled:quick"
        if request.variations != "spec":
            paths += f" with {request.variations} variations"
    return Covered(kind_of(run.entries.get(column, column), column, model), run.tolerance_of(column), paths)


def applied(baseline: Baseline, run: Run) -> Baseline:
    """The baseline, told of the run's specs and columns."""
    baseline.among(run.sources)
    for column in run.devices:
        baseline.bind(column, covered(run, column).kind)
    return baseline


def some(names: list[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more


class Coverage:
    """Give it each result once."""

    def __init__(self, run: Run, baseline: Baseline | None = None) -> None:
        self._run, self._baseline = run, baseline
        self.counts: dict[str, Counter[str]] = defaultdict(Counter)  # by column, then by spec
        self._specs_of: dict[Entry, set[str]] = defaultdict(set)

    @classmethod
    def of(cls, run: Run, results: Iterable[Result]) -> Self:
        coverage = cls(run)
        for result in results:
            coverage.add(result)
        return coverage

    def add(self, result: Result) -> Entry | None:
        """Returns the baseline's entry for it."""
        self.counts[result.device][result.spec] += 1
        entry = self._baseline.find(*result.key) if self._baseline else None
        if entry:
            self._specs_of[entry].add(result.spec)
        return entry

    def lacking(self, column: str) -> Counter[str]:
        """How many results are missing, by spec; or under "", for a run that recorded only their sum."""
        run, have = self._run, self.counts[column]
        if run.cases is not None:
            return Counter(run.cases_by_column.get(column, run.cases)) - have
        # A merged run counted the cases of all its columns together.
        return +Counter({"": run.selected_cases - have.total()}) if run.command[1:2] == ["run"] else Counter()

    def missing(self) -> Iterator[Problem]:
        for column in self._run.devices:
            if lacking := self.lacking(column):
                total = lacking.total() + self.counts[column].total()
                specs = [f"{count:,} of {spec}" for spec, count in lacking.items() if spec]
                message = f"{column}: {lacking.total():,} of its {total:,} results are missing"
                yield Problem(f"{message} ({some(specs)})" if specs else message, DeviceError.exit_code, True)

    @property
    def not_run(self) -> list[Entry]:
        """The baseline's entries that no result answers."""
        entries = self._baseline.entries if self._baseline else ()
        return [entry for entry in entries if entry not in self._specs_of]

    def against_baseline(self) -> Iterator[Problem]:
        """What the baseline vouches for that this run did not test, or tested otherwise."""
        run, baseline = self._run, self._baseline
        if baseline is None:
            return
        for name in baseline.absent({*run.named_devices, *run.entries.values()}):
            advice = "connect it, or remove its lines from the baseline if it is gone for good"
            yield Problem(
                f"{name} is in the baseline, but did not run; {advice}", DeviceError.exit_code, True
            )
        for column in run.devices:
            yield from self._column_against(baseline, column)

    def _column_against(self, baseline: Baseline, column: str) -> Iterator[Problem]:
        device, now, request = baseline.name_of(column), covered(self._run, column), self._run.request
        if not (then := baseline.devices.get(device)):
            return
        if then.tolerance not in ("", now.tolerance):
            change = f'was written under the tolerance "{then.tolerance}", and this run has "{now.tolerance}"'
            yield Problem(f"{column}: the baseline {change}", 0, True)
        if shared := [e.case for e, specs in self._specs_of.items() if e.device == device and len(specs) > 1]:
            cause = f"the baseline's line for {some(shared)} was for one spec, and several now have that case"
            yield Problem(f"{column}: {cause}; write the baseline again", 1, True)
        if request and self._run.is_unfiltered and then.paths == now.paths and not self.lacking(column):
            gone = [e.case for e in self.not_run if e.device == device and e.mode in request.modes]
            if gone:
                cause = f"the baseline lists {some(gone)}, which {now.paths} no longer gives"
                yield Problem(f"{column}: {cause}; restore or remove each", InputError.exit_code, True)
