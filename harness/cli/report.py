"""Rebuild a run folder's reports, whether or not the run finished."""

import argparse
from pathlib import Path

from harness.cli import common
from harness.errors import ConfigError, DeviceError


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR")
    common.declare_history(parser)


def execute(options: argparse.Namespace) -> int:
    from harness.results.folder import RunFolder

    if options.history and not options.history.is_dir():
        raise ConfigError(f"--history: {options.history} is not a folder; give one that holds earlier runs")
    try:
        summary = common.report(RunFolder(options.folder), options.history)
    except OSError as error:
        raise DeviceError(f"cannot rebuild the reports in {options.folder}: {error.strerror}") from None
    return DeviceError.exit_code if summary.is_incomplete else 0
