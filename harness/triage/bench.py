"""One open device, on which cases are tried one after another."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.backends.base import Backend
from harness.devices.config import DeviceEntry
from harness.engine.examiner import Examiner, Finding
from harness.engine.opening import open_column
from harness.engine.tasks import Task
from harness.engine.verdict import Judgement
from harness.ir import Case
from harness.ir.modes import Mode
from harness.loading.sources import Source

_NOWHERE = Source(Path(), "")


@dataclass(frozen=True)
class Bench:
    entry: DeviceEntry
    backend: Backend
    examiner: Examiner

    def try_all(self, cases: Sequence[Case]) -> list[Finding]:
        """In the order of the cases, whose names must differ."""
        tasks = [Task(_NOWHERE, case, Mode.SYNC) for case in cases]
        found = {finding.task.case.name: finding for finding in self.examiner.examine(self.backend, tasks)}
        return [found[case.name] for case in cases]

    def try_one(self, case: Case) -> Finding:
        return self.try_all([case])[0]

    def unrun(self, case: Case, judgement: Judgement) -> Finding:
        return Finding(Task(_NOWHERE, case, Mode.SYNC), judgement)

    def skips(self, case: Case) -> bool:
        return any(skip.covers(_NOWHERE.spec, case.name, Mode.SYNC) for skip in self.examiner.skips)


@contextlib.contextmanager
def open_bench(name: str, config: Path | None, tolerance: str) -> Iterator[Bench]:
    with open_column(name, config) as (entry, column, backend):
        yield Bench(entry, backend, Examiner.of(entry, column, tolerance, None, retries=0))
