"""Turns findings into the records of a run folder."""

import contextlib
import shlex
import threading
from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

from msgspec.structs import replace

from harness.diagnosis import Diagnoser, rerank
from harness.engine.findings import Finding
from harness.engine.session import Rules
from harness.engine.tasks import Task
from harness.errors import ConfigError, DeviceError, HarnessError
from harness.files import as_text
from harness.ir.modes import Mode
from harness.judge import Status
from harness.judge.baseline import Baseline
from harness.loading.sources import Source
from harness.results.folder import RunFolder
from harness.results.records import Identity, Problem, Result, Run, now
from harness.results.score import INTERRUPTED, Score


class Observer(Protocol):
    """Hears of a run as it goes, one call at a time."""

    def device_opened(self, column: str, identity: Identity) -> None: ...
    def cases_loaded(self, count: int) -> None: ...
    def spec_printed(self, spec: str, output: str) -> None: ...
    def result_recorded(self, result: Result) -> None: ...
    def problem_found(self, problem: Problem) -> None: ...


class DeviceChanged(ConfigError):
    """A resumed run's device is not the one that it started on."""


class Recorder:
    def __init__(
        self,
        folder: RunFolder,
        run: Run,
        baseline: Baseline | None,
        observer: Observer,
        repeat_flags: Sequence[str],
    ) -> None:
        """Carries on from what the folder holds. `repeat_flags` go in each command that repeats a case."""
        self.run, self.baseline = run, baseline
        self._folder = folder
        self._observer = observer
        self._repeat_flags = repeat_flags
        self._lock = threading.Lock()
        self._score = Score(run, baseline)
        self._earlier = {r.key: r for r in folder.read_results() if r.status is not Status.LOST}
        self._diagnoser = Diagnoser()
        self._opened: set[str] = set()
        self._has_diagnoses = any(result.fits or result.pattern for result in self._earlier.values())
        for result in self._earlier.values():
            self._score.add(result)
        run.problems, run.selected_cases, run.finished, run.exit_code = [], 0, None, None

    def is_missing(self, column: str, task: Task) -> bool:
        return task.key(column) not in self._earlier

    def device(self, column: str, rules: Rules, identity: Identity) -> None:
        """Raises `DeviceChanged`."""
        with self._lock:
            if (before := self.run.devices.get(column)) and (difference := before.difference_from(identity)):
                raise DeviceChanged(f"{difference}, so the run cannot be resumed; start a new one")
            self.run.devices[column], self.run.entries[column] = identity, rules.entry
            if rules.overrides:
                self.run.overrides[column] = [str(override) for override in rules.overrides]
            self._opened.add(column)
            self._folder.write_run(self.run)
            self._observer.device_opened(column, identity)
            for result in self._earlier.values():
                if result.device == column:
                    self._observer.result_recorded(result)

    def loaded(self, source: Source, count: int, output: str) -> None:
        with self._lock:
            self.run.selected_cases += count
            self._observer.cases_loaded(count)
            if output:
                self._observer.spec_printed(source.spec, output)

    def files_read(self, digests: Mapping[str, str]) -> None:
        """Remembers the files that a spec read, before any result can come from them."""
        with self._lock:
            if new := {path: digests[path] for path in sorted(digests.keys() - self.run.files.keys())}:
                self.run.files |= new
                self._folder.write_run(self.run)

    def problem(self, message: str, exit_code: int) -> None:
        """With an exit code of 0, it is only a warning."""
        with self._lock:
            self._add_problem(Problem(as_text(message), exit_code))

    def finding(self, column: str, finding: Finding) -> None:
        result, task = finding.result(column, self._diagnoser), finding.task
        if finding.outcome and (result.status.is_failure or result.status is Status.FLAKY):
            failed_set = finding.judgement.failed_set
            kept = self._folder.keep_failure(result.key, task.case, finding.outputs, finding.log, failed_set)
            result = replace(
                result, repeat=self._repeat_command(self.run.entries[column], task), artifacts=kept
            )
        with self._lock:
            self._folder.append(result)
            self._score.add(result)
            self._has_diagnoses |= bool(result.fits or result.pattern)
            self._observer.result_recorded(result)

    def check_completeness(self) -> None:
        """For a run that went to its end."""
        for column in self.run.devices.keys() - self._opened:
            if sum(result.device == column for result in self._earlier.values()) < self.run.selected_cases:
                self.problem(
                    f"{column}: it was not found again, so it still lacks results", DeviceError.exit_code
                )
        for problem in self._score.emptiness():
            self._add_problem(problem)

    def finish(self, columns: Iterable[str], interrupted: bool) -> int:
        """Returns the exit code. `columns` gives the order in which reports show the devices."""
        with self._lock:
            with contextlib.suppress(OSError, HarnessError):  # each result keeps its own diagnosis then
                if self._has_diagnoses:
                    rerank(self._folder)
            run = self.run
            run.devices = {name: run.devices[name] for name in columns if name in run.devices} | run.devices
            run.finished, run.exit_code = now(), INTERRUPTED if interrupted else self._score.exit_code
            self._folder.write_run(run)
            return run.exit_code

    def _add_problem(self, problem: Problem) -> None:
        self.run.problems.append(problem)
        self._observer.problem_found(problem)

    def _repeat_command(self, entry: str, task: Task) -> str:
        path = f"./{task.source.path}" if str(task.source.path).startswith("-") else str(task.source.path)
        words = ["harness", "run", path, *_flag("--case", task.case.name), *_flag("--device", entry)]
        modes = [] if task.mode is Mode.SYNC else ["--modes", task.mode]
        return as_text(shlex.join([*words, *modes, *self._repeat_flags]))


def _flag(name: str, value: str) -> list[str]:
    return [f"{name}={value}"] if value.startswith("-") else [name, value]
