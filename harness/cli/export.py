"""Write each spec's cases as a case file, which holds no code."""

import argparse
from functools import partial
from pathlib import Path

from harness.cli import common


def declare(parser: argparse.ArgumentParser) -> None:
    common.declare_cases(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="it mirrors the input's tree")
    parser.add_argument("--gzip", action="store_true", help="write .cases.json.gz files")


def execute(options: argparse.Namespace) -> int:
    from harness.engine.export import destinations, export
    from harness.report.summary import counted, printable

    reading = common.Reading(options)
    planned = destinations(reading.sources, options.out, options.gzip)
    counts = [count for _, count in reading.each(partial(export, planned)) if count]
    if counts:
        print(
            printable(
                f"Wrote {counted(sum(counts), 'case')} in {counted(len(counts), 'file')} under {options.out}"
            )
        )
    return reading.exit_code(sum(counts))
