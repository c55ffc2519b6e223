"""One run: loads sources and opens devices at the same time, and runs every task on every column."""

import itertools
import threading
import traceback
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import msgspec

from harness.backends.base import Backend, Target
from harness.backends.registry import create_backend
from harness.devices.config import DeviceEntry, load_config
from harness.engine.column import Column
from harness.engine.findings import Finding
from harness.engine.recorder import Recorder
from harness.engine.resuming import DeviceChanged
from harness.engine.session import Rules
from harness.engine.spool import Spool, pack
from harness.engine.tasks import Task, TaskQueue
from harness.errors import DeviceError, HarnessError, InputError
from harness.ir.modes import Mode
from harness.judge import Profile
from harness.judge.baseline import counterpart
from harness.loading.loader import LoadedSource, Loader
from harness.loading.selection import Selection
from harness.loading.sources import find_sources
from harness.models.options import ModelOptions
from harness.results.records import Identity, Request
from harness.results.scope import covered, kind_of

_STOP_GRACE_SECONDS = 2.0


class Plan:
    """A request, with its devices and files looked up. Raises `ConfigError`."""

    def __init__(self, request: Request, shard: tuple[int, int] | None = None) -> None:
        config = load_config(Path(request.config) if request.config else None)
        self.request = request
        self.devices = [(entry, create_backend(entry)) for entry in config.select(request.devices)]
        self.sources, self.problems = find_sources([Path(path) for path in request.paths])
        models = msgspec.convert(request.models, ModelOptions)
        derived = request.variations == "auto"
        self.selection = Selection(request.expression, frozenset(request.cases), shard, derived, models)


class Execution:
    def __init__(self, plan: Plan, recorder: Recorder) -> None:
        self._plan = plan
        self._recorder = recorder
        self._loader = Loader(plan.request.jobs, plan.selection, plan.request.spec_timeout, recorder.note)
        self._spool = Spool()
        self._slots = threading.Semaphore(plan.request.jobs)
        self._names: dict[str, list[str]] = {entry.name: [] for entry, _ in plan.devices}
        self._earlier = {column: covered(recorder.run, column).kind for column in recorder.run.devices}
        self._columns: list[Column] = []
        self._threads: list[threading.Thread] = []
        self._stopping = False
        self._refusal: DeviceChanged | None = None

    def run(self) -> None:
        """Raises `DeviceChanged`."""
        recorder = self._recorder
        for problem in self._plan.problems:
            recorder.problem(problem, InputError.exit_code)
        self._spawn(self._load)
        for entry, backend in self._plan.devices:
            self._spawn(partial(self._discover, entry, backend))
        # A thread adds its children before it ends, so walking the growing list misses none.
        for thread in self._threads:
            while thread.is_alive() and not (self._stopping or recorder.interrupted):
                thread.join(0.1)
        recorder.complete = not self._stopping
        self._wind_down()
        if self._refusal:
            raise self._refusal
        # Reports show the devices in the order in which they were named, not opened.
        opened, named = recorder.run.devices, itertools.chain(*self._names.values())
        recorder.run.devices = {name: opened[name] for name in named if name in opened} | opened

    def report(self, device: str, error: HarnessError) -> None:
        if isinstance(error, DeviceChanged):
            self._refusal, self._stopping = error, True
        elif not self._stopping:
            self._recorder.problem(f"{device}: {error}", error.exit_code)

    def _spawn(self, work: Callable[[], None]) -> None:
        def guarded() -> None:
            try:
                work()
            except Exception as error:
                if not self._stopping:
                    self._stopping = True
                    cause = (
                        str(error) if isinstance(error, OSError | HarnessError) else traceback.format_exc()
                    )
                    self._recorder.problem(f"the run cannot go on: {cause}", DeviceError.exit_code)

        thread = threading.Thread(target=guarded, daemon=True)
        thread.start()
        self._threads.append(thread)

    def _load(self) -> None:
        modes = [Mode(name) for name in self._plan.request.modes]
        for loaded in self._loader.map(partial(pack, modes), self._plan.sources, self._add):
            if self._stopping:
                break
            self._add(loaded)
        self._spool.seal()

    def _add(self, loaded: LoadedSource[list[tuple[int, list[bytes]]]]) -> None:
        if self._stopping:
            return
        batches = loaded.value or []
        self._recorder.files_read(loaded.reads)
        self._recorder.loaded(loaded.source, sum(count for count, _ in batches), loaded.output)
        for _, batch in batches:
            self._spool.add(batch)
        if loaded.problem:
            self._recorder.problem(loaded.problem, InputError.exit_code)

    def _discover(self, entry: DeviceEntry, backend: Backend) -> None:
        name = entry.name
        try:
            targets = backend.targets(name)
        except HarnessError as error:
            self.report(name, error)
            return
        # A resumed run keeps its columns' names, whichever other phones are there now.
        earlier = [counterpart(t.column, kind_of(name, t.column, t.model), self._earlier) for t in targets]
        if len(set(earlier)) == len(targets):
            targets = [
                replace(target, column=column) for target, column in zip(targets, earlier, strict=True)
            ]
        self._names[name] = [target.column for target in targets]
        for target in targets:
            column = self._column(entry, target)
            self._columns.append(column)
            for lane in () if self._stopping else column.lanes():
                self._spawn(lane)

    def _column(self, entry: DeviceEntry, target: Target) -> Column:
        plan, recorder = self._plan, self._recorder
        queue = TaskQueue(iter(self._spool), partial(recorder.is_missing, target.column), Task.nbytes)
        rules = Rules(Profile(recorder.run.tolerance), recorder.baseline, plan.request.retries).on(entry)
        rules = replace(rules, repeats=plan.request.repeats)
        listener = _Listener(target.column, rules, recorder, self)
        return Column(target, queue, rules, listener, self._slots, plan.request.jobs)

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
