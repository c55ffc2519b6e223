"""Tells a fault in a chain of operations from rounding that merely adds up along it."""

from dataclasses import replace

from harness.engine.findings import Finding
from harness.engine.session import DeviceSession
from harness.engine.verdict import Judgement
from harness.ir.excerpts import cut
from harness.judge import Status, compare
from harness.judge.drift import with_drift
from harness.reference.activations import activations
from harness.reference.answers import with_reference_outputs


def settle(session: DeviceSession, whole: Finding) -> Finding:
    """The finding for a graph: the operation that is wrong alone, the graph as it is, or a pass after all."""
    case, actual = whole.task.case, whole.outputs
    main = case.graphs[0]
    if len(main.operations) == 1 or not whole.outcome or not _well_formed(whole):
        return whole
    if whole.judgement.status is Status.UNSUPPORTED:  # its control missed too, perhaps by rounding alone
        whole = replace(whole, judgement=session.judge(case, whole.outcome))
    if whole.judgement.status is not Status.FAIL:
        return whole
    # Each operation gets what the device made of the one before, so that no error is counted twice.
    values = activations(case)
    for operation in main.operations:
        alone = with_reference_outputs(cut(case, [operation], values))
        finding = session.check(alone)
        if finding.judgement.status.is_failure or finding.judgement.status is Status.LOST:
            return finding
        results = finding.outputs or [output.array() for output in alone.outputs]
        for index, result in zip(sorted(operation.outputs), results, strict=True):
            values[index] = result
    composed = {i: values[i] for i in main.outputs}
    # A driver that fuses operations rounds in other places, which the drift allows for.
    drifting = with_drift(whole.case)
    comparison = compare(drifting, actual)
    if comparison.passed or compare(whole.case.with_values(composed), actual).passed:
        return replace(
            whole, judgement=Judgement(Status.PASS, "errors within tolerance add up along the chain")
        )
    message = f"each operation is right alone, but together {comparison.message}"
    # The finding keeps its drift, so that whoever runs or reduces it applies the same rule.
    task, judgement = whole.task._replace(case=drifting), replace(whole.judgement, message=message)
    return session.beside_control(replace(whole, task=task, judgement=judgement))


def _well_formed(finding: Finding) -> bool:
    shapes = [output.type.shape for output in finding.task.case.outputs]
    written = finding.outcome is not None and not finding.outcome.unwritten
    return written and shapes == [array.shape for array in finding.outputs]
