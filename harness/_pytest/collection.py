"""Finds the columns, turns files into tests, and looks after the devices between tests."""

import os
import pickle
import time
from collections.abc import Generator, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import pytest

from harness._pytest.item import CaseItem
from harness._pytest.settings import PluginOptions
from harness.backends.base import Target
from harness.diagnosis import Diagnoser
from harness.engine.session import DeviceSession
from harness.engine.tasks import Task, tasks_of
from harness.errors import HarnessError
from harness.loading.loader import LoadedSource, Loader
from harness.loading.sources import SPEC_SUFFIX, Source, Unreachable, find_sources
from harness.report.summary import printable
from harness.results.scope import kind_of

_TARGETS = "harness_targets"
# Long beside the time that opening a phone takes, so that handing it back and forth costs little.
_TURN_SECONDS = 5.0


class Collection:
    def __init__(self, settings: PluginOptions) -> None:
        self.settings = settings
        self.devices: list[DeviceSession] = []
        self.diagnoser = Diagnoser()
        self._turn_ends: float | None = None
        self.missing: list[str] = []  # a message for each device that gave no column, and each lost folder
        self._targets: dict[str, list[Target]] = {}
        self._sources: dict[Path, Source] = {}
        self._unloaded: list[Source] = []
        self._loaded: dict[Source, LoadedSource[list[Task]]] = {}

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        """Only xdist's controller looks for devices, so that all its workers collect the same tests."""
        if sent := getattr(session.config, "workerinput", {}).get(_TARGETS):
            self._targets = pickle.loads(sent)
        else:
            self._discover()
        for entry, _ in self.settings.devices:
            for target in self._targets.get(entry.name, ()):
                self.devices.append(DeviceSession(target, self.settings.rules.on(entry)))
                self.settings.run.entries[target.column] = entry.name
                if baseline := self.settings.rules.baseline:
                    baseline.bind(target.column, kind_of(entry.name, target.column, target.model))

    def pytest_report_header(self) -> list[str]:
        targets = (target for each in self._targets.values() for target in each)
        remarks = [f"{target.column}: {remark}" for target in targets for remark in target.remarks]
        return [printable(f"npu-harness: {line}") for line in (self.settings.summary, *remarks)]

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput[_TARGETS] = pickle.dumps(self._targets)

    @pytest.hookimpl(wrapper=True)
    def pytest_collection(self, session: pytest.Session) -> Generator[None, object, object]:
        # Skips and baselines go by a spec's name, so it must be the one that `harness run` gives it.
        paths = [Path(argument.partition("::")[0]) for argument in session.config.args]
        sources, problems = find_sources(paths) if paths else ([], [])
        self.missing += [each for each in problems if isinstance(each, Unreachable)]
        if baseline := self.settings.rules.baseline:
            baseline.among([source.spec for source in sources])
        if session.config.args_source is not pytest.Config.ArgsSource.ARGS:
            # Models that lie about in a project are its data, and nobody has asked for them.
            sources = [each for each in sources if not each.is_model]
        self._sources = {Path(os.path.abspath(each.path)): each for each in sources}  # noqa: PTH100 (as pytest)
        return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_collect_file(
        self, file_path: Path, parent: pytest.Collector
    ) -> Generator[None, list[pytest.Collector], list[pytest.Collector]]:
        collectors = yield
        if file_path.name.lower().endswith(SPEC_SUFFIX):  # whatever its name, it must not be imported here
            collectors = [each for each in collectors if not isinstance(each, pytest.Module)]
        if source := self._sources.get(file_path):
            if source not in self._loaded:
                self._unloaded.append(source)
            collectors.append(SpecFile.from_parent(parent, path=file_path, source=source, collection=self))
        return collectors

    def load(self, source: Source) -> LoadedSource[list[Task]]:
        """Loads every file that is waiting, since a worker process takes longer to start than a spec."""
        if source not in self._loaded:
            waiting, self._unloaded = list(dict.fromkeys(self._unloaded)), []
            loader = Loader(seconds=self.settings.spec_seconds)
            for loaded in loader.map(partial(tasks_of, self.settings.modes), waiting):
                self._loaded[loaded.source] = loaded
        return self._loaded[source]

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        """Puts each column's tests together, so that a phone is not opened anew for each file."""
        ours = (item for item in items if isinstance(item, CaseItem))
        ordered = iter(sorted(ours, key=lambda item: self.devices.index(item.device)))
        items[:] = [next(ordered) if isinstance(item, CaseItem) else item for item in items]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if not isinstance(item, CaseItem):
            return report
        # As text, a report's attributes reach xdist's controller.
        vars(report)["harness_column"] = item.device.column
        if item.result and report.when == "call":
            vars(report)["harness_result"] = msgspec.json.encode([item.result, item.device.identity]).decode()
            if isinstance(report.longrepr, tuple):  # a skip, which would be placed in the plug-in's code
                report.longrepr = str(item.path), 1, report.longrepr[2]
        return report

    def pytest_runtest_teardown(self, item: pytest.Item, nextitem: pytest.Item | None) -> None:
        """A process holds one phone at most, so two can never wait for each other."""
        if not isinstance(item, CaseItem) or not (backend := item.device.backend) or backend.on_host:
            return
        self._turn_ends = self._turn_ends or time.monotonic() + _TURN_SECONDS
        needed_next = isinstance(nextitem, CaseItem) and nextitem.device is item.device
        if not needed_next or (time.monotonic() > self._turn_ends and backend.wanted_elsewhere):
            item.device.release()
            self._turn_ends = None

    def pytest_sessionfinish(self) -> None:
        for device in self.devices:
            device.close()

    def _discover(self) -> None:
        for entry, backend in self.settings.devices:
            name = entry.name
            try:
                self._targets[name] = backend.targets(name)
            except HarnessError as error:
                self.missing.append(f"{name}: {error}")


class SpecFile(pytest.File):
    def __init__(self, *, source: Source, collection: Collection, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._source, self._collection = source, collection

    def collect(self) -> Iterator[CaseItem]:
        loaded = self._collection.load(self._source)
        print(printable(loaded.output), end="")  # pytest shows it beside an error, or with -s
        if loaded.value is None:
            raise self.CollectError(printable(loaded.problem))
        settings, diagnoser = self._collection.settings, self._collection.diagnoser
        for device in self._collection.devices:
            for task in loaded.value:
                name = CaseItem.name_for(task, device.column)
                yield CaseItem.from_parent(
                    self, name=name, task=task, device=device, run=settings.run, diagnoser=diagnoser
                )
