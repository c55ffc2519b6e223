"""Turns findings into the records of a run folder."""

import contextlib
import logging
import os
import shlex
import threading
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from harness import bundled
from harness.conditions.measuring import measure
from harness.diagnosis import Diagnoser, rerank
from harness.engine.findings import Finding
from harness.engine.resuming import DeviceChanged
from harness.engine.session import Rules
from harness.engine.tasks import Task
from harness.errors import DeviceError, HarnessError
from harness.files import as_text
from harness.ir.modes import Mode
from harness.judge import Status
from harness.loading.sources import Source
from harness.report.progress import Observer
from harness.results.folder import RunFolder
from harness.results.ordered import StoredResults
from harness.results.records import Identity, Problem, Run, now
from harness.results.scope import covered
from harness.results.score import INTERRUPTED, Score

_log = logging.getLogger(__name__)


class Recorder:
    def __init__(self, folder: RunFolder, run: Run, observer: Observer, repeat_flags: Sequence[str]) -> None:
        """Carries on from what the folder holds. `repeat_flags` go in each command that repeats a case."""
        self.run, self.baseline = run, folder.read_baseline(run)
        self.interrupted = self._raises = False
        self.complete = True  # whether every case was tried, so that the results can be judged as a whole
        self._folder = folder
        self._observer = observer
        self._repeat_flags = repeat_flags
        self._lock = threading.Lock()
        self._score = Score(run, self.baseline)
        self._earlier = {
            r.key: replace(r, classes="") for r in StoredResults(folder) if r.status is not Status.LOST
        }
        self._diagnoser = Diagnoser()
        self._has_diagnoses = any(result.fits or result.pattern for result in self._earlier.values())
        self._has_failures = any(result.status.is_failure for result in self._earlier.values())
        for result in self._earlier.values():
            self._score.add(result)
        self._cases = run.cases = run.cases or {}
        self._loaded = Counter[str]()
        run.problems, run.selected_cases, run.finished, run.exit_code = [], 0, None, None

    def interrupt(self) -> None:
        """For a signal handler. Outside `interruptible`, whoever makes the findings must heed the flag."""
        self.interrupted = True
        if self._raises:
            raise KeyboardInterrupt

    @contextlib.contextmanager
    def interruptible(self) -> Iterator[None]:
        """For work that can be dropped at any point. An interruption or a lost device ends it."""
        self._raises = True
        try:
            yield
        except KeyboardInterrupt:
            self.interrupted = True
        except DeviceError as error:
            self.complete = False
            self.problem(str(error), error.exit_code)
        finally:
            self._raises = False

    def is_missing(self, column: str, task: Task) -> bool:
        return task.key(column) not in self._earlier

    def device(self, column: str, rules: Rules, identity: Identity) -> None:
        """Raises `DeviceChanged`."""
        with self._lock:
            if (before := self.run.devices.get(column)) and (difference := before.difference_from(identity)):
                raise DeviceChanged(column, difference)
            self.run.devices[column], self.run.entries[column] = identity, rules.entry
            if rules.departures:
                self.run.overrides[column] = rules.departures
            if self.baseline:
                self.baseline.bind(column, covered(self.run, column).kind)
            self._folder.write_run(self.run)
            self._observer.device_opened(column, identity)
            for result in self._earlier.values():
                if result.device == column:
                    self._observer.result_recorded(result)

    def loaded(self, source: Source, count: int, output: str) -> None:
        with self._lock:
            self.run.selected_cases += count
            self._loaded[source.spec] += count  # a model's cases come in parts
            if count:  # a resumed run still owes the cases that a spec gave it before
                self._cases[source.spec] = max(self._loaded[source.spec], self._cases.get(source.spec, 0))
            self._observer.cases_loaded(count)
            if output:
                self._observer.spec_printed(source.spec, output)

    def note(self, message: str) -> None:
        """For whoever watches. It is not kept."""
        with self._lock:
            self._observer.noted(message)

    def files_read(self, digests: Mapping[str, str]) -> None:
        """Remembers the files that a spec read, before any result can come from them."""
        here = f"{Path.cwd()}{os.sep}"  # a file below it is named from there, since a checkout can move
        digests = {file.removeprefix(here): each for file, each in digests.items() if file == as_text(file)}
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
        if result.status is Status.PASS or result.status.is_failure:  # no other status is evidence
            result = replace(result, classes=measure(task.case) if task.classes is None else task.classes)
        if finding.outcome and (result.status.is_failure or result.status is Status.FLAKY):
            kept = ""
            if not finding.judgement.unlike_float:  # whose outputs are those that its case expects
                kept = self._folder.keep_failure(
                    result.key, finding.case, finding.outputs, finding.log, finding.failed_set
                )
            result = replace(
                result, repeat=self._repeat_command(self.run.entries[column], task), artifacts=kept
            )
        with self._lock:
            self._folder.append(result)
            self._score.add(result)
            self._has_diagnoses |= bool(result.fits or result.pattern)
            self._has_failures |= result.status.is_failure
            self._observer.result_recorded(result)

    def finish(self) -> int:
        """Returns the exit code, also when it is called again."""
        with self._lock:
            run = self.run
            if run.exit_code is not None:
                return run.exit_code
            for problem in self._score.problems() if self.complete and not self.interrupted else ():
                self._add_problem(problem)
            with contextlib.suppress(OSError, HarnessError):  # each result keeps its own diagnosis then
                if self._has_diagnoses:
                    rerank(self._folder)
                if self._has_failures and not self.interrupted:  # resuming will state them
                    from harness.conditions.stating import state_conditions  # which a green run need not load

                    state_conditions(self._folder)
            run.finished, run.exit_code = now(), INTERRUPTED if self.interrupted else self._score.exit_code
            self._folder.write_run(run)
            _log.info("the run in %s ends with exit code %d", self._folder.path, run.exit_code)
            return run.exit_code

    def _add_problem(self, problem: Problem) -> None:
        _log.info("%s", problem.message)
        self.run.problems.append(problem)
        self._observer.problem_found(problem)

    def _repeat_command(self, entry: str, task: Task) -> str:
        typed = bundled.portable(task.source.typed)
        path = f"./{typed}" if typed.startswith("-") else typed
        words = ["harness", "run", path, *_flag("--case", task.case.name), *_flag("--device", entry)]
        modes = [] if task.mode is Mode.SYNC else ["--modes", task.mode]
        return as_text(shlex.join([*words, *modes, *self._repeat_flags]))


def _flag(name: str, value: str) -> list[str]:
    return [f"{name}={value}"] if value.startswith("-") else [name, value]
