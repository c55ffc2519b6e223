"""The `harness` command. Each subcommand's file declares its flags, and imports its work only when run."""

import argparse
import sys
from collections.abc import Sequence

from harness import __version__
from harness.cli import (
    baseline,
    devices,
    diff,
    doctor,
    download,
    export,
    faults,
    fuzz,
    listing,
    locate,
    merge,
    reduce,
    report,
    run,
)
from harness.cli.common import complain
from harness.cli.starting import head_start, logging_to
from harness.cli.streams import silence, standard_streams
from harness.errors import DeviceError, HarnessError

_COMMANDS = {
    "run": run,
    "list": listing,
    "export": export,
    "download": download,
    "devices": devices,
    "doctor": doctor,
    "faults": faults,
    "fuzz": fuzz,
    "locate": locate,
    "reduce": reduce,
    "report": report,
    "baseline": baseline,
    "diff": diff,
    "merge": merge,
}
_WRITE_FILES = ("run", "export", "fuzz", "locate", "reduce", "report", "baseline", "merge")


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs a command line, without the program's name, and returns its exit code."""
    typed = list(sys.argv[1:] if arguments is None else arguments)
    with standard_streams(output_is_the_work=not typed or typed[0] not in _WRITE_FILES):
        try:
            options = _parse(typed)
            with logging_to(options.log_file), head_start(options.command, arguments is None, typed):
                code: int = _COMMANDS[options.command].execute(options)
            sys.stdout.flush()
        except HarnessError as error:
            complain(str(error))
            return error.exit_code
        except KeyboardInterrupt:
            return 130
        except BrokenPipeError:  # as in `harness list | head`
            silence(sys.stdout.fileno())
            return 141
        except OSError as error:
            complain(f"{error.filename or 'harness'}: {error.strerror or error}")
            return DeviceError.exit_code
    return code


def _parse(typed: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="harness", description="A conformance harness for on-device NPUs.")
    parser.add_argument("--version", action="version", version=f"npu-harness {__version__}")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, command in _COMMANDS.items():
        # An abbreviation that works today could become ambiguous when a flag is added.
        subparser = subparsers.add_parser(
            name, help=command.__doc__, description=command.__doc__, allow_abbrev=False
        )
        subparser.set_defaults(command=name, typed=["harness", *typed], parser=subparser)
        command.declare(subparser)
        subparser.add_argument(
            "--log-file", metavar="FILE", help="append each adb call, restart and wait to it"
        )
    if typed and typed[0] in _COMMANDS:  # so that paths may follow flags
        return subparsers.choices[typed[0]].parse_intermixed_args(typed[1:])
    return parser.parse_args(typed)
