"""One run: loads sources and opens devices at the same time, and runs every task on every column."""

import threading
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from harness import limits
from harness.backends.base import Backend, Target
from harness.backends.registry import create_backend
from harness.devices.config import DeviceEntry
from harness.engine.column import Column
from harness.engine.findings import Finding
from harness.engine.recorder import DeviceChanged, Recorder
from harness.engine.resuming import portable
from harness.engine.session import Rules
from harness.engine.spool import Spool, pack
from harness.engine.tasks import TaskQueue
from harness.errors import DeviceError, HarnessError, InputError
from harness.ir.modes import Mode
from harness.judge import Profile
from harness.loading.loader import Loader
from harness.loading.selection import Selection
from harness.loading.sources import Source
from harness.results.records import Identity

_STOP_GRACE_SECONDS = 2.0


@dataclass(frozen=True)
class Device:
    entry: DeviceEntry
    backend: Backend

    @classmethod
    def of(cls, entry: DeviceEntry) -> "Device":
        """Raises `ConfigError`, so that a wrong entry stops a run before it starts."""
        return cls(entry, create_backend(entry))


@dataclass(frozen=True)
class Plan:
    sources: Sequence[Source]
    devices: Sequence[Device]
    selection: Selection
    modes: Sequence[Mode] = (Mode.SYNC,)
    retries: int | None = None
    jobs: int = 1
    spec_seconds: float = limits.SPEC_SECONDS


class Execution:
    def __init__(self, plan: Plan, recorder: Recorder) -> None:
        self._plan = plan
        self._recorder = recorder
        self._loader = Loader(plan.jobs, plan.selection, plan.spec_seconds)
        self._spool = Spool()
        self._slots = threading.Semaphore(plan.jobs)
        self._names: dict[str, list[str]] = {device.entry.name: [] for device in plan.devices}
        self._columns: list[Column] = []
        self._threads: list[threading.Thread] = []
        self._stopping = False
        self._interrupted = False
        self._refusal: DeviceChanged | None = None

    def interrupt(self) -> None:
        """Safe in a signal handler: it only raises flags."""
        self._interrupted = self._stopping = True

    def run(self) -> int:
        """Returns the exit code. Raises `DeviceChanged`, and then leaves the run as it was."""
        self._spawn(self._load)
        for device in self._plan.devices:
            self._spawn(partial(self._discover, device))
        # A thread adds its children before it ends, so walking the growing list misses none.
        for thread in self._threads:
            while thread.is_alive() and not self._stopping:
                thread.join(0.1)
        finished = not self._stopping
        self._wind_down()
        if self._refusal:
            raise self._refusal
        if finished:
            self._recorder.check_completeness()
        return self._recorder.finish(
            (name for names in self._names.values() for name in names), self._interrupted
        )

    def report(self, device: str, error: HarnessError) -> None:
        if isinstance(error, DeviceChanged):
            self._refusal, self._stopping = DeviceChanged(f"{device}: {error}"), True
        elif not self._stopping:
            self._recorder.problem(f"{device}: {error}", error.exit_code)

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
        for loaded in self._loader.map(partial(pack, self._plan.modes), self._plan.sources):
            if self._stopping:
                break
            batches = loaded.value or []
            self._recorder.files_read(portable(loaded.reads))
            self._recorder.loaded(loaded.source, sum(count for count, _ in batches), loaded.output)
            for _, batch in batches:
                self._spool.add(batch)
            if loaded.problem:
                self._recorder.problem(loaded.problem, InputError.exit_code)
        self._spool.seal()

    def _discover(self, device: Device) -> None:
        name = device.entry.name
        try:
            targets = device.backend.targets(name)
        except HarnessError as error:
            self.report(name, error)
            return
        self._names[name] = [target.column for target in targets]
        for target in targets:
            column = self._column(device.entry, target)
            self._columns.append(column)
            for lane in () if self._stopping else column.lanes():
                self._spawn(lane)

    def _column(self, entry: DeviceEntry, target: Target) -> Column:
        plan, recorder = self._plan, self._recorder
        queue = TaskQueue(iter(self._spool), partial(recorder.is_missing, target.column))
        rules = Rules(Profile(recorder.run.tolerance), recorder.baseline, plan.retries).on(entry)
        listener = _Listener(target.column, rules, recorder, self)
        return Column(target, queue, rules, listener, self._slots, plan.jobs)

    def _wind_down(self) -> None:
        self._stopping = True
        self._loader.stop()
        for column in self._columns:
            column.stop()
        self._spool.seal()
        for thread in self._threads:
            thread.join(_STOP_GRACE_SECONDS)
        self._spool.close()


@dataclass(frozen=True)
class _Listener:
    column: str
    rules: Rules
    recorder: Recorder
    execution: Execution

    def opened(self, identity: Identity) -> None:
        self.recorder.device(self.column, self.rules, identity)

    def found(self, finding: Finding) -> None:
        self.recorder.finding(self.column, finding)

    def warn(self, message: str) -> None:
        self.recorder.problem(f"{self.column}: {message}", 0)

    def unusable(self, error: HarnessError) -> None:
        self.execution.report(self.column, error)
