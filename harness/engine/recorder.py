"""Turns outcomes into the records of a run folder, and works out the run's exit code."""

import platform
import shlex
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Protocol

import numpy as np

from harness import __version__
from harness.backends.base import Backend, Ending, Outcome
from harness.engine.sources import Source, as_text
from harness.engine.verdict import judge
from harness.ir import Case
from harness.ir.subject import subject_operations, subject_type
from harness.judge import Profile, Status
from harness.results.folder import RunFolder
from harness.results.records import FORMAT_VERSION, Identity, Problem, Result, Run


class Observer(Protocol):
    """Hears of a run as it goes, one call at a time."""

    def device_opened(self, column: str, identity: Identity) -> None: ...
    def cases_loaded(self, count: int) -> None: ...
    def spec_printed(self, spec: str, output: str) -> None: ...
    def result_recorded(self, result: Result) -> None: ...
    def problem_found(self, problem: Problem) -> None: ...


@dataclass(frozen=True)
class Heading:
    """A column, the entry of `devices.yaml` that gave it, and what it turned out to be."""

    column: str
    entry: str
    identity: Identity


def describe_run(command: Sequence[str], tolerance: str) -> Run:
    versions = {"npu-harness": __version__, "python": platform.python_version(), "numpy": np.__version__}
    return Run(FORMAT_VERSION, [as_text(word) for word in command], versions, tolerance, _now())


class Recorder:
    def __init__(self, folder: RunFolder, run: Run, observer: Observer, repeat_flags: Sequence[str]) -> None:
        """`repeat_flags` are those that a command needs to repeat a case as this run did."""
        self.run = run
        self.computed_on: set[str] = set()  # entries that computed a valid case
        self.exit_code = 0
        self._folder = folder
        self._observer = observer
        self._profile = Profile(run.tolerance)
        self._repeat_flags = repeat_flags
        self._lock = threading.Lock()
        folder.write_run(run)

    def device(self, heading: Heading) -> None:
        with self._lock:
            self.run.devices[heading.column] = heading.identity
            self._folder.write_run(self.run)
            self._observer.device_opened(heading.column, heading.identity)

    def loaded(self, source: Source, count: int, output: str) -> None:
        with self._lock:
            self.run.selected_cases += count
            self._observer.cases_loaded(count)
            if output:
                self._observer.spec_printed(source.spec, output)

    def problem(self, message: str, exit_code: int) -> None:
        problem = Problem(as_text(message), exit_code)
        with self._lock:
            self.run.problems.append(problem)
            self.exit_code = max(self.exit_code, exit_code)
            self._observer.problem_found(problem)

    def outcome(
        self, heading: Heading, source: Source, case: Case, outcome: Outcome, backend: Backend
    ) -> None:
        judgement = judge(case, outcome, self._profile)
        repeat = artifacts = ""
        if judgement.status.is_failure:
            repeat = self._repeat_command(heading, source, case)
            log = backend.log_of(outcome)
            artifacts = self._folder.keep_failure(source.spec, heading.column, case, outcome.outputs, log)
        result = Result(
            spec=source.spec,
            case=case.name,
            device=heading.column,
            status=judgement.status,
            message=judgement.message,
            operations=subject_operations(case),
            type=subject_type(case),
            rejected_at=judgement.rejected_at,
            compared_nothing=judgement.compared_nothing,
            simulated=heading.identity.simulated,
            serial=heading.identity.details.get("serial", ""),
            computed_as=outcome.computed_as,
            helper_operations=outcome.helper_operations,
            compile_ms=_milliseconds(outcome.compile_seconds),
            execute_ms=_milliseconds(outcome.execute_seconds),
            repeat=repeat,
            artifacts=artifacts,
        )
        with self._lock:
            self._folder.append(result)
            if outcome.ending is Ending.COMPUTED and not case.expect_failure:
                self.computed_on.add(heading.entry)
            self.exit_code = max(
                self.exit_code, 3 if result.status is Status.LOST else int(result.status.is_failure)
            )
            self._observer.result_recorded(result)

    def finish(self, columns: Iterable[str], exit_code: int) -> None:
        """`columns` gives the order in which reports show the devices."""
        with self._lock:
            self.run.devices = {name: self.run.devices[name] for name in columns if name in self.run.devices}
            self.run.finished, self.run.exit_code = _now(), exit_code
            self._folder.write_run(self.run)

    def _repeat_command(self, heading: Heading, source: Source, case: Case) -> str:
        path = f"./{source.path}" if str(source.path).startswith("-") else str(source.path)
        words = ["harness", "run", path, *_flag("--case", case.name), *_flag("--device", heading.entry)]
        return as_text(shlex.join([*words, *self._repeat_flags]))


def _flag(name: str, value: str) -> list[str]:
    return [f"{name}={value}"] if value.startswith("-") else [name, value]


def _milliseconds(seconds: float | None) -> float | None:
    return None if seconds is None else round(seconds * 1000, 3)


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
