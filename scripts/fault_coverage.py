"""Prints a table of docs/validation.md: the simulated faults that the written cases and CTS's vectors catch.

python scripts/fault_coverage.py CTS_VECTORS [--write] [--missed]
"""

import argparse
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from harness import api
from harness.backends.base import Ending, Outcome
from harness.faults import KINDS, Fault, machine_for
from harness.ir import Case, InvalidGraph
from harness.judge import Profile
from harness.reference import Interpreter, LoopLimit, Rounding

PAGE = Path(__file__).resolve().parents[1] / "docs" / "validation.md"
PROFILES = (Profile.CTS, Profile.STRICT)
PAIRS = [Fault(name, operation) for name, kind in KINDS.items() for operation in sorted(kind.operations)]

Caught = dict[Profile, set[Fault]]


def caught(cases: Iterable[Case], profiles: Sequence[Profile] = PROFILES) -> Caught:
    """For each profile, the pairs of fault and operation that fail some case which otherwise passes."""
    holding = defaultdict(list)
    for case in cases:
        if not case.expect_failure:
            for operation in {op.type for graph in case.graphs for op in graph.operations}:
                holding[operation].append(case)
    found: Caught = {profile: set() for profile in profiles}
    for pair in PAIRS:
        for case in holding[pair.operation or ""]:
            if not (open_ := [profile for profile in profiles if pair not in found[profile]]):
                break
            faulty = outcome(case, [pair])
            for profile in open_:
                if not _passes(case, faulty, profile) and _passes(case, outcome(case, []), profile):
                    found[profile].add(pair)
    return found


def outcome(case: Case, faults: Sequence[Fault], rounding: Rounding = Rounding.DOUBLE) -> Outcome:
    interpreter = Interpreter(machine_for(faults, rounding))
    try:
        first, *more = (tuple(y.values for y in interpreter.run(job)) for job in case.job().each_set())
    except (InvalidGraph, LoopLimit) as error:
        return Outcome(Ending.ERROR, str(error))
    return Outcome(Ending.COMPUTED, outputs=first, more_outputs=tuple(more))


def _passes(case: Case, computed: Outcome, profile: Profile) -> bool:
    return api.judge(case, computed, profile).status is api.Status.PASS


def table(suites: dict[str, Caught]) -> str:
    columns = {f"{name}, `{p}`": found[p] for name, found in suites.items() for p in PROFILES}
    rows = [["Fault", "Operations", *columns], ["---"] * (2 + len(columns))]
    for name, kind in KINDS.items():
        counts = ([pair.name for pair in pairs].count(name) for pairs in columns.values())
        rows.append([f"`{name}`", *map(str, (len(kind.operations), *counts))])
    shares = (f"{len(pairs)} ({len(pairs) / len(PAIRS):.1%})" for pairs in columns.values())
    faults = (str(len({pair.name for pair in pairs})) for pairs in columns.values())
    rows += [["**Pairs**", str(len(PAIRS)), *shares], ["**Faults**", str(len(KINDS)), *faults]]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vectors", type=Path, help="the folder of CTS's vectors, as case files")
    parser.add_argument("--write", action="store_true", help="put the table into docs/validation.md")
    parser.add_argument("--missed", action="store_true", help="list the pairs that the quick set misses")
    options = parser.parse_args()
    try:
        vectors, ours = api.load(options.vectors), caught(api.load(select="not sweep"))
    except api.InputError as error:
        parser.error(str(error))
    text = table({"Quick set": ours, "CTS": caught(vectors)})
    print(text, end="")
    if options.missed:
        print(*(pair for pair in PAIRS if pair not in ours[Profile.STRICT]), sep="\n")
    if options.write:
        page = PAGE.read_text(encoding="utf-8")
        PAGE.write_text(re.sub(r"(?m)^\| Fault \| Operations .*\n(\|.*\n)*", text, page), encoding="utf-8")


if __name__ == "__main__":
    main()
