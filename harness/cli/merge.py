"""Join run folders, such as the shards of one run."""

import argparse
import contextlib
from pathlib import Path

from harness.cli import common, run
from harness.errors import DeviceError


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folders", nargs="+", type=Path, metavar="DIR")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new run folder")


def execute(options: argparse.Namespace) -> int:
    from harness.conditions.stating import state_conditions
    from harness.diagnosis import rerank
    from harness.files import as_text
    from harness.results.folder import RunFolder
    from harness.results.merging import merge

    try:
        parts = [(folder, run.read(folder)) for folder in map(RunFolder, options.folders)]
        with contextlib.closing(merge(parts, options.out, list(map(as_text, options.typed)))) as merged:
            rerank(merged)
            state_conditions(merged)
        whole = merged.read_run()
        for problem in whole.problems:
            common.complain(problem.message)
        common.report(merged)
    except OSError as error:
        raise DeviceError(f"cannot merge into {options.out}: {error.strerror}") from None
    return whole.exit_code or 0
