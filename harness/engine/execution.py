"""One run: loads sources and opens devices at the same time, and runs every case on every column."""

import threading
import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from harness import limits
from harness.backends.base import Backend, Target
from harness.engine.column import Column
from harness.engine.loading import Loader
from harness.engine.recorder import Heading, Recorder
from harness.engine.selection import Selection
from harness.engine.sources import Source
from harness.engine.spool import Spool, pack
from harness.errors import DeviceError, HarnessError

INTERRUPTED = 130

_STOP_GRACE_SECONDS = 2.0


@dataclass(frozen=True)
class Plan:
    sources: Sequence[Source]
    backends: Mapping[str, Backend]  # by the name of their entry
    named: bool  # whether the user named the devices, and so expects each to compute something
    selection: Selection
    jobs: int = 1
    spec_seconds: float = limits.SPEC_SECONDS


class Execution:
    def __init__(self, plan: Plan, recorder: Recorder) -> None:
        self._plan = plan
        self._recorder = recorder
        self._loader = Loader(plan.jobs, plan.selection, plan.spec_seconds)
        self._spool = Spool()
        self._slots = threading.Semaphore(plan.jobs)
        self._columns: dict[str, list[str]] = {name: [] for name in plan.backends}
        self._open: list[Column] = []
        self._threads: list[threading.Thread] = []
        self._stopping = False
        self._interrupted = False

    def interrupt(self) -> None:
        """Safe in a signal handler: it only raises flags."""
        self._interrupted = self._stopping = True

    def run(self) -> int:
        """Returns the exit code."""
        self._spawn(self._load)
        for name, backend in self._plan.backends.items():
            self._spawn(partial(self._discover, name, backend))
        # A thread adds its children before it ends, so walking the growing list misses none.
        for thread in self._threads:
            while thread.is_alive() and not self._stopping:
                thread.join(0.1)
        finished = not self._stopping
        self._wind_down()
        if finished:
            self._check_that_something_ran()
        code = INTERRUPTED if self._interrupted else self._recorder.exit_code
        self._recorder.finish((column for columns in self._columns.values() for column in columns), code)
        return code

    def _spawn(self, work: Callable[[], None]) -> None:
        def guarded() -> None:
            try:
                work()
            except Exception as error:
                if not self._stopping:
                    self._stopping = True
                    cause = str(error) if isinstance(error, OSError) else traceback.format_exc()
                    self._recorder.problem(f"the run cannot go on: {cause}", DeviceError.exit_code)

        thread = threading.Thread(target=guarded, daemon=True)
        thread.start()
        self._threads.append(thread)

    def _load(self) -> None:
        for loaded in self._loader.map(pack, self._plan.sources):
            if self._stopping:
                break
            batches = loaded.value or []
            self._recorder.loaded(loaded.source, sum(count for count, _ in batches), loaded.output)
            for _, batch in batches:
                self._spool.add(loaded.source, batch)
            if loaded.problem:
                self._recorder.problem(loaded.problem, 2)
        self._spool.seal()

    def _discover(self, name: str, backend: Backend) -> None:
        try:
            targets = backend.targets(name)
        except HarnessError as error:
            self._report(name, error)
            return
        self._columns[name] = [target.column for target in targets]
        for target in targets:
            self._spawn(partial(self._fill, name, target))

    def _fill(self, name: str, target: Target) -> None:
        column = Column(target, self._spool, self._slots, self._plan.jobs)
        self._open.append(column)
        if self._stopping:
            return
        try:
            heading = Heading(target.column, name, column.open())
        except HarnessError as error:
            self._report(target.column, error)
            return
        self._recorder.device(heading)
        for lane in column.lanes(partial(self._recorder.outcome, heading)):
            self._spawn(lane)

    def _report(self, device: str, error: HarnessError) -> None:
        if not self._stopping:
            self._recorder.problem(f"{device}: {error}", error.exit_code)

    def _wind_down(self) -> None:
        self._stopping = True
        self._loader.stop()
        self._spool.seal()
        for column in self._open:
            column.stop()
        for thread in self._threads:
            thread.join(_STOP_GRACE_SECONDS)
        self._spool.close()

    def _check_that_something_ran(self) -> None:
        run = self._recorder.run
        if not run.selected_cases:
            self._recorder.problem("no case was selected; `harness list` shows what the paths hold", 2)
            return
        for name, columns in self._columns.items():
            opened = any(column in run.devices for column in columns)
            if self._plan.named and opened and name not in self._recorder.computed_on:
                self._recorder.problem(
                    f"{name}: it computed no valid case, so this run proves nothing of it", 3
                )
