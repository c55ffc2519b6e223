"""Progress while a run goes: live bars on a terminal, and plain lines now and then elsewhere."""

import os
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console, RenderableType
from rich.text import Text

from harness.report.summary import Summary
from harness.report.tally import Tally
from harness.report.terminal import plain, problem_text, show, signs
from harness.report.text import abridged, one_line
from harness.results.records import Identity, Problem, Result

if TYPE_CHECKING:
    from rich.live import Live

_PLAIN_PERIOD_SECONDS = 10.0
# A resumed run's earlier results all arrive at once, and are no measure of its speed.
_SETTLING_SECONDS = 0.5


@dataclass
class _Column:
    opened: float
    tally: Tally = field(default_factory=Tally)
    done: int = 0
    timed: int = 0
    latest: float = 0.0

    def pace(self, total: int) -> tuple[str, str]:
        """The rate and the time left, once they can be told."""
        if not self.timed:
            return "", ""
        now = self.latest if self.done >= total else time.monotonic()
        rate = self.timed / max(now - self.opened - _SETTLING_SECONDS, _SETTLING_SECONDS)
        minutes, seconds = divmod(round((total - self.done) / rate), 60)
        left = f"{minutes}:{seconds:02} left" if self.done < total else ""
        return f"{rate:,.{0 if rate >= 10 else 1}f}/s", left


class Observer:
    """Hears of a run as it goes, one call at a time. It is entered for as long as results may come."""

    def __enter__(self) -> None: ...
    def __exit__(self, *_: object) -> None: ...
    def device_opened(self, column: str, identity: Identity) -> None: ...
    def cases_loaded(self, count: int) -> None: ...
    def spec_printed(self, spec: str, output: str) -> None: ...
    def noted(self, message: str) -> None: ...
    def result_recorded(self, result: Result) -> None: ...
    def problem_found(self, problem: Problem) -> None: ...
    def reported(self, summary: Summary, folder: Path) -> None: ...


class Progress(Observer):
    def __init__(self, console: Console | None = None) -> None:
        console = self._console = console or Console(stderr=True, highlight=False)
        self._over = threading.Event()
        self._total = 0
        self._columns: dict[str, _Column] = {}
        self._live: Live | None = None
        if console.is_terminal and not console.is_dumb_terminal and not os.environ.get("CI"):
            from rich import live

            self._live = live.Live(console=console, get_renderable=self._bars, transient=True)

    def __enter__(self) -> None:
        if self._live:
            self._live.start()
        else:
            threading.Thread(target=self._print_now_and_then, daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self._over.set()
        if self._live:
            self._live.stop()
            return
        for column in self._columns if self._total else ():
            self._print_line(column)

    def device_opened(self, column: str, identity: Identity) -> None:
        self._columns[column] = _Column(time.monotonic())

    def cases_loaded(self, count: int) -> None:
        self._total += count

    def spec_printed(self, spec: str, output: str) -> None:
        self._console.print(plain(f"{spec} printed:\n{output.rstrip()}", "dim"), soft_wrap=True)

    def noted(self, message: str) -> None:
        self._console.print(plain(message, "dim"), soft_wrap=True)

    def result_recorded(self, result: Result) -> None:
        column = self._columns[result.device]
        column.tally.add(result)
        column.latest = time.monotonic()
        column.done += 1
        if column.latest - column.opened > _SETTLING_SECONDS:
            column.timed += 1

    def problem_found(self, problem: Problem) -> None:
        self._console.print(problem_text(problem), soft_wrap=True)

    def reported(self, summary: Summary, folder: Path) -> None:
        show(Console(highlight=False), summary, folder)

    def _print_now_and_then(self) -> None:
        """By the clock and not by results, so that a log shows life while a phone reboots."""
        while not self._over.wait(_PLAIN_PERIOD_SECONDS):
            for name, column in list(self._columns.items()):
                if column.done < self._total:
                    self._print_line(name)

    def _print_line(self, name: str) -> None:
        column = self._columns[name]
        count = f"{one_line(name)}: {column.done:,}/{self._total:,} ({column.tally})"
        self._console.print(Text(", ".join(filter(None, (count, *column.pace(self._total))))), soft_wrap=True)

    def _bars(self) -> RenderableType:
        from rich.progress_bar import ProgressBar
        from rich.table import Column, Table

        if not self._columns:
            return Text("Loading specs and opening devices...")
        width = self._console.width
        figures = (Column(justify="right", no_wrap=True) for _ in range(3))
        table = Table.grid(
            Column(no_wrap=True),
            Column(),
            *figures,
            Column(no_wrap=True),
            padding=(0, 1),
        )
        for name, column in list(self._columns.items()):
            table.add_row(
                Text(abridged(name, width // 4)),
                ProgressBar(max(self._total, 1), column.done, width=max(width // 4 - 8, 4)),
                f"{column.done:,}/{self._total:,}",
                *column.pace(self._total),
                signs(self._console, column.tally.marked),
            )
        return table
