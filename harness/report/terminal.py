"""The matrix, the findings and the verdict, as a run leaves them in the terminal."""

import string
from collections.abc import Sequence
from pathlib import Path

from rich.console import Console
from rich.text import Text

from harness.judge.status import Status
from harness.report.findings import FindingGroup, diagnosis_of, precision_of
from harness.report.summary import Summary
from harness.report.tally import Mark, Tally, mark_of
from harness.report.text import abridged, counted, listed, one_line, printable, shortened
from harness.results.folder import HTML
from harness.results.records import Problem

_FINDINGS_SHOWN = 10
_REASONS_SHOWN = 5
_MODELS_SHOWN = 10
_ROWS_SHOWN = 30
_NAME_WIDTH = 30
_MESSAGE_LENGTH = 1000
_STYLES = {
    Mark.FAILED: "bold red",
    Mark.CHANGED: "bold magenta",
    Mark.INVALID: "magenta",
    Mark.LOST: "bold red",
    Mark.FLAKY: "yellow",
    Mark.KNOWN: "blue",
    Mark.DECLINED: "yellow",
    Mark.PASSED: "green",
}


def plain(text: str, style: str = "") -> Text:
    """Text from a spec or a device, which must never be read as markup or escape codes."""
    return Text(printable(text), style)


def problem_text(problem: Problem) -> Text:
    if problem.exit_code:
        return plain(problem.message, "red")
    return plain(f"warning: {problem.message}", "yellow")


def signs(console: Console, marked: Sequence[tuple[Mark, int]]) -> Text:
    return Text(" ").join(Text(f"{_sign(console, mark)} {count:,}", _STYLES[mark]) for mark, count in marked)


def show(console: Console, summary: Summary, folder: Path) -> None:
    blocks = []
    if summary.results:
        letters, matrix = _matrix(console, summary)
        blocks += [
            matrix,
            _devices(summary, letters),
            _models(summary),
            _reasons(summary),
            *_findings(summary),
        ]
    # The run's own problems were printed as they arose, and without results they are still in sight.
    problems = summary.problems[0 if summary.results else len(summary.run.problems) :]
    path = Text(one_line(f"Report: {folder / HTML}"), no_wrap=True)
    blocks.append([*map(problem_text, problems), *_verdict(summary), path])
    lines = (line for block in blocks if block for line in (Text(), *block))
    if console.is_terminal:  # a log keeps its lines whole, for grep
        lines = (part for line in lines for part in _wrapped(console, line))
    console.print(Text("\n").join(lines), soft_wrap=True)


def _wrapped(console: Console, line: Text) -> list[Text]:
    """Breaks a line between words, unless it is there to be copied."""
    if line.no_wrap or line.cell_len <= console.width:
        return [line]
    first, *rest = line.wrap(console, max(console.width - 4, 20))
    return [first, *(Text("    ") + part for part in rest)]


def _sign(console: Console, mark: Mark) -> str:
    return mark.ascii_sign if console.options.ascii_only else mark.sign


