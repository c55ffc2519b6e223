"""AOSP's specs, from source to reports on `reference`, beside AOSP's generator only expanding them."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.commands import CommandFailed, Cost, cost_of, cost_on_reference, median
from benchmarks.rows import Measured, Row, Settings, Skipped, at_most

SPECS = "runtime/test/specs"
_GENERATOR = "tools/test_generator/example_generator.py"
_NAME, _PEER = "AOSP's specs on `reference`, `-j 2`", "`example_generator.py`"


def measure(settings: Settings) -> Iterator[Row]:
    if not (settings.aosp and (settings.aosp / _GENERATOR).is_file()):
        yield Skipped(_NAME, "give --aosp a NeuralNetworks tree that has its test generator")
        return
    run = settings.scratch, settings.aosp / SPECS, "-j", "2"
    peers, runs = [], []
    for _ in range(settings.repeats):
        try:
            peers.append(_generator_cost(settings.peer_python, settings.aosp, settings.scratch))
        except CommandFailed as error:
            yield Skipped(_NAME, f"the generator failed ({error}); give --peer-python one with NumPy 1")
            return
        runs.append(cost_on_reference(*run))
    peer, ours = median(peers), median(runs)
    note = f"{ours.cpu_seconds:.1f} s of CPU, against {peer.cpu_seconds:.1f} s"
    yield Measured(_NAME, ours.seconds, peer.seconds, "s", _PEER, at_most(0.5), note)
    yield Measured(f"{_NAME}, largest process", ours.peak_mib, peer.peak_mib, "MiB", _PEER, at_most(0.5))


def _generator_cost(python: Path, aosp: Path, scratch: Path) -> Cost:
    """A process for each version's folder, one after another, as AOSP's own script runs it."""
    cost_of([python, aosp / _GENERATOR, "--help"], scratch)  # which compiles its modules
    costs = []
    for folder in sorted({spec.parent for spec in (aosp / SPECS).glob("*/*.mod.py")}):
        with tempfile.TemporaryDirectory(dir=scratch) as out:  # it skips a spec whose output is there
            costs.append(cost_of([python, aosp / _GENERATOR, folder, f"--example={out}"], scratch))
    seconds, cpu_seconds, peaks = zip(*costs, strict=True)
    return Cost(sum(seconds), sum(cpu_seconds), max(peaks))
