"""Run seeded random graphs on a device, judged against the reference."""

import argparse
import threading
from pathlib import Path

from harness.cli import common, run


def declare(parser: argparse.ArgumentParser) -> None:
    common.declare_one_device(parser)
    add = parser.add_argument
    add("--seed", type=common.whole_number(0, 2**32 - 1), default=0, metavar="N", help="(default: 0)")
    add(
        "--count",
        type=common.whole_number(1, 2**32 - 1),
        default=200,
        metavar="N",
        help="graphs (default: 200)",
    )
    add("--out", type=Path, metavar="DIR", help="the run folder (default: a new one under reports/)")


def execute(options: argparse.Namespace) -> int:
    from rich.console import Console

    from harness.engine.recorder import Recorder
    from harness.engine.resuming import describe_run
    from harness.report.progress import Progress
    from harness.results.folder import RunFolder
    from harness.triage.fuzzing import fuzz

    interrupted = threading.Event()
    with (
        common.open_device(options) as session,
        run.writing(RunFolder.create(options.out)) as folder,
        run.on_signals(interrupted.set),
    ):
        record = describe_run(options.typed, options.tolerance)
        record.named_devices = [session.rules.entry]
        with Progress(Console(stderr=True, highlight=False)) as progress:
            recorder = Recorder(folder, record, None, progress, run.repeat_flags(options))
            fuzz(session, recorder, folder.path, options.seed, options.count, interrupted.is_set)
        code = recorder.finish([], interrupted.is_set())
        common.report(folder, None)
    return code
