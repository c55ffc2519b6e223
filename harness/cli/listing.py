"""List the cases that specs and case files hold."""

import argparse
from typing import TYPE_CHECKING

from harness.cli import common

if TYPE_CHECKING:
    from harness.ir import Case
    from harness.loading.sources import Source


def declare(parser: argparse.ArgumentParser) -> None:
    common.declare_cases(parser)
    parser.add_argument(
        "-l", "--long", action="store_true", help="add the operations, type and spec, after tabs"
    )


def execute(options: argparse.Namespace) -> int:
    from harness.report.summary import printable

    reading = common.Reading(options)
    count = 0
    for _, rows in reading.each(_describe, in_parts=True):
        count += len(rows)
        for row in rows:
            print(printable("\t".join(row) if options.long else row[0]))
    return reading.exit_code(count)


def _describe(source: "Source", cases: list["Case"]) -> list[tuple[str, ...]]:
    from harness.ir.subject import subject_operations, subject_type

    return [
        (case.name, ",".join(subject_operations(case)), subject_type(case), source.spec) for case in cases
    ]
