"""Write a run's statuses as a baseline, keeping the reasons that the file already gives."""

import argparse
import os
from pathlib import Path

from harness.cli import common, run
from harness.errors import InputError


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="a run folder")
    parser.add_argument(
        "--out", type=Path, required=True, metavar="FILE", help="the baseline to write or update"
    )


def execute(options: argparse.Namespace) -> int:
    from harness.judge.baseline import Baseline
    from harness.judge.status import Status
    from harness.report.summary import counted
    from harness.results.baselines import baseline_text, read_baseline, updated
    from harness.results.changes import shortcomings
    from harness.results.folder import RunFolder, replace_file

    folder = RunFolder(options.folder)
    record, results = run.read(folder), folder.read_results()
    lost = sum(result.status is Status.LOST for result in results)
    if lost == len(results):
        raise InputError(f"{options.folder} has no result to make a baseline from")
    try:
        exists = options.out.exists() and options.out.stat().st_size
        baseline = updated(read_baseline(options.out) if exists else Baseline(), record, results)
        options.out.parent.mkdir(parents=True, exist_ok=True)
        replace_file(Path(os.path.realpath(options.out)), baseline_text(baseline).encode())
    except OSError as error:
        raise InputError(f"{options.out}: cannot write it: {error.strerror}") from None
    if lost or shortcomings(record, results):
        common.complain(
            f"{options.folder} is not complete; entries for cases with no result are left as they were"
        )
    print(f"Wrote {counted(len(baseline.entries), 'expectation')} to {options.out}")
    return 0
