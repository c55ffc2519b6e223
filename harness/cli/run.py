"""Run cases on devices, and report the results."""

import argparse
import contextlib
import os
import signal
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from harness.cli import common, model_flags
from harness.errors import ConfigError, DeviceError, InputError

if TYPE_CHECKING:
    from harness.engine.execution import Plan
    from harness.results.folder import RunFolder
    from harness.results.records import Run

# These change how fast a run goes, and not what it finds.
_FREE_ON_RESUME = ("jobs", "spec_timeout", "no_cache")


def declare(parser: argparse.ArgumentParser) -> None:
    common.declare_cases(parser)
    common.declare_devices(parser, "the built-in ones")
    add = parser.add_argument
    add("--out", type=Path, metavar="DIR", help="the run folder (default: a new one under reports/)")
    common.declare_tolerance(parser)
    add(
        "--modes",
        default="sync",
        metavar="MODES",
        help="execution modes, with commas, or all (default: sync)",
    )
    add("--baseline", type=Path, metavar="FILE", help="fail only on what differs from it")
    add(
        "--retries",
        type=common.whole_number(0, 100),
        metavar="N",
        help="more tries for an unexpected failure (default: 1)",
    )
    add("--fail-on-flaky", action="store_true", help="exit with 1 if a case fails and then passes")
    add("--resume", type=Path, metavar="DIR", help="run what this run folder still lacks")
    common.declare_history(parser)


def execute(options: argparse.Namespace) -> int:
    return _resume(options) if options.resume else _start(options)


def _start(options: argparse.Namespace) -> int:
    from harness.engine.resuming import describe_run
    from harness.results.baselines import read_baseline
    from harness.results.folder import RunFolder

    plan, problems = _plan(options)
    if not plan.sources:
        raise InputError("\n".join(problems))
    baseline = read_baseline(options.baseline) if options.baseline else None
    run = describe_run(options.typed, options.tolerance, plan.sources)
    run.named_devices, run.shard, run.fail_on_flaky = options.devices, options.shard, options.fail_on_flaky
    with writing(RunFolder.create(options.out)) as folder:
        folder.keep_baseline(baseline)
        folder.write_run(run)
        return _carry_out(options, plan, problems, folder, run)


def _resume(given: argparse.Namespace) -> int:
    from harness.engine.resuming import check_sources
    from harness.results.folder import RunFolder

    plain = vars(given.parser.parse_args([]))
    changed = {name for name, default in plain.items() if getattr(given, name) != default} - {"resume"}
    if changed - set(_FREE_ON_RESUME):
        raise ConfigError("--resume repeats the run's own command; only -j and --spec-timeout can go with it")
    folder = RunFolder(given.resume.absolute())
    run = folder.read_run()
    if run.command[1:2] != ["run"] or not run.directory:
        raise InputError(f"{given.resume} was not made by `harness run`; resume the runs that it came from")
    options = given.parser.parse_intermixed_args(run.command[2:])
    vars(options).update({name: getattr(given, name) for name in changed})
    # Its paths are relative to there. A checkout that has moved can be resumed from its new place.
    with contextlib.chdir(run.directory if os.access(run.directory, os.X_OK) else "."):
        plan, problems = _plan(options)
        check_sources(run, plan.sources)
        folder.claim()
        with writing(folder):
            return _carry_out(options, plan, problems, folder, run)


def _plan(options: argparse.Namespace) -> tuple["Plan", list[str]]:
    from harness.devices.config import DEFAULT_DEVICES, load_config
    from harness.engine.execution import Device, Plan
    from harness.engine.modes import parse_modes
    from harness.loading.sources import find_sources

    devices = [
        Device.of(entry) for entry in load_config(options.config).select(options.devices or DEFAULT_DEVICES)
    ]
    sources, problems = find_sources(options.paths)
    model_flags.check(options, sources)
    settings = parse_modes(options.modes), options.retries, options.jobs, options.spec_timeout
    return Plan(sources, devices, common.selection(options), *settings), problems


def _carry_out(
    options: argparse.Namespace, plan: "Plan", problems: list[str], folder: "RunFolder", run: "Run"
) -> int:
    from rich.console import Console

    from harness.engine.execution import Execution
    from harness.engine.recorder import Recorder
    from harness.report.progress import Progress

    progress = Progress(Console(stderr=True, highlight=False))
    recorder = Recorder(folder, run, folder.read_baseline(), progress, repeat_flags(options))
    execution = Execution(plan, recorder)
    with on_signals(execution.interrupt):
        with progress:
            for problem in problems:
                recorder.problem(problem, InputError.exit_code)
            code = execution.run()
        common.report(folder, options.history)
    return code


def repeat_flags(options: argparse.Namespace) -> list[str]:
    config = ["--config", str(options.config)] if options.config else []
    tolerance = ["--tolerance", options.tolerance] if options.tolerance != "cts" else []
    return (
        config
        + tolerance
        + (["--variations", options.variations] if vars(options).get("variations") == "auto" else [])
        + model_flags.repeat(options)
    )


@contextlib.contextmanager
def writing(folder: "RunFolder") -> Iterator["RunFolder"]:
    try:
        yield folder
    except BrokenPipeError:
        raise
    except OSError as error:
        advice = f"put that right, then `harness run --resume {folder.path}`"
        raise DeviceError(f"cannot write the run folder: {error.strerror}; {advice}") from None
    finally:
        folder.close()


@contextlib.contextmanager
def on_signals(interrupt: Callable[[], None]) -> Iterator[None]:
    numbers = signal.SIGINT, signal.SIGTERM
    before = {number: signal.signal(number, lambda *_: interrupt()) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
