"""Run cases on devices, and report the results."""

import argparse
import contextlib
import signal
from collections.abc import Callable, Iterator
from pathlib import Path

from harness.cli import common
from harness.errors import DeviceError, InputError


def declare(parser: argparse.ArgumentParser) -> None:
    common.declare_cases(parser)
    common.declare_devices(parser, "reference,tflite")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="the run folder (default: a new one under reports/)"
    )
    parser.add_argument("--tolerance", choices=["cts", "exact"], default="cts", help="(default: cts)")


def execute(options: argparse.Namespace) -> int:
    from rich.console import Console

    from harness.backends.registry import create_backend
    from harness.devices.config import DEFAULT_DEVICES, load_config
    from harness.engine.execution import Execution, Plan
    from harness.engine.recorder import Recorder, describe_run
    from harness.engine.sources import find_sources
    from harness.report import terminal
    from harness.report.files import write_reports
    from harness.report.progress import Progress
    from harness.results.folder import RunFolder

    entries = load_config(options.config).select(options.devices or DEFAULT_DEVICES)
    backends = {entry.name: create_backend(entry) for entry in entries}
    sources, problems = find_sources(options.paths)
    if not sources:
        raise InputError("\n".join(problems))
    plan = Plan(
        sources,
        backends,
        bool(options.devices),
        common.selection(options),
        options.jobs,
        options.spec_timeout,
    )

    folder = RunFolder.create(options.out)
    progress = Progress(Console(stderr=True, highlight=False))
    try:
        recorder = Recorder(
            folder, describe_run(options.typed, options.tolerance), progress, _repeat_flags(options)
        )
        execution = Execution(plan, recorder)
        with _on_signals(execution.interrupt):
            with progress:
                for problem in problems:
                    recorder.problem(problem, InputError.exit_code)
                code = execution.run()
            summary = write_reports(folder)
    except OSError as error:
        raise DeviceError(f"cannot write the run folder {folder.path}: {error.strerror}") from None
    terminal.show(Console(highlight=False), summary, folder.path)
    return code


def _repeat_flags(options: argparse.Namespace) -> list[str]:
    config = ["--config", str(options.config)] if options.config else []
    return config + (["--tolerance", options.tolerance] if options.tolerance != "cts" else [])


@contextlib.contextmanager
def _on_signals(interrupt: Callable[[], None]) -> Iterator[None]:
    before = {
        number: signal.signal(number, lambda *_: interrupt()) for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
