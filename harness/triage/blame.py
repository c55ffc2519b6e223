"""Tells a fault in a chain of operations from rounding that merely adds up along it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from harness.engine.findings import Finding
from harness.engine.session import DeviceSession
from harness.engine.verdict import Judgement
from harness.ir import Array, Case
from harness.ir.excerpts import cut
from harness.judge import Profile, Status, compare
from harness.judge.tolerance import tolerance_for
from harness.reference.answers import activations, with_reference_outputs
from harness.reference.chain import run_chain

_TRIALS = 8
_MARGIN = 2


def settle(session: DeviceSession, whole: Finding) -> Finding:
    """The finding for a graph: the operation that is wrong alone, the graph as it is, or a pass after all."""
    case, actual = whole.task.case, whole.outputs
    main = case.graphs[0]
    if whole.judgement.status is not Status.FAIL or len(main.operations) == 1 or not _well_formed(whole):
        return whole
    # Each operation gets what the device made of the one before, so that no error is counted twice.
    exact = activations(case)
    values = list(exact)
    for operation in main.operations:
        alone = with_reference_outputs(cut(case, [operation], values))
        finding = session.check(alone)
        if finding.judgement.status.is_failure or finding.judgement.status is Status.LOST:
            return finding
        results = finding.outputs or [output.array() for output in alone.outputs]
        for index, result in zip(sorted(operation.outputs), results, strict=True):
            values[index] = result
    composed = case.with_values({i: values[i] for i in main.outputs})
    if compare(composed, actual, Profile.CTS).passed or _within_drift(case, exact, actual):
        return replace(
            whole, judgement=Judgement(Status.PASS, "errors within tolerance add up along the chain")
        )
    message = f"each operation is right alone, but together {whole.judgement.message}"
    return replace(whole, judgement=replace(whole.judgement, message=message))


def _well_formed(finding: Finding) -> bool:
    shapes = [output.type.shape for output in finding.task.case.outputs]
    written = finding.outcome is not None and not finding.outcome.unwritten
    return written and shapes == [array.shape for array in finding.outputs]


def _within_drift(case: Case, exact: Sequence[Array], actual: Sequence[Array]) -> bool:
    """A driver that fuses operations rounds in other places. That moves its result about as far as
    moving every intermediate value by its tolerance does."""
    main, rng = case.graphs[0], np.random.RandomState(0)

    def nudge(trial: int, index: int, values: Array) -> Array:
        if index in main.inputs:
            return values
        return _nudged(case, index, values, rng.choice([-1, 1], values.shape if trial > 1 else ()))

    drift = dict.fromkeys(main.outputs, 0.0)
    for trial in range(_TRIALS):
        values = run_chain(case, partial(nudge, trial))
        for index in drift:
            drift[index] = max(drift[index], _distance(values[index], exact[index]))
    return all(_distance(got, exact[i]) <= _MARGIN * drift[i] for i, got in zip(drift, actual, strict=True))


def _nudged(case: Case, index: int, values: Array, signs: Array) -> Array:
    kind = case.graphs[0].operands[index].type.kind
    if not (kind.is_float or kind.is_quantized):
        return values
    tolerance, real = tolerance_for(case, kind, Profile.CTS), values.astype(np.float64)
    moved = real + signs * tolerance.around(real)
    return np.asarray(np.clip(moved, *kind.bounds) if kind.is_quantized else moved).astype(values.dtype)


def _distance(a: Array, b: Array) -> float:
    return float(np.abs(a.astype(np.float64) - b.astype(np.float64)).max(initial=0))
