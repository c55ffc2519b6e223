"""Join run folders, such as the shards of one run."""

import argparse
import contextlib
from pathlib import Path

from harness.cli import common
from harness.errors import DeviceError


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folders", nargs="+", type=Path, metavar="DIR")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new run folder")


def execute(options: argparse.Namespace) -> int:
    from harness.diagnosis import rerank
    from harness.files import as_text
    from harness.results.merging import merge

    try:
        merged = merge(options.folders, options.out, [as_text(word) for word in options.typed])
        with contextlib.closing(merged):
            merged.claim()
            rerank(merged)
        run = merged.read_run()
        for problem in run.problems:
            common.complain(problem.message)
        common.report(merged)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise DeviceError(f"cannot merge into {options.out}: {error.strerror}") from None
    return run.exit_code or 0
