"""Flags and steps that several commands share."""

import argparse
import math
import os
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from harness import limits
from harness.cli import model_flags
from harness.errors import InputError

if TYPE_CHECKING:
    from harness.engine.session import DeviceSession
    from harness.ir import Case
    from harness.loading.loader import LoadedSource
    from harness.loading.selection import Selection
    from harness.loading.sources import Source
    from harness.report.summary import Summary
    from harness.results.folder import RunFolder

T = TypeVar("T")


def declare_cases(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "paths",
        nargs="*",
        type=Path,
        metavar="PATH",
        help="specs, case files, models or folders, or bundled:full (default: bundled:quick)",
    )
    add(
        "-k",
        dest="expression",
        default="",
        metavar="EXPR",
        help="cases that match, as in 'pool and not nchw'",
    )
    add(
        "--case",
        dest="cases",
        action="append",
        default=[],
        metavar="NAME",
        help="the case with this exact name",
    )
    add(
        "-j",
        "--jobs",
        type=whole_number(1, 1024),
        default=_cores(),
        metavar="N",
        help="processes at once (default: the cores)",
    )
    add(
        "--variations",
        choices=["spec", "auto"],
        default="spec",
        help="auto adds the quantised and float16 forms of each float case",
    )
    add("--shard", type=_shard, metavar="I/N", help="the I-th of N equal parts, counting from 1")
    add(
        "--spec-timeout",
        type=_seconds,
        default=limits.SPEC_SECONDS,
        metavar="SECONDS",
        help="the deadline for loading one file (default: %(default)g)",
    )
    declare_cache(parser)
    model_flags.declare(parser)


def declare_cache(parser: argparse.ArgumentParser) -> None:
    """Nothing is cached any more, but scripts still pass this."""
    parser.add_argument("--no-cache", action="store_true", help="has no effect")


def declare_devices(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument(
        "--device",
        dest="devices",
        action="extend",
        type=_names,
        default=[],
        metavar="NAME",
        help=f"repeat it, or use commas (default: {default})",
    )
    declare_config(parser)


def declare_tolerance(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--tolerance", choices=["cts", "strict", "exact"], default="cts", help="(default: cts)"
    )


def declare_one_device(parser: argparse.ArgumentParser) -> None:
    """For a command that works on one device."""
    parser.add_argument("--device", required=True, metavar="NAME", help="a device, or one of its columns")
    declare_config(parser)
    declare_tolerance(parser)


def declare_repeat(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--repeat",
        type=whole_number(1, 10_000),
        default=1,
        metavar="N",
        help="run each case N times, for a fault that comes and goes",
    )


def declare_config(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--config", type=Path, metavar="FILE", help="(default: ./devices.yaml, or the bundled one)"
    )


def declare_history(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--history", type=Path, metavar="DIR", help="a folder of earlier runs, for trends")


def selection(options: argparse.Namespace) -> "Selection":
    from harness.loading.selection import Selection

    return Selection(
        options.expression,
        frozenset(options.cases),
        options.shard,
        options.variations == "auto",
        model_flags.read(options),
    )


def open_device(options: argparse.Namespace) -> "AbstractContextManager[DeviceSession]":
    """For a command that looks into failures, and so retries none."""
    from harness.engine.session import Rules, open_session
    from harness.judge import Profile

    rules = Rules(Profile(options.tolerance), retries=0, repeats=vars(options).get("repeat", 1))
    return open_session(options.device, options.config, rules)


def complain(message: str) -> None:
    from harness.report.summary import printable

    print(printable(message), file=sys.stderr)


def report(folder: "RunFolder", history: Path | None = None) -> "Summary":
    """Writes a run folder's reports, and shows the run in the terminal."""
    from rich.console import Console

    from harness.report import terminal
    from harness.report.files import write_reports

    summary = write_reports(folder, history, flat=True)
    terminal.show(Console(highlight=False), summary, folder.path)
    return summary


class Reading:
    """Goes through a command's sources, complaining of the bad ones and carrying on with the rest."""

    def __init__(self, options: argparse.Namespace) -> None:
        from harness.loading.loader import Loader
        from harness.loading.sources import find_sources

        self._loader = Loader(options.jobs, selection(options), options.spec_timeout, complain)
        self.sources, self._problems = find_sources(options.paths)
        model_flags.check(options, self.sources)
        for problem in self._problems:
            complain(problem)

    def each(
        self, action: Callable[["Source", list["Case"]], T], in_parts: bool = False
    ) -> Iterator[tuple["Source", T]]:
        """With `in_parts`, a model's cases come a few at a time, so that it is never in memory whole."""
        parts: dict[Source, list[Any]] = defaultdict(list)

        def keep(part: "LoadedSource[T]") -> None:
            parts[part.source].append(part.value)

        for loaded in self._loader.map(action, self.sources, keep if in_parts else None):
            yield from ((loaded.source, value) for value in parts.pop(loaded.source, ()))
            if loaded.output:
                complain(f"{loaded.source.spec} printed:\n{loaded.output.rstrip()}")
            if loaded.value is None:
                self._problems.append(loaded.problem)
                complain(loaded.problem)
            else:
                yield loaded.source, loaded.value

    def exit_code(self, cases: int) -> int:
        if not cases and not self._problems:
            raise InputError("no case was selected")
        return InputError.exit_code if self._problems else 0


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def whole_number(least: int, most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(f'"{text}" is not a whole number from {least} to {most}')
        return int(text)

    return parse


def _shard(text: str) -> tuple[int, int]:
    index, _, count = text.partition("/")
    if not (index.isdecimal() and count.isdecimal() and 1 <= int(index) <= int(count) <= 10_000):
        raise argparse.ArgumentTypeError(f'"{text}" is not I/N with I from 1 to N, such as 1/4')
    return int(index), int(count)


def _seconds(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds <= 86_400:
        raise argparse.ArgumentTypeError(f'"{text}" is not a number of seconds above 0 and up to a day')
    return seconds


def _names(text: str) -> list[str]:
    names = [name.strip() for name in text.split(",") if name.strip()]
    if not names:
        raise argparse.ArgumentTypeError("give a device's name")
    return names
