"""The support table as Markdown and as CSV. They hold no path, so that they can be published."""

import csv
import io
from collections import Counter
from collections.abc import Iterator

from harness.report.markdown import escaped, table
from harness.report.public import identity_facts, run_facts
from harness.report.spreadsheet import safe_cell
from harness.report.summary import Summary
from harness.report.support import Cell, DeviceSupport, Level, Outcome
from harness.report.text import counted

QUOTES_SHOWN = 4
TITLES = {
    Outcome.WRONG: "Taken, but not right",
    Outcome.FAILED: "Taken, but not right",
    Outcome.IMPRECISE: "Taken, but not right",
    Outcome.RIGHT: "Right, but in another type (*)",
    Outcome.REFUSED: "Not taken",
    Outcome.NOT_TESTED: "Not tested",
}
METHOD = (
    "A figure such as 9/12 is the cases that came out right, of those that were tested. A type that is blank "
    "had no case. Graphs of several operations and invalid cases are left out. Relaxed is float32 that may "
    "be computed in float16, and w8 or w4 is weights of that many bits."
)


def caveat(summary: Summary) -> str:
    """Why the table may be less than the whole, if it may."""
    if summary.run.exit_code in (None, 130) or summary.is_incomplete:
        return "The run is incomplete, so the table holds only the cases that ran."
    if summary.run.request and not summary.run.is_unfiltered:
        return "The run was of chosen cases, so the table holds only those."
    return ""


def support_csv(summary: Summary) -> Iterator[bytes]:
    counts = [each.name.lower() for each in Outcome]
    yield _csv(
        [["device", "driver", "labels", "tolerance", "operation", "type", "support", *counts, "reasons"]]
    )
    for device in summary.totals:
        identity, support = summary.run.devices.get(device), summary.support.of(device)
        driver, labels = identity.driver if identity else "", ", ".join(summary.labels(device))
        start = device, driver, labels, summary.run.tolerance_of(device)
        types = support.types
        yield _csv(
            [
                [*map(safe_cell, (*start, operation, kind)), cell.level.words, *cell.counts, _reasons(cell)]
                for operation, row in sorted(support.cells.items())
                for kind in types
                if (cell := row.get(kind))
            ]
        )


def _csv(rows: list[list[object]]) -> bytes:
    content = io.StringIO()
    csv.writer(content).writerows(rows)
    return content.getvalue().encode()


def _reasons(cell: Cell) -> str:
    return safe_cell("; ".join(f"{reason.words} ({count})" for reason, count in sorted(cell.reasons.items())))


def support_markdown(summary: Summary) -> Iterator[bytes]:
    for device in summary.totals:
        yield "".join(f"{block}\n\n" for block in _device(summary, device) if block).encode()
    key = ([f"{each.sign} {each.words}", each.meaning] for each in Level)
    yield f"## How to read it\n\n{table(['Sign', 'Meaning'], key)}\n\n{METHOD}\n".encode()


def _device(summary: Summary, device: str) -> Iterator[str]:
    support = summary.support.of(device)
    yield f"## What {escaped(summary.labelled(device))} takes"
    facts = [*identity_facts(summary, device), *run_facts(summary, device)]
    yield "\n".join(f"- {escaped(name)}: {escaped(fact)}" for name, fact in facts)
    yield caveat(summary)
    if not support.cells:
        yield "The run has no case of a single operation on this device."
        return
    totals = {operation: Cell.sum(row.values()) for operation, row in sorted(support.cells.items())}
    levels = Counter(cell.level for cell in totals.values())
    shares = ", ".join(f"{levels[each]:,} {each.words}" for each in Level if levels[each])
    yield f"Of {counted(len(totals), 'operation')}: {shares}."
    types = support.types
    rows = (
        [escaped(operation), _cell(total), *(_cell(support.cells[operation].get(kind)) for kind in types)]
        for operation, total in totals.items()
    )
    yield table(["Operation", "All types", *map(escaped, types)], rows)
    yield from _why(support)


def _cell(cell: Cell | None) -> str:
    if cell is None:
        return ""
    figure = f" {cell.counts[Outcome.RIGHT]:,}/{cell.tested:,}" if cell.tested else ""
    return f"{cell.level.sign} {cell.level.words}{figure}" + ("\\*" if cell.is_substituted else "")


def _why(support: DeviceSupport) -> Iterator[str]:
    title = ""
    for reason, count, operations in support.reasons:
        if title != (title := TITLES[reason.outcome]):
            yield f"### {escaped(title)}"
        names = ", ".join(map(escaped, operations))
        quotes = (
            f"\n  - {times:,} such as: {escaped(quote)}"
            for quote, times in support.quotes(reason, QUOTES_SHOWN)
        )
        yield f"- **{escaped(reason.words)}** ({counted(count, 'case')}): {names}{''.join(quotes)}"
