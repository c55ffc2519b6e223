"""The wait for a command that has next to nothing to do, beside importing NumPy."""

import sys
from collections.abc import Iterator

from benchmarks.commands import HARNESS, cost_of, cost_on_reference, median, small_spec
from benchmarks.rows import Measured, Row, Settings, at_most

_ROUNDS = 7  # for each repeat, since these are short


def measure(settings: Settings) -> Iterator[Row]:
    scratch, spec = settings.scratch, small_spec(settings.scratch)
    peers, runs, helps = [], [], []
    for _ in range(_ROUNDS * settings.repeats):
        peers.append(cost_of([sys.executable, "-c", "import numpy"], scratch))
        runs.append(cost_on_reference(scratch, spec))
        helps.append(cost_of([*HARNESS, "--help"], scratch))
    peer = median(peers)
    for name, ours, ratio in (
        ("`harness run` of one small spec", median(runs), 4),
        ("`harness --help`", median(helps), 2),
    ):
        note = f"{ours.cpu_seconds:.2f} s of CPU, against {peer.cpu_seconds:.2f} s"
        yield Measured(name, ours.seconds, peer.seconds, "s", "`import numpy`", at_most(ratio), note)
