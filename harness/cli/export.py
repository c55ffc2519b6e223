"""Write each spec's cases as a case file, which holds no code, or as models."""

import argparse
from functools import partial
from pathlib import Path

from harness.cli import common
from harness.errors import ConfigError, InputError
from harness.formats.registry import writable


def declare(parser: argparse.ArgumentParser) -> None:
    common.declare_cases(parser)
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="DIR", help="it mirrors the input's tree")
    add("--format", choices=("cases", *writable()), default="cases", help="(default: %(default)s)")
    add("--gzip", action="store_true", help="write .cases.json.gz files")
    add(
        "--keep-types",
        action="store_true",
        help="write models for a delegate, without the type changes that the format's own kernels need",
    )


def execute(options: argparse.Namespace) -> int:
    if options.format != "cases":
        if options.gzip:
            raise ConfigError(f"--gzip is for case files; leave it out with --format {options.format}")
        return _export_models(options)
    if options.keep_types:
        raise ConfigError(f"--keep-types is for models; add --format {' or '.join(writable())}")
    return _export_cases(options)


def _export_cases(options: argparse.Namespace) -> int:
    from harness.loading.export import destinations, export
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


def _export_models(options: argparse.Namespace) -> int:
    from harness.loading.export import export_models, model_folders
    from harness.report.summary import counted, printable

    reading = common.Reading(options)
    model_format = writable()[options.format]
    planned = model_folders(reading.sources, options.out)
    written = left_out = 0
    write = partial(export_models, options.out, planned, model_format, not options.keep_types)
    for source, models in reading.each(write):
        written += models.written
        left_out += len(models.left_out)
        for case, reason in models.left_out.items():
            print(printable(f"{source.spec}: no model for {case}: {reason}"))
    if written:
        rest = f", and none for {counted(left_out, 'case')}" if left_out else ""
        print(printable(f"Wrote {counted(written, 'model')} under {options.out}{rest}"))
    elif left_out:
        raise InputError(f"no selected case can be written as {model_format.noun}; select others")
    return reading.exit_code(written)
