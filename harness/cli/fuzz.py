"""Run seeded random graphs on a device, judged against the reference."""

import argparse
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
    from harness.engine.lifecycle import describe_run, recording
    from harness.report.progress import Progress
    from harness.results.folder import RunFolder
    from harness.triage.fuzzing import fuzz

    with common.open_device(options) as session:
        record = describe_run(options.typed, options.tolerance)
        record.named_devices = [session.rules.entry]
        folder = RunFolder.create(options.out, record)
        with recording(folder, record, Progress(), run.repeat_flags(options)) as recorder:
            fuzz(session, recorder, folder.path, options.seed, options.count)
    return recorder.finish()