def _matrix(console: Console, summary: Summary) -> tuple[dict[str, str], list[Text]]:
    """Counts where they fit, and otherwise one sign a cell under a letter. Returns the letters too."""
    devices, rows = list(summary.totals), _rows(summary)
    names = [Text("Operation", "bold"), *(_name(name, _NAME_WIDTH) for name in rows)]
    columns = [
        [_name(device, 24, "bold"), *(signs(console, row[device].marked) for row in rows.values())]
        for device in devices
    ]
    lines, letters = _aligned([names, *columns], gap=3), {}
    if max(line.cell_len for line in lines) > console.width:
        letters = {device: _letters(number) for number, device in enumerate(devices)}
        columns = [
            [Text(letters[device], "bold"), *(_worst(console, row[device]) for row in rows.values())]
            for device in devices
        ]
        room = console.width - max(name.cell_len for name in names)
        fitting = max(room // (len(letters[devices[-1]]) + 1), 1)
        tables = ([names, *columns[start : start + fitting]] for start in range(0, len(devices), fitting))
        lines = [line for table in tables for line in _aligned(table, gap=1)]
    legend = (f"{_sign(console, mark)} {summary.words(mark)}" for mark, _ in summary.overall.marked)
    return letters, [*lines, Text("  ".join(legend), "dim")]


def _rows(summary: Summary) -> dict[str, dict[str, Tally]]:
    """In a long matrix, the operations that need no attention share a row."""
    rows = dict(summary.matrix)
    if len(rows) > _ROWS_SHOWN:
        quiet = [rows.pop(name) for name in list(rows) if all(t.is_quiet for t in rows[name].values())]
        if quiet:
            name = f"({counted(len(quiet), 'other operation' if rows else 'operation')})"
            rows[name] = {device: Tally.sum(row[device] for row in quiet) for device in summary.totals}
    return rows | {"Total": summary.totals} if len(rows) > 1 else rows


def _worst(console: Console, tally: Tally) -> Text:
    for mark, _ in tally.marked:
        return Text(_sign(console, mark), _STYLES[mark])
    return Text(" ")


def _letters(number: int) -> str:
    more, last = divmod(number, 26)
    return (_letters(more - 1) if more else "") + string.ascii_uppercase[last]


def _name(name: str, width: int, style: str = "") -> Text:
    return Text(abridged(name, width), style)


def _aligned(columns: Sequence[Sequence[Text]], gap: int) -> list[Text]:
    """A table, at a fraction of the cost of rich's own."""
    widths = [max(cell.cell_len for cell in column) + gap for column in columns]
    lines = []
    for cells in zip(*columns, strict=True):
        line = Text()
        for cell, width in zip(cells, widths, strict=True):
            line.append(cell).append(" " * (width - cell.cell_len))
        line.rstrip()
        lines.append(line)
    return lines


def _devices(summary: Summary, letters: dict[str, str]) -> list[Text]:
    lines = []
    for device, tally in summary.totals.items():
        identity = summary.run.devices.get(device) or ", ".join(summary.labels(device)) or "unknown driver"
        name = one_line(f"{letters.get(device, '')} {device}".lstrip())
        lines += [
            Text.assemble((name, "bold"), one_line(f": {identity}")),
            Text(f"  coverage {tally.coverage}, correctness {tally.correctness}: {tally}"),
            *(Text(f"  {one_line(note)}", "dim") for note in summary.notes(device)),
        ]
    return lines


def _models(summary: Summary) -> list[Text]:
    lines = []
    for result, facts in summary.models[:_MODELS_SHOWN]:
        status = Text(result.status, _STYLES[mark_of(result.status)])
        name = Text.assemble((one_line(result.case), "bold"), one_line(f" on {result.device}: "), status)
        if len(facts) == 1:
            lines.append(name.append(f", {result.metrics}"))
        else:
            lines += [name, *(Text(f"  {label}: {one_line(fact)}") for label, fact in facts)]
    return lines + _more(len(summary.models) - _MODELS_SHOWN, "more whole model")


def _counted_status(finding: FindingGroup) -> Text:
    return Text(f"{len(finding.results):,} {finding.status_text}", _STYLES[finding.standing.mark])


def _reasons(summary: Summary) -> list[Text]:
    reasons = [finding for finding in summary.findings if finding.is_reason]
    lines = [
        Text.assemble(
            _counted_status(each), one_line(f" on {listed(each.devices)}{_such_as(each)}: "), _message(each)
        )
        for each in reasons[:_REASONS_SHOWN]
    ]
    return lines + _more(len(reasons) - _REASONS_SHOWN, "more reason")


def _such_as(finding: FindingGroup) -> str:
    return ", such as" if any(result.message != finding.example.message for result in finding.results) else ""


def _findings(summary: Summary) -> list[list[Text]]:
    """Failures that the baseline expects are left to the page."""
    found = [each for each in summary.findings if not each.is_reason and each.standing.mark is not Mark.KNOWN]
    shown = [_finding(finding, summary) for finding in found[:_FINDINGS_SHOWN]]
    return [*shown, _more(len(found) - _FINDINGS_SHOWN, "more finding")]


def _finding(finding: FindingGroup, summary: Summary) -> list[Text]:
    example = finding.example
    facts = [
        *((f"condition: {condition}", "bold") for condition in finding.conditions),
        (finding.against_baseline, "magenta"),
        (diagnosis_of(example) and f"diagnosis: {diagnosis_of(example)}", "bold"),
        (summary.history.since(finding.results), ""),
    ]
    case = f"  {'such as ' if len(finding.results) > 1 else ''}{example.case}"
    case = ", with ".join(filter(None, (case, precision_of(example))))
    return [
        Text.assemble(_counted_status(finding), one_line(f" {finding.subject} on {listed(finding.devices)}")),
        *(Text(f"  {one_line(fact)}", style) for fact, style in facts if fact),
        Text(one_line(case), "dim"),
        *([Text(f"  {_message(finding)}")] if example.message else []),
        *([Text(f"  {one_line(example.repeat)}", "cyan", no_wrap=True)] if example.repeat else []),
    ]


def _message(finding: FindingGroup) -> str:
    return printable(shortened(finding.example.message, _MESSAGE_LENGTH)).replace("\n", "\n  | ")


def _more(count: int, noun: str) -> list[Text]:
    return [Text(f"... and {counted(count, noun)} in the report")] if count > 0 else []


def _verdict(summary: Summary) -> list[Text]:
    def style(status: Status) -> str:
        return "" if summary.has_baseline else _STYLES[mark_of(status)]

    counts = [Text(f"{count:,} {status}", style(status)) for status, count in summary.overall.counts]
    verdict = Text.assemble(
        (f"{summary.verdict}: ", "bold green" if summary.is_green else "bold red"),
        Text(", ").join(counts) or "no results",
    )
    return [verdict, *([Text(f"Against the baseline: {summary.changes}")] if summary.changes else [])]
