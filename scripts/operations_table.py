"""Prints each operation's traits and types, as Markdown. Give names for only those operations."""

import sys
from collections import defaultdict

import numpy as np

from harness.errors import suggest
from harness.formats.tflite import Inexpressible, lower
from harness.generator.draw import Draw
from harness.generator.operations import random_case
from harness.ir import OPERATION_CODES, Case, Graph, Operation
from harness.ir.nnapi.levels import EXPERIMENTAL, required_level
from harness.ir.ops import signatures
from harness.ir.subject import subject_type
from harness.ir.traits import Domain

SEEDS = range(100)

HEADER = """\
| Operation | Traits | `reference` | NNAPI level | Drawn | `tflite` | Delegates, `litert` |
| --- | --- | --- | --- | --- | --- | --- |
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
            substituted, partly = (
                "†" if any(substitutes) else "",
                "\\*" if len(substitutes) < len(group) else "",
            )
            cells.append(label + substituted + partly)
    return ", ".join(cells) or "none"


def traits_of(operation: str) -> str:
    traits = signatures()[operation].traits
    words = [traits.arithmetic.name, *(str(feature.name) for feature in traits.features)]
    if traits.accumulates:
        words.append("accumulates")
    if traits.domain is not Domain.ANY:
        words.append(f"domain {traits.domain.name}")
    return ", ".join(words).lower().replace("_", " ")


def row(operation: str) -> str:
    found: dict[str, list[Case]] = defaultdict(list)
    for seed in SEEDS:
        case = random_case(Draw(np.random.RandomState(seed)), operation)
        found[subject_type(case)].append(case)
    cases = dict(sorted(found.items()))
    level, _ = required_level([Graph((), (Operation(operation, (), ()),), (), ())])
    since = "none" if operation not in OPERATION_CODES else "experimental" if level == EXPERIMENTAL else level
    admitted = ", ".join(kind.label for kind in signatures()[operation].kinds)
    cells = [operation, traits_of(operation), admitted, str(since), ", ".join(cases)]
    return f"| {' | '.join([*cells, written_types(cases, True), written_types(cases, False)])} |\n"


def main() -> int:
    names = sys.argv[1:] or sorted(signatures())
    if unknown := [name for name in names if name not in signatures()]:
        print(f'unknown operation "{unknown[0]}"{suggest(unknown[0], signatures())}', file=sys.stderr)
        return 2
    print(HEADER + "".join(map(row, names)), end="")
    return 0


if __name__ == "__main__":
    sys.exit(main())
