"""Runs random graphs on a device, and records them as a run."""

from dataclasses import replace
from pathlib import Path

from harness.engine.recorder import Recorder
from harness.engine.session import DeviceSession
from harness.engine.tasks import Task
from harness.formats.cases import write_cases
from harness.generator.graphs import random_graph
from harness.loading.sources import Source
from harness.triage.blame import settle

FINDINGS = "findings"

_BATCH = 16


def fuzz(session: DeviceSession, recorder: Recorder, folder: Path, seed: int, count: int) -> None:
    recorder.device(session.column, session.rules, session.identity)
    recorder.loaded(Source(folder, "fuzz"), count, "")
    for start in range(0, count, _BATCH):
        tasks = [Task.of(random_graph(seed, number)) for number in range(start, min(start + _BATCH, count))]
        for whole in list(session.run(tasks)):
            if recorder.interrupted:
                return
            finding = settle(session, whole)
            case = finding.task.case
            source = Source(folder / FINDINGS / f"{case.name}.cases.json", "fuzz")
            if finding.judgement.status.is_failure:
                source.path.parent.mkdir(exist_ok=True)
                write_cases([case], source.path)
            recorder.finding(session.column, replace(finding, task=finding.task._replace(source=source)))
