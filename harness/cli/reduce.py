"""Shrink a failing case while it fails in the same way, and write it as a spec, a case file and a model."""

import argparse
import os
from pathlib import Path
from typing import TYPE_CHECKING

from harness import limits
from harness.cli import common, model_flags
from harness.errors import ConfigError, InputError
from harness.formats.registry import writable

if TYPE_CHECKING:
    from harness.ir import Case


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs=1, type=Path, metavar="PATH", help="a spec, a case file, a model or a folder")
    add("--case", dest="cases", nargs=1, default=[], metavar="NAME", help="needed if PATH holds several")
    common.declare_one_device(parser)
    add("--out", type=Path, required=True, metavar="DIR")
    add(
        "--tries",
        type=common.whole_number(0, 10**9),
        default=1000,
        metavar="N",
        help="runs on the device (default: 1000)",
    )
    common.declare_cache(parser)
    model_flags.declare(parser)
    parser.set_defaults(expression="", shard=None, jobs=1, spec_timeout=limits.SPEC_SECONDS)


def execute(options: argparse.Namespace) -> int:
    from harness.report.summary import printable
    from harness.triage.reduced_files import CASE_FILE, SPEC, write_and_check
    from harness.triage.reducing import Reducer

    for name in (SPEC, CASE_FILE, *writable()):
        if os.path.lexists(options.out / name):
            raise ConfigError(f"{options.out} already holds {name}; give --out a new folder")
    case = _the_case(options)
    try:
        options.out.mkdir(parents=True, exist_ok=True)
        with common.open_device(options) as session:
            reducer = Reducer(session, options.tries)
            smallest = reducer.reduce(case)
            small, verdict = smallest.task.case, f"{smallest.judgement.status}: {smallest.judgement.message}"
            place = f"{session.column}, {session.identity}"
            story = f"Reduced from {case.name}.\nOn {place}, under {options.tolerance}: {verdict}"
            notes = list(write_and_check(smallest, session, options.out, printable(story)))
    except OSError as error:
        raise InputError(f"cannot write to {options.out}: {error.strerror}") from None
    lines = [f"{_size(case)} -> {_size(small)}, in {reducer.tries:,} tries", verdict]
    if reducer.stopped_by:
        lines.append(f"It may not be the smallest: {reducer.stopped_by}.")
    print(printable("\n".join(lines + notes)))
    return 0


def _the_case(options: argparse.Namespace) -> "Case":
    from harness.loading.loader import as_they_are

    options.variations = "auto" if any("_auto_" in name for name in options.cases) else "spec"
    reading = common.Reading(options)
    cases = [case for _, found in reading.each(as_they_are) for case in found]
    if len(cases) != 1:
        named = f' named "{options.cases[0]}"' if options.cases else ""
        raise InputError(
            f"{options.paths[0]} holds {len(cases)} cases{named}; name one with --case, from `harness list`"
        )
    return cases[0]


def _size(case: "Case") -> str:
    from harness.report.summary import counted

    main = case.graphs[0]
    values = sum(x.array().size for x in main.operands if x.type.kind.is_tensor)
    names = f" ({', '.join(op.type for op in main.operations)})" if len(main.operations) <= 3 else ""
    return f"{counted(len(main.operations), 'operation')}{names} and {counted(values, 'value')}"
