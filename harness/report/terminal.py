"""The matrix, the failures and the verdict, as a run leaves them in the terminal."""

from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from harness.judge.status import Status
from harness.report.summary import Summary, Tally, counted, printable
from harness.results.folder import HTML, RESULTS

_FAILURES_SHOWN = 10
_REASONS_SHOWN = 5
_COLUMN_WIDTH = 18


def plain(text: str, style: str = "") -> Text:
    """Text from a spec or a device, which must never be read as markup or escape codes."""
    return Text(printable(text), style)


def style_of(status: Status) -> str:
    if status is Status.PASS:
        return "green"
    return "bold red" if status.is_failure or status is Status.LOST else "yellow"


def tally_text(tally: Tally, separator: str = ", ") -> Text:
    return Text(separator).join(
        Text(f"{count:,} {status}", style_of(status)) for status, count in tally.counts
    )


def show(console: Console, summary: Summary, folder: Path) -> None:
    if summary.results:
        _show_matrix(console, summary)
        _show_devices(console, summary)
        _show_reasons(console, summary)
        _show_failures(console, summary, folder)
    console.print()
    for problem in summary.run.problems if summary.results else ():
        console.print(plain(problem.message, "red"), soft_wrap=True)
    verdict = Text(f"{summary.verdict}: ", "bold green" if summary.run.exit_code == 0 else "bold red")
    console.print(verdict + Text(str(summary.overall), "not bold default"), soft_wrap=True)
    console.print(plain(f"Report: {folder / HTML}"), soft_wrap=True)


def _show_matrix(console: Console, summary: Summary) -> None:
    devices = list(summary.totals)
    # Many devices go in several tables, one below another, and not in columns too narrow to read.
    fitting = max((console.width - max(map(len, summary.matrix)) - 2) // _COLUMN_WIDTH, 1)
    for start in range(0, len(devices), fitting):
        shown = devices[start : start + fitting]
        table = Table(box=box.SIMPLE, show_footer=True, show_edge=False, pad_edge=False)
        table.add_column("Operation", "Total", no_wrap=True)
        for device in shown:
            heading = plain(device) + Text(f"\n{', '.join(summary.labels(device))}", "not bold yellow")
            table.add_column(
                heading, tally_text(summary.totals[device], "\n"), justify="right", overflow="fold"
            )
        for operation, cells in summary.matrix.items():
            table.add_row(plain(operation), *(tally_text(cells[device], "\n") for device in shown))
        console.print()
        console.print(table)


def _show_devices(console: Console, summary: Summary) -> None:
    console.print()
    for device, identity in summary.run.devices.items():
        console.print(Text.assemble(plain(device, "bold"), plain(f": {identity}")))
        if caveats := summary.totals[device].caveats:
            listed = ", ".join(f"{count:,} {caveat}" for caveat, count in sorted(caveats.items()))
            console.print(plain(f"  of its passes: {listed}"))


def _show_reasons(console: Console, summary: Summary) -> None:
    reasons = summary.reasons
    if reasons:
        console.print()
    for device, status, message, count in reasons[:_REASONS_SHOWN]:
        console.print(
            Text.assemble((f"{count:,} {status}", style_of(status)), plain(f" on {device}: {message}"))
        )
    if len(reasons) > _REASONS_SHOWN:
        console.print(f"... and {counted(len(reasons) - _REASONS_SHOWN, 'more reason')} in the report")


def _show_failures(console: Console, summary: Summary, folder: Path) -> None:
    failures = summary.failures
    for result in failures[:_FAILURES_SHOWN]:
        console.print()
        heading = Text.assemble(
            (result.status, style_of(result.status)), plain(f" {result.case} on {result.device}")
        )
        for line in (heading, plain(f"  {result.message}"), plain(f"  {result.repeat}", "cyan")):
            console.print(line, soft_wrap=True)
    if len(failures) > _FAILURES_SHOWN:
        more = counted(len(failures) - _FAILURES_SHOWN, "more failure")
        console.print(plain(f"\n... and {more} in {folder / RESULTS}"), soft_wrap=True)
