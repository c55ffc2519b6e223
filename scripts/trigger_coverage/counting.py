"""How many cases meet each trigger, and the table that says so."""

from collections import Counter
from collections.abc import Iterable, Mapping

from harness.ir import Case

from .held_out import HELD_OUT
from .known import BEYOND_NNAPI, KNOWN
from .nodes import Trigger, nodes_of

SETS = {"Known": KNOWN, "Known, beyond NNAPI": BEYOND_NNAPI, "Held out": HELD_OUT}
TRIGGERS = [trigger for triggers in SETS.values() for trigger in triggers]
_OPERATIONS = {name for trigger in TRIGGERS for name in trigger.operations.split()}


def count(cases: Iterable[Case]) -> Counter[Trigger]:
    met: Counter[Trigger] = Counter()
    for case in cases:
        if any(op.type in _OPERATIONS for op in case.graphs[0].operations):
            nodes = nodes_of(case)
            met.update(trigger for trigger in TRIGGERS if trigger.among(nodes))
    return met


def table(suites: Mapping[str, Counter[Trigger]]) -> str:
    rows = [["Report", "Condition", *suites], ["---"] * (2 + len(suites))]
    for name, triggers in SETS.items():
        rows += [[t.report, t.condition, *(str(met[t]) for met in suites.values())] for t in triggers]
        totals = (f"**{sum(met[t] > 0 for t in triggers)}**" for met in suites.values())
        rows.append([f"**{name}**", f"**Met, of {len(triggers)}**", *totals])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)
