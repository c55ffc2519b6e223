"""CSV: a row for each result, with its standing against the baseline."""

import csv
import io
from functools import cache

from harness.report.summary import Summary
from harness.report.text import one_line

COLUMNS = (
    *("spec", "case", "device", "mode", "status", "operations", "type", "labels", "tolerance"),
    *("change", "expected", "message", "diagnosis", "evidence", "computed_as", "rejected_at"),
    *("compile_ms", "execute_ms", "repeat", "artifacts"),
)


def render_csv(summary: Summary) -> bytes:
    run = summary.run
    columns = {
        device: (
            " ".join(summary.labels(device)),
            run.tolerance + " with overrides" * bool(run.overrides.get(device)),
        )
        for device in summary.totals
    }
    cell = cache(_cell)
    content = io.StringIO()
    writer = csv.writer(content)
    writer.writerow(COLUMNS)
    for r, standing in zip(summary.results, summary.standings, strict=True):
        words = (
            *(r.spec, r.case, r.device, r.mode, r.status, " ".join(r.operations), r.type, *columns[r.device]),
            *(standing.change, standing.expected, r.message, " ".join(r.diagnosis), r.evidence),
            *(r.computed_as, r.rejected_at),
        )
        writer.writerow((*map(cell, words), r.compile_ms, r.execute_ms, _cell(r.repeat), _cell(r.artifacts)))
    return content.getvalue().encode()


def _cell(text: str | None) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    line = one_line(text or "")
    return f"'{line}" if line.lstrip().startswith(("=", "+", "-", "@")) else line
