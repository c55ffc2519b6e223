"""The life of a run, whatever makes its cases: a folder, results as they come, an exit code, and reports."""

import contextlib
import os
import platform
import signal
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from harness import __version__
from harness.engine.execution import Execution, Plan
from harness.engine.recorder import Recorder
from harness.engine.resuming import check_unchanged
from harness.errors import DeviceError, InputError
from harness.files import as_text
from harness.loading.reads import digest
from harness.loading.sources import Source
from harness.report.files import write_reports
from harness.report.progress import Observer
from harness.results.baselines import read_baseline
from harness.results.folder import RunFolder
from harness.results.records import FORMAT_VERSION, Run, now


def describe_run(command: Sequence[str], tolerance: str, sources: Sequence[Source] = ()) -> Run:
    versions = {"npu-harness": __version__, "python": platform.python_version(), "numpy": np.__version__}
    run = Run(FORMAT_VERSION, [as_text(word) for word in command], versions, tolerance, now())
    run.directory, run.sources = as_text(str(Path.cwd())), {each.spec: digest(each.path) for each in sources}
    return run


@contextlib.contextmanager
def recording(
    folder: RunFolder, run: Run, observer: Observer, repeat_flags: Sequence[str], history: Path | None = None
) -> Iterator[Recorder]:
    """Give the recorder findings within this. Afterwards the run is finished, with its reports written.

    Ctrl-C and SIGTERM interrupt the recorder, and never the writing of the reports.
    """
    try:
        recorder = Recorder(folder, run, observer, repeat_flags)
        with _on_signals(recorder):
            with observer:
                yield recorder
                recorder.finish()
            observer.reported(write_reports(folder, history, flat=True), folder.path)
    except OSError as error:
        advice = f"put that right, then `harness run --resume {folder.path}`"
        raise DeviceError(f"cannot write the run folder: {error.strerror}; {advice}") from None
    finally:
        folder.close()


def start(run: Run, plan: Plan, out: Path | None, baseline: Path | None, observer: Observer) -> int:
    """Returns the exit code."""
    if not plan.sources:
        raise InputError("\n".join(plan.problems))
    run.request = plan.request.as_text()
    folder = RunFolder.create(out, run, read_baseline(baseline) if baseline else None)
    return _carry_out(folder, run, plan, observer)


def resume(folder: RunFolder, run: Run, observer: Observer, **changes: object) -> int:
    """Runs what the folder lacks. `changes` are fields of the request, for this time only."""
    if not run.request or not run.directory:
        raise InputError(f"{folder.path} was not made by `harness run`; resume the runs that it came from")
    # Its paths are relative to there. A checkout that has moved can be resumed from its new place.
    with contextlib.chdir(run.directory if os.access(run.directory, os.X_OK) else "."):
        plan = Plan(replace(run.request, **changes), run.shard)
        check_unchanged(run, plan.sources, [entry for entry, _ in plan.devices])
        folder.claim()
        return _carry_out(folder, run, plan, observer)


def _carry_out(folder: RunFolder, run: Run, plan: Plan, observer: Observer) -> int:
    request = plan.request
    history = Path(request.history) if request.history else None
    with recording(folder, run, observer, request.repeat_flags, history) as recorder:
        Execution(plan, recorder).run()
    return recorder.finish()


@contextlib.contextmanager
def _on_signals(recorder: Recorder) -> Iterator[None]:
    is_main = threading.current_thread() is threading.main_thread()  # no other may set a handler
    numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    before = {number: signal.signal(number, lambda *_: recorder.interrupt()) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
