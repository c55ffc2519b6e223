"""What every report says of a run, counted once."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

from msgspec.structs import replace

from harness.judge.baseline import Baseline, Change, Entry, change_between
from harness.judge.status import Severity, Status
from harness.report.findings import FindingGroup, Standing, group
from harness.report.history import History, Night, read_history
from harness.report.metrics import WholeModel, whole_models
from harness.report.model_runs import ModelRun, is_model, model_runs
from harness.report.restating import restated
from harness.report.support import Support
from harness.report.tally import Mark, Tally, mark_of, row_of
from harness.report.text import counted, printable
from harness.results.folder import LOCATION, RunFolder
from harness.results.location import Location, read_location
from harness.results.ordered import OrderedResults
from harness.results.records import Problem, Result, Run
from harness.results.score import INTERRUPTED, Score

__all__ = ["Summary", "counted", "printable"]

_VERDICTS = {
    None: "Not finished",
    0: "Passed",
    1: "Conformance failures",
    2: "Bad input",
    3: "Infrastructure failure",
    130: "Interrupted",
}
_BASELINE_VERDICTS = _VERDICTS | {0: "Matches the baseline", 1: "Differs from the baseline"}
_CHANGE_WORDS = {
    Change.REGRESSION: "newly failing",
    Change.DROPPED: "no longer taken",
    Change.FIX: "newly passing",
    Change.OTHER: "otherwise changed",
}
_PLAIN = {status: Standing(mark_of(status)) for status in Status}


class News(NamedTuple):
    """Results of one device that stand alike."""

    mark: Mark
    words: str  # such as `newly failing`
    operations: Counter[str]


@dataclass(frozen=True)
class Summary:
    run: Run
    results: Sequence[Result]  # in the order of their keys
    standings: list[Standing]  # one for each result
    has_baseline: bool
    matrix: dict[str, dict[str, Tally]]  # by operation, then by device
    totals: dict[str, Tally]  # by device
    overall: Tally
    findings: list[FindingGroup]  # of everything but the passes that were expected
    history: History
    is_incomplete: bool  # it ended, but lacks results that it was to have
    not_run: list[Entry]  # of the baseline
    models: Sequence[WholeModel] = ()
    effective_bits: dict[str, list[float]] = field(default_factory=dict)  # by device
    support: Support = field(default_factory=Support)
    model_runs: Sequence[ModelRun] = ()
    location: Location | None = None  # of a folder that `harness locate` made

    @classmethod
    def read(cls, folder: RunFolder, history: Path | None = None, flat: bool = False) -> Self:
        """With `flat`, expected passes stay on disk, and `results` reads them each time that it is walked."""
        run = folder.read_run()
        baseline = folder.read_baseline(run)
        score = Score(run, baseline)

        def kept(result: Result) -> Result | None:
            return restated(result, run) if not flat or _is_notable(_standing(result, baseline)) else None

        ordered = OrderedResults(folder, kept)
        results = ordered if flat else list(ordered)
        standings, notable, measured = [], [], []
        distinct: dict[Standing, Standing] = {}
        cells: dict[str, dict[str, Tally]] = defaultdict(lambda: defaultdict(Tally))
        bits: dict[str, list[float]] = defaultdict(list)
        support = Support()
        for result in results:
            support.add(result)
            standing = _standing(result, baseline)
            score.add(result)
            standings.append(standing if baseline is None else distinct.setdefault(standing, standing))
            cells[row_of(result)][result.device].add(result, standing.mark)
            if _is_notable(standing):
                notable.append((result, standing))
            if result.metrics or is_model(result):
                measured.append(replace(result, classes=""))
            if result.effective_bits is not None:
                bits[result.device].append(result.effective_bits)
        missing = []
        if run.exit_code is not None and run.exit_code != INTERRUPTED:  # the folder may have been cut since
            missing = list(score.coverage.missing())
            run.problems += [problem for problem in missing if problem not in run.problems]
            run.exit_code = max(run.exit_code, score.exit_code)
        matrix = {name: cells[name] for name in sorted(cells, key=lambda o: (o.startswith("("), o))}
        devices = dict.fromkeys([*run.devices, *sorted({device for row in cells.values() for device in row})])
        totals = {device: Tally.sum(row[device] for row in matrix.values()) for device in devices}
        findings = group(notable)
        tonight = Night("this run", run, totals)
        past = (
            read_history(history, folder, tonight, [result for result, _ in notable])
            if history
            else History([tonight])
        )
        overall = Tally.sum(totals.values())
        parts = matrix, totals, overall, findings, past, bool(missing), score.coverage.not_run
        runs = model_runs(measured)
        location = read_location(folder) if (folder.path / LOCATION).exists() else None
        more = whole_models(runs), bits, support, runs, location
        return cls(run, results, standings, baseline is not None, *parts, *more)

    def wrong_first(self) -> Iterator[tuple[Result, Standing]]:
        """Every result: those with wrong values, and then the others, each in the order of their keys."""
        wrong = [(r, f.standing) for f in self.findings for r in f.results if r.severity is Severity.WRONG]
        yield from sorted(wrong, key=lambda pair: pair[0].key)
        given = {result.key for result, _ in wrong}
        pairs = zip(self.results, self.standings, strict=True)
        yield from (pair for pair in pairs if not (pair[0].severity and pair[0].key in given))

    @property
    def is_green(self) -> bool:
        return self.run.exit_code == 0 and bool(self.results)

    @property
    def verdict(self) -> str:
        if self.run.exit_code == 0 and not self.results:
            return "Nothing ran"
        if self.is_incomplete:
            return "Incomplete"
        return (_BASELINE_VERDICTS if self.has_baseline else _VERDICTS).get(self.run.exit_code, "Failed")

    @property
    def changes(self) -> str:
        """What differs from the baseline, in a line; or nothing if there is no baseline."""
        if not self.has_baseline:
            return ""
        counts: Counter[Change | None] = Counter()
        for finding in self.findings:
            counts[finding.standing.change] += len(finding.results)
        words = ", ".join(f"{counts[kind]:,} {text}" for kind, text in _CHANGE_WORDS.items() if counts[kind])
        known = self.overall.marks[Mark.KNOWN]
        expected = f"; {counted(known, 'expected failure')}" if known else ""
        return (words or "no change") + expected + (f"; {self.not_run_text}" if self.not_run else "")

    @cached_property
    def news(self) -> dict[str, list[News]]:
        """What needs attention, by device. The devices and their news are the most urgent first."""
        found: dict[str, dict[tuple[Mark, str], Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
        for finding in self.findings:
            mark, change = finding.standing.mark, finding.standing.change
            if mark not in (Mark.KNOWN, Mark.DECLINED):
                words = _CHANGE_WORDS[change] if change and mark is not Mark.INVALID else mark.words
                for result in finding.results:
                    found[result.device][mark, words][row_of(result)] += 1
        return {device: [News(*key, rows) for key, rows in news.items()] for device, news in found.items()}

    @property
    def not_run_text(self) -> str:
        return f"{len(self.not_run):,} {'entry' if len(self.not_run) == 1 else 'entries'} not run"

    @property
    def problems(self) -> list[Problem]:
        """The run's own, and warnings of what the report lacks."""
        warnings = list(self.history.warnings)
        if self.run.exit_code is None:
            warnings.append("the run is still going, or was killed; `harness run --resume` finishes it")
        return [*self.run.problems, *(Problem(warning, 0) for warning in warnings)]

    @cached_property
    def _simulated(self) -> set[str]:
        return {result.device for result in self.results if result.simulated}

    def words(self, mark: Mark) -> str:
        """For a legend."""
        return _CHANGE_WORDS[Change.REGRESSION] if self.has_baseline and mark is Mark.FAILED else mark.words

    def labels(self, device: str) -> list[str]:
        if identity := self.run.devices.get(device):
            return identity.labels
        return ["simulated"] if device in self._simulated else []

    def labelled(self, device: str) -> str:
        labels = self.labels(device)
        return f"{device} ({', '.join(labels)})" if labels else device

    def notes(self, device: str) -> list[str]:
        """What qualifies a device's results."""
        caveats = self.totals[device].caveats_text
        overrides = (f"tolerance override: {text}" for text in self.run.overrides.get(device, ()))
        return [*([f"of its passes: {caveats}"] if caveats else []), *self._precision(device), *overrides]

    def _precision(self, device: str) -> Iterator[str]:
        if bits := self.effective_bits.get(device):
            figures = f"{statistics.median(bits):.1f} at the median and {min(bits):.1f} at least"
            yield f"effective bits of {counted(len(bits), '16-bit result')}: {figures}"


def _is_notable(standing: Standing) -> bool:
    return standing.mark is not Mark.PASSED


def _standing(result: Result, baseline: Baseline | None) -> Standing:
    if baseline is None:
        return Standing(Mark.INVALID) if result.broken_rule else _PLAIN[result.status]
    entry = baseline.find(*result.key)
    expected = entry.status if entry else Status.PASS
    change = change_between(expected, result.status)
    mark = mark_of(result.status, changed=bool(change), has_baseline=True)
    if result.broken_rule and change:
        mark = Mark.INVALID
    return Standing(mark, change, expected if change else None, entry.reason if entry else "")
