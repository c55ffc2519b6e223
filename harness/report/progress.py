"""Progress while a run goes: live bars on a terminal, and plain lines now and then elsewhere."""

import os
import time
from typing import Self

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from harness.report.summary import Tally
from harness.report.terminal import plain, tally_text
from harness.results.records import Identity, Problem, Result

_PLAIN_PERIOD_SECONDS = 10.0


class Progress:
    def __init__(self, console: Console) -> None:
        self._console = console
        self._total = 0
        self._tallies: dict[str, Tally] = {}
        self._last_line: dict[str, float] = {}
        interactive = console.is_terminal and not console.is_dumb_terminal and not os.environ.get("CI")
        self._live = Live(console=console, get_renderable=self._bars, transient=True) if interactive else None

    def __enter__(self) -> Self:
        if self._live:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._live.stop()
            return
        for column in self._tallies if self._total else ():
            self._print_line(column)

    def device_opened(self, column: str, identity: Identity) -> None:
        self._tallies[column] = Tally()
        self._last_line[column] = time.monotonic()

    def cases_loaded(self, count: int) -> None:
        self._total += count

    def spec_printed(self, spec: str, output: str) -> None:
        self._console.print(plain(f"{spec} printed:\n{output.rstrip()}", "dim"), soft_wrap=True)

    def result_recorded(self, result: Result) -> None:
        self._tallies[result.device].add(result)
        if not self._live and time.monotonic() - self._last_line[result.device] > _PLAIN_PERIOD_SECONDS:
            self._print_line(result.device)

    def problem_found(self, problem: Problem) -> None:
        self._console.print(plain(problem.message, "red"), soft_wrap=True)

    def _print_line(self, column: str) -> None:
        tally = self._tallies[column]
        self._last_line[column] = time.monotonic()
        self._console.print(
            plain(f"{column}: {tally.statuses.total():,}/{self._total:,} ({tally})"), soft_wrap=True
        )

    def _bars(self) -> Table:
        table = Table.grid(padding=(0, 2))
        for column, tally in list(self._tallies.items()):
            done = sum(count for _, count in tally.counts)
            bar = ProgressBar(max(self._total, 1), done, width=24)
            table.add_row(plain(column), bar, f"{done:,}/{self._total:,}", tally_text(tally))
        if not self._tallies:
            table.add_row("Loading specs and opening devices...")
        return table
