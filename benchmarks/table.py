"""The rows and the machine that they were measured on, as Markdown and as JSON."""

import json
import os
import platform
import re
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np

import harness
from benchmarks.rows import Measured, Row, Skipped

_HEADINGS = ("Work", "Ours", "Beside", "Theirs", "Ratio", "Target", "Holds")


def machine() -> dict[str, str]:
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return {
        "processor": _processor(),
        "cores": str(os.cpu_count()),
        "memory": f"{memory / 2**30:.0f} GiB",
        "system": f"{platform.system()} {platform.machine()}",
        "load": f"{os.getloadavg()[0]:.1f}",
        "Python": platform.python_version(),
        "NumPy": np.__version__,
        "harness": harness.__version__,
    }


def _processor() -> str:
    listing = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", listing.read_text()) if listing.exists() else None
    return found[1] if found else platform.processor() or "unknown"


def as_markdown(rows: Sequence[Row]) -> str:
    lines = [_HEADINGS, ("---",) * len(_HEADINGS), *map(_cells, rows)]
    notes = [f"- {row.name}: {row.note}" for row in rows if row.note]
    described = ", ".join(f"{name} {value}" for name, value in machine().items())
    return "\n".join(
        [*(f"| {' | '.join(cells)} |" for cells in lines), "", *notes, f"- Machine: {described}"]
    )


def _cells(row: Row) -> tuple[str, ...]:
    if isinstance(row, Skipped):
        return (row.name, "", "", "", "", "", "skipped")
    ours, peer = (f"{_rounded(figure)} {row.unit}" for figure in (row.ours, row.peer))
    verdict = "yes" if row.holds else "NO"
    return (row.name, ours, row.beside, peer, f"{_rounded(row.ratio)}x", str(row.target), verdict)


def _rounded(figure: float) -> str:
    return f"{figure:,.0f}" if figure >= 100 else f"{figure:.3g}"


def as_json(rows: Sequence[Row]) -> str:
    described = [
        asdict(row) | ({"ratio": row.ratio, "holds": row.holds} if isinstance(row, Measured) else {})
        for row in rows
    ]
    return json.dumps({"machine": machine(), "rows": described}, indent=2) + "\n"
