"""Runs random graphs on a device, and records them as a run."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from harness.engine.recorder import Recorder
from harness.formats.cases import write_cases
from harness.loading.sources import Source
from harness.triage.bench import Bench
from harness.triage.blame import settle
from harness.triage.graphs import random_graph

FINDINGS = "findings"

_BATCH = 16


def fuzz(
    bench: Bench, recorder: Recorder, folder: Path, seed: int, count: int, stopped: Callable[[], bool]
) -> None:
    column, identity = bench.examiner.column, bench.backend.identity
    recorder.device(column, bench.entry, identity)
    recorder.loaded(Source(folder, "fuzz"), count, "")
    for start in range(0, count, _BATCH):
        graphs = [random_graph(seed, number) for number in range(start, min(start + _BATCH, count))]
        for whole in bench.try_all(graphs):
            if stopped():
                return
            finding = settle(bench, whole)
            case = finding.task.case
            source = Source(folder / FINDINGS / f"{case.name}.cases.json", "fuzz")
            if finding.judgement.status.is_failure:
                source.path.parent.mkdir(exist_ok=True)
                write_cases([case], source.path)
            recorder.finding(column, identity, replace(finding, task=finding.task._replace(source=source)))
    recorder.check_completeness()
