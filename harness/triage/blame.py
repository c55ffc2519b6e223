"""Tells a fault in a chain of operations from rounding that merely adds up along it."""

from collections.abc import Sequence
from dataclasses import replace

import msgspec
import numpy as np

from harness.engine.examiner import Finding
from harness.engine.verdict import Judgement
from harness.ir import Array, Case, Operation
from harness.judge import Profile, Status, compare
from harness.judge.tolerance import tolerance_for
from harness.reference.answers import activations, answered, with_main
from harness.triage.bench import Bench
from harness.triage.excerpts import cut

_TRIALS = 8
_MARGIN = 2


def settle(bench: Bench, whole: Finding) -> Finding:
    """The finding for a graph: the operation that is wrong alone, the graph as it is, or a pass after all."""
    case, actual = whole.task.case, whole.outputs
    main = case.graphs[0]
    if whole.judgement.status is not Status.FAIL or len(main.operations) == 1 or not _well_formed(whole):
        return whole
    # Each operation gets what the device made of the one before, so that no error is counted twice.
    values = activations(case)
    for operation in main.operations:
        alone = _alone(case, operation, values)
        finding = bench.try_one(alone)
        if finding.judgement.status.is_failure or finding.judgement.status is Status.LOST:
            return finding
        _store(values, operation, finding.outputs or [output.array() for output in alone.outputs])
    composed = [values[i] for i in main.outputs]
    if compare(_expecting(case, composed), actual, Profile.CTS).passed or _within_drift(case, actual):
        return replace(
            whole, judgement=Judgement(Status.PASS, "errors within tolerance add up along the chain")
        )
    message = f"each operation is right alone, but together {whole.judgement.message}"
    return replace(whole, judgement=replace(whole.judgement, message=message))


def _well_formed(finding: Finding) -> bool:
    shapes = [output.type.shape for output in finding.task.case.outputs]
    written = finding.outcome is not None and not finding.outcome.unwritten
    return written and shapes == [array.shape for array in finding.outputs]


def _alone(case: Case, operation: Operation, values: Sequence[Array]) -> Case:
    return answered(cut(case, [operation], values))


def _store(values: list[Array], operation: Operation, results: Sequence[Array]) -> None:
    for index, result in zip(sorted(operation.outputs), results, strict=True):
        values[index] = result


def _expecting(case: Case, outputs: Sequence[Array]) -> Case:
    main = case.graphs[0]
    data = {index: array.tobytes() for index, array in zip(main.outputs, outputs, strict=True)}
    operands = tuple(
        msgspec.structs.replace(x, data=data.get(i, x.data)) for i, x in enumerate(main.operands)
    )
    return with_main(case, msgspec.structs.replace(main, operands=operands))


def _within_drift(case: Case, actual: Sequence[Array]) -> bool:
    """A driver that fuses operations rounds in other places. That moves its result about as far as
    moving every intermediate value by its tolerance does."""
    main, exact, dice = case.graphs[0], activations(case), np.random.RandomState(0)
    drift = dict.fromkeys(main.outputs, 0.0)
    for trial in range(_TRIALS):
        values = list(exact)
        for operation in main.operations:
            _store(values, operation, [y.array() for y in _alone(case, operation, values).outputs])
            for index in operation.outputs:
                signs = dice.choice([-1, 1], values[index].shape if trial > 1 else ())
                values[index] = _nudged(case, index, values[index], signs)
        for index in drift:
            drift[index] = max(drift[index], _distance(values[index], exact[index]))
    return all(_distance(got, exact[i]) <= _MARGIN * drift[i] for i, got in zip(drift, actual, strict=True))


def _nudged(case: Case, index: int, values: Array, signs: Array) -> Array:
    kind = case.graphs[0].operands[index].type.kind
    if not (kind.is_float or kind.is_quantized):
        return values
    tolerance, real = tolerance_for(case, kind, Profile.CTS), values.astype(np.float64)
    moved = real + signs * (tolerance.atol + tolerance.rtol * np.abs(real))
    return np.asarray(np.clip(moved, *kind.bounds) if kind.is_quantized else moved).astype(values.dtype)


def _distance(a: Array, b: Array) -> float:
    return float(np.abs(a.astype(np.float64) - b.astype(np.float64)).max(initial=0))
