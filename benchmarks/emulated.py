"""The CTS vectors through `harness run` on `emulated`, and the same frames straight into the runner."""

import contextlib
import os
import statistics
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

from benchmarks.rows import Measured, Row, Settings, Skipped, at_least
from benchmarks.whole_run import timed_run
from harness import api
from harness.backends import Ending
from harness.backends.nnapi import NnapiBackend
from harness.backends.runner import wire
from harness.backends.runner.client import find_runner, request_frame
from harness.backends.runner.engine import Encoded, Site
from harness.backends.runner.session import RunnerSession
from harness.devices.config import load_config
from harness.devices.transport.local import LocalTransport

_NAME = "The CTS vectors on `emulated`"
_RUNNERS = 2

_Request = tuple[wire.Kind, bytes]


def corpus(settings: Settings) -> Row:
    if not (settings.corpus and settings.emulated):
        return Skipped(_NAME, "give --corpus and --emulated")
    config = settings.emulated / "devices.yaml"
    bare = _BareRunners(config, settings.corpus, settings.scratch)
    arguments = settings.corpus, "--config", config, "--device", "emulated", "-j", str(_RUNNERS)
    ours, peer = [], []
    for _ in range(settings.repeats):
        peer.append(bare.jobs / bare.seconds())
        seconds, statuses = timed_run(settings.scratch, *arguments)
        if statuses.total() < bare.jobs:
            raise RuntimeError(f"only {statuses.total()} of {bare.jobs} cases have a result")
        ours.append(bare.jobs / seconds)
    beside = "the same frames straight into the runner"
    note = f"{bare.jobs:,} cases, {_RUNNERS} runners"
    return Measured(
        _NAME, statistics.median(ours), statistics.median(peer), "cases/s", beside, at_least(0.7), note
    )


class _BareRunners:
    """Each reads a file of ready frames, dealt in turn so that slow neighbours are shared, and writes one."""

    def __init__(self, config: Path, cases: Path, scratch: Path) -> None:
        backend = NnapiBackend(*load_config(config).select(["emulated"]))
        self._settings = settings = backend.settings
        transport = LocalTransport(settings.folder, settings.launcher)
        self._command = [*settings.launcher, str(find_runner(transport, settings.abi)[1])]
        opening, jobs = _requests(backend, transport, cases)
        self.jobs = len(jobs)
        self._counts: dict[Path, int] = {}
        for number in range(_RUNNERS):
            requests = [*opening, *jobs[number::_RUNNERS]]
            file = scratch / f"frames{number}"
            with file.open("wb") as frames:
                for request, (kind, payload) in enumerate(requests, 1):
                    frames.write(request_frame(kind, request, payload, settings.deadlines))
            self._counts[file] = len(requests)

    def seconds(self) -> float:
        started = time.perf_counter()
        for runner in [self._start(file) for file in self._counts]:
            runner.wait()
        seconds = time.perf_counter() - started
        for file, count in self._counts.items():
            decoder = wire.FrameDecoder()
            decoder.feed(file.with_suffix(".out").read_bytes())
            if (replies := sum(f.kind == wire.Kind.REPLY for f in iter(decoder.take, None))) != count:
                raise RuntimeError(f"a bare runner answered {replies} of {count} requests")
        return seconds

    def _start(self, file: Path) -> subprocess.Popen[bytes]:
        folder, environment = self._settings.folder, {**os.environ, **self._settings.environment}
        with file.open("rb") as frames, file.with_suffix(".out").open("wb") as replies:
            return subprocess.Popen(
                self._command,
                stdin=frames,
                stdout=replies,
                stderr=subprocess.DEVNULL,
                cwd=folder,
                env=environment,
            )


def _requests(
    backend: NnapiBackend, transport: LocalTransport, cases: Path
) -> tuple[Sequence[_Request], Sequence[_Request]]:
    """What opens a runner, and a job for each case that can be sent."""
    engine = backend.engine
    with contextlib.closing(RunnerSession(transport, backend.settings, engine)) as session:
        driver = session.begin().name
        canary = next(
            job for job in engine.canaries() if next(session.run_many([job])).ending is Ending.COMPUTED
        )
        loaded = session.load()
    arguments = wire.text(engine.name) + engine.open_arguments(Site(transport, session.abi), driver)
    encoded = map(loaded.encode, [canary, *(case.job() for case in api.load(cases))])
    first, *rest = (each.payload for each in encoded if isinstance(each, Encoded))
    return [(wire.Kind.OPEN, arguments), (wire.Kind.CANARY, first)], [(wire.Kind.JOB, job) for job in rest]
