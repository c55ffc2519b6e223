"""Measures how often diagnosis puts the true fault first: `python -m tests.diagnosis.accuracy [GRAPHS]`."""

import sys
from collections import Counter
from functools import cache

import numpy as np
from msgspec.structs import replace

from harness import api
from harness.diagnosis import Diagnoser, ranked
from harness.faults import KINDS, Fault
from harness.generator import graphs
from harness.ir import InvalidGraph
from harness.ir.subject import subject_operations
from harness.judge import Status, compare
from harness.reference import LoopLimit, Rounding
from harness.results.records import Result
from tests.support.faults import faulty, shuffled_again


@cache
def random_graph(number):
    """One of the fuzzer's graphs, with a second input set."""
    case = graphs.random_graph(7, number)
    try:
        return shuffled_again(case)
    except InvalidGraph:
        return case


def operations_of(case):
    return {op.type for graph in case.graphs for op in graph.operations}


def jittered(values, rng):
    """As another order of summation would leave them."""
    if values.dtype != np.float32:
        return values
    return (values * (1 + rng.uniform(-3e-7, 3e-7, values.shape))).astype(np.float32)


def outcome(case, output_sets):
    """The result under `strict`, with its fits but not yet ranked."""
    result = Result("spec", case.name, "device", Status.PASS, operations=subject_operations(case))
    for number, (each, outputs) in enumerate(zip(case.each_set(), output_sets, strict=True)):
        if not compare(each, outputs, "strict").passed:
            fits, pattern = Diagnoser(600, 600).diagnose(case, outputs, number)
            return replace(result, status=Status.FAIL, fits=fits, pattern=pattern)
    return result


def with_fault(name, cases, limited=False):
    """A device with one fault. Its rounding varies by case, as does the faulty operation if `limited`."""
    rng = np.random.default_rng(0)
    for number, case in enumerate(cases):
        affected = sorted(KINDS[name].operations & operations_of(case))
        if case.expect_failure or not affected or (name == "stale-output" and not case.more_sets):
            continue
        fault = Fault(name, affected[number % len(affected)] if limited else None)
        rounding = list(Rounding)[number % 3]
        try:
            sets, sound = faulty(case, str(fault), rounding=rounding), faulty(case, rounding=rounding)
        except (InvalidGraph, LoopLimit):
            continue  # an error, not a numeric failure
        pairs = [list(zip(*each, strict=True)) for each in zip(sets, sound, strict=True)]
        if all(a.tobytes() == b.tobytes() for each in pairs for a, b in each):
            yield Result("spec", case.name, "device", Status.PASS, operations=subject_operations(case))
        else:
            # Only wrong values get noise, which `strict` would not allow in data that was only moved.
            yield outcome(case, [[np.where(a == b, a, jittered(a, rng)) for a, b in each] for each in pairs])


def scrambled(values, rng, how):
    """Damage that is none of the known faults."""
    if values.dtype.kind == "b":
        return values ^ (rng.random(values.shape) < 0.5)
    size = 1 if values.dtype.kind != "f" else 0.02 * max(np.abs(np.nan_to_num(values)).max(initial=0), 1)
    error = {
        "noise": rng.normal(0, 3 * size, values.shape),
        "heavy noise": rng.normal(0, 60 * size, values.shape),
        "spikes": rng.normal(0, 40 * size, values.shape)
        * (rng.random(values.shape) < max(0.02, 1 / max(values.size, 1))),
        "offset": 5 * size,
    }[how]
    if values.dtype.kind == "f":
        with np.errstate(over="ignore"):
            return (values + error).astype(values.dtype)
    limits = np.iinfo(values.dtype)
    return np.clip(np.round(values + np.asarray(error, float)), limits.min, limits.max).astype(values.dtype)


DAMAGE = ("noise", "heavy noise", "spikes", "offset")


def damaged(how, cases):
    rng = np.random.default_rng(0)
    sound = ((case, faulty(case)) for case in cases if not case.expect_failure)
    return [outcome(case, [[scrambled(y, rng, how) for y in ys] for ys in sets]) for case, sets in sound]


def firsts(results):
    """How often each fault, or none, comes first among the failures."""
    return Counter(next(iter(r.diagnosis), None) for r in ranked(results) if r.status is Status.FAIL)


def _cell(name, results):
    together, alone = firsts(results), sum(firsts([result])[name] for result in results)
    return f"{together[name]:,} of {together.total():,} ({alone:,})" if together else "none fails"


def main(count=300):
    suite, fuzzed = api.load(select="not sweep"), [random_graph(number) for number in range(count)]
    print(f"{len(suite):,} cases in the suite, {count:,} graphs\n")
    print("| Fault | Suite | Random graphs | The same, in one operation |\n| --- | --- | --- | --- |")
    for name in KINDS:
        runs = with_fault(name, suite), with_fault(name, fuzzed), with_fault(name, fuzzed, limited=True)
        print(f"| `{name}` | {' | '.join(_cell(name, list(results)) for results in runs)} |", flush=True)
    print("\n| Damage | Suite | Random graphs |\n| --- | --- | --- |")
    for number, how in enumerate(DAMAGE):
        runs = (damaged(how, cases[number :: len(DAMAGE)]) for cases in (suite, fuzzed))
        print(f"| {how} | {' | '.join(_cell(None, results) for results in runs)} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
