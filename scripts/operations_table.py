"""Writes docs/operations.md from the code. With --check, it only says whether the file is up to date."""

import importlib
import sys
from collections import defaultdict
from pathlib import Path

from harness.formats.tflite import Inexpressible, lower
from harness.ir import OPERATION_CODES, Case, Graph, Operation
from harness.ir.nnapi.levels import EXPERIMENTAL, required_level
from harness.ir.subject import subject_type

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs" / "operations.md"
SEEDS = range(100)

INTRODUCTION = """\
# Operations

`scripts/operations_table.py` writes this page, from 100 seeded random graphs of each operation. A type is
that of the operation's data, and `-per-channel` adds a per-channel filter.

- `reference` computes every operation and type here, and `nnapi` can send them all. NNAPI has an operation
  from the feature level shown; int8 needs level 30, and a few other forms came later than their operation.
- The last two columns say what is written as a `.tflite` model. Whether a kernel or a delegate then takes
  it is for a run to show. † marks a type that is [computed as another](lowering.md#types), and * one of
  which only some forms are written.

| Operation | NNAPI level | `reference`, `nnapi` | `tflite` | Delegates, `litert` |
| --- | --- | --- | --- | --- |
"""


def written_types(cases: dict[str, list[Case]], substitute_types: bool) -> str:
    cells = []
    for label, group in cases.items():
        substitutes = []
        for case in group:
            try:
                substitutes.append(lower(case.job().graphs, substitute_types=substitute_types).computed_as)
            except Inexpressible:
                continue
        if substitutes:
            cells.append(label + "†" * any(substitutes) + "\\*" * (len(substitutes) < len(group)))
    return ", ".join(cells) or "none"


def row(operation: str) -> str:
    generators = importlib.import_module("tests.support.generators")
    found: dict[str, list[Case]] = defaultdict(list)
    for seed in SEEDS:
        case = generators.random_case(operation, seed)
        found[subject_type(case)].append(case)
    cases = dict(sorted(found.items()))
    level, _ = required_level([Graph((), (Operation(operation, (), ()),), (), ())])
    cells = [operation, "experimental" if level == EXPERIMENTAL else str(level), ", ".join(cases)]
    return f"| {' | '.join([*cells, written_types(cases, True), written_types(cases, False)])} |\n"


def main() -> int:
    sys.path.insert(0, str(ROOT))
    page = INTRODUCTION + "".join(map(row, sorted(OPERATION_CODES)))
    if sys.argv[1:] != ["--check"]:
        PAGE.write_text(page)
    elif PAGE.read_text() != page:
        print("docs/operations.md is out of date; run: scripts/dev python scripts/operations_table.py")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
