"""CSV: a row for each result, with its standing against the baseline."""

import csv
import io
from collections.abc import Iterator
from functools import lru_cache

from harness.judge.metrics import Metrics
from harness.report.summary import Summary
from harness.report.text import one_line

COLUMNS = (
    *("spec", "case", "device", "mode", "status", "operations", "type", "labels", "tolerance"),
    *("change", "expected", "message", "diagnosis", "evidence", "computed_as", "rejected_at"),
    *("compile_ms", "execute_ms", "repeat", "artifacts", "broken_rule", "baseline_entries_not_run"),
    *("oracle", "translated", "runs", "failed_runs"),
    *(
        f"{kind}{name}"
        for kind in ("", "against_", "quantization_")
        for name in ("cosine", "sqnr_db", "top1")
    ),
    *("severity", "condition", "effective_bits"),
)
_PART_LENGTH = 1 << 16


def render_csv(summary: Summary) -> bytes:
    return b"".join(csv_parts(summary))


def csv_parts(summary: Summary) -> Iterator[bytes]:
    run = summary.run
    columns = {
        device: (
            " ".join(summary.labels(device)),
            f"{run.tolerance} with overrides" if run.overrides.get(device) else run.tolerance,
        )
        for device in summary.totals
    }
    not_run = len(summary.not_run) if summary.has_baseline else ""
    cell = lru_cache(512)(safe_cell)
    content = io.StringIO()
    writer = csv.writer(content)
    writer.writerow(COLUMNS)
    for r, standing in summary.wrong_first():
        words = (
            *(r.spec, r.case, r.device, r.mode, r.status, " ".join(r.operations), r.type, *columns[r.device]),
            *(standing.change, standing.expected, r.message, " ".join(r.diagnosis), r.evidence),
            *(r.computed_as, r.rejected_at),
        )
        last = cell(r.repeat), cell(r.artifacts), cell(r.broken_rule), not_run
        writer.writerow(
            (*map(cell, words), r.compile_ms, r.execute_ms, *last, cell(r.oracle), r.translated or "")
            + ((r.runs, r.failed_runs) if r.runs else ("", ""))
            + _figures(r.metrics)
            + (r.severity, cell(r.condition), r.effective_bits)
        )
        if content.tell() > _PART_LENGTH:
            yield content.getvalue().encode()
            content = io.StringIO()
            writer = csv.writer(content)
    yield content.getvalue().encode()


def _figures(metrics: Metrics | None) -> tuple[float | None, ...]:
    if not metrics:
        return (None,) * 9
    kinds = metrics, metrics.against, metrics.quantization
    return tuple(x for m in kinds for x in ((m.cosine, m.sqnr_db, m.top1) if m else (None,) * 3))


def safe_cell(text: str | None) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    line = one_line(text or "")
    return f"'{line}" if line.lstrip().startswith(("=", "+", "-", "@")) else line
