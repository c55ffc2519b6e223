"""Joins how a job ended with what its case expected."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import msgspec

from harness.backends.base import Ending, Outcome
from harness.ir import Array, Case, InvalidGraph
from harness.ir.graph import foreign_operations
from harness.judge import Override, Phase, Profile, Status, compare
from harness.judge.metrics import cosine_text, metrics_of
from harness.judge.severity import effective_bits, severity_of
from harness.judge.status import Severity
from harness.models.flaws import flaw_of
from harness.reference import Interpreter, LoopLimit

# How an invalid case can rightly end. A crash, or a refusal by our own converter, is not among them.
_REJECTIONS = (Ending.DECLINED, Ending.ERROR, Ending.OVERFLOWED, Ending.GAVE_UP)
_STATUSES = {
    Ending.DECLINED: Status.UNSUPPORTED,
    Ending.INEXPRESSIBLE: Status.UNSUPPORTED,
    Ending.ERROR: Status.ERROR,
    Ending.OVERFLOWED: Status.FAIL,
    Ending.GAVE_UP: Status.TIMEOUT,
    Ending.TIMED_OUT: Status.TIMEOUT,
    Ending.FALLBACK: Status.FALLBACK,
    Ending.CRASHED: Status.CRASH,
    Ending.LOST: Status.LOST,
}


@dataclass(frozen=True)
class Judgement:
    status: Status
    message: str = ""
    rejected_at: Phase | None = None
    compared_nothing: bool = False
    failed_set: int = 0  # of a case's input sets, the one that the message is about
    broken_rule: str = ""  # the case is invalid by mistake, so its failure is not the device's
    unlike_float: bool = False  # the outputs are right, but short of the case's `min_cosine`
    runs: int = 0
    failed_runs: int = 0
    severity: Severity | None = None
    effective_bits: float | None = None

    @property
    def is_intermittent(self) -> bool:
        return 0 < self.failed_runs < self.runs


def judge(
    case: Case, outcome: Outcome, profile: Profile | str = Profile.CTS, overrides: Sequence[Override] = ()
) -> Judgement:
    if case.expect_failure and outcome.ending in _REJECTIONS:
        return Judgement(Status.PASS, outcome.message, rejected_at=outcome.phase)
    if outcome.ending is Ending.FALLBACK and outcome.outputs and case.whole:
        shipped = judge(case, msgspec.structs.replace(outcome, ending=Ending.COMPUTED), profile, overrides)
        if shipped.status is Status.PASS:
            return Judgement(Status.FALLBACK, outcome.message)
        return replace(shipped, message=f"{shipped.message}. It ran as shipped: {outcome.message}")
    if outcome.ending is not Ending.COMPUTED:
        status, message = _STATUSES[outcome.ending], outcome.message or "the backend gave no reason"
        return _wrong(message) if status is Status.FAIL else Judgement(status, message)
    if case.expect_failure:
        return Judgement(Status.FAIL, "the case is invalid on purpose, but it ran without an error")
    unwritten = [
        f'output "{output.name}" was never written: it still holds the poison'
        for position, output in enumerate(case.outputs)
        if position in outcome.unwritten and (case.multinomial_tolerance or not output.ignored)
    ]
    if unwritten:
        return _wrong("; ".join(unwritten))
    # An ignored output may hold anything, random samples among them.
    unsteady = [f'"{y.name}"' for i, y in enumerate(case.outputs) if i in outcome.unsteady and not y.ignored]
    if unsteady and not case.multinomial_tolerance:
        message = f"the same inputs gave another output {', '.join(unsteady)} when the execution was reused"
        return _wrong(message)
    sets, outputs = case.each_set(), [outcome.outputs, *outcome.more_outputs]
    if len(outputs) != len(sets):
        return _wrong(f"outputs came back for {len(outputs)} of {len(sets)} input sets")
    return replace(
        _on_values(sets, outputs, profile, overrides), effective_bits=effective_bits(sets, outputs)
    )


def _wrong(message: str) -> Judgement:
    return Judgement(Status.FAIL, message, severity=Severity.WRONG)


def _on_values(
    sets: Sequence[Case],
    outputs: Sequence[Sequence[Array]],
    profile: Profile | str,
    overrides: Sequence[Override],
) -> Judgement:
    """It reports the first input set that is wrong, or else the first that is imprecise."""
    failure = None
    for number, (each, arrays) in enumerate(zip(sets, outputs, strict=True)):
        comparison = compare(each, arrays, profile, overrides)
        if comparison.passed:
            continue
        which = f"input set {number + 1} of {len(sets)}: " if len(sets) > 1 else ""
        severity = severity_of(each, arrays, comparison.failed)
        found = Judgement(Status.FAIL, which + comparison.message, failed_set=number, severity=severity)
        if severity is Severity.WRONG:
            return found
        failure = failure or found
    return failure or Judgement(Status.PASS, compared_nothing=not comparison.compared)


def with_min_cosine(case: Case, outcome: Outcome, judgement: Judgement) -> Judgement:
    if case.min_cosine is None or judgement.status.is_failure or not outcome.has_outputs:
        return judgement
    metrics = metrics_of(case, [outcome.outputs, *outcome.more_outputs])
    if (
        not (metrics and metrics.against and metrics.quantization)
        or metrics.against.cosine >= case.min_cosine
    ):
        return judgement
    found, alone = cosine_text(metrics.against.cosine), cosine_text(metrics.quantization.cosine)
    cause = f"The device lost it: on the reference it is {alone}"
    if metrics.quantization.cosine < case.min_cosine:
        cause = f"Quantisation lost it, and not the device: on the reference too it is only {alone}"
    message = f"its cosine with the float model is {found}, under --min-cosine {case.min_cosine:g}. {cause}"
    return Judgement(Status.FAIL, message, unlike_float=True)


def with_blame(case: Case, failure: Judgement) -> Judgement:
    """A device owes no answer to an invalid case. Some rules turn on values, so the reference runs it."""
    if case.expect_failure or foreign_operations(case.graphs):
        return failure
    if case.drift:  # a model's case has been run, so it keeps the rules
        if failure.status in (Status.FAIL, Status.ERROR) and (flaw := flaw_of(case)):
            message = f"the model is at fault, and not the device: {flaw}. As a result, {failure.message}"
            return replace(failure, message=message, broken_rule=flaw, severity=None)
        return failure
    try:
        with contextlib.suppress(LoopLimit, MemoryError):
            for job in case.job().each_set():
                Interpreter().run(job)
    except InvalidGraph as error:
        said = "" if str(error) in failure.message else f". On the device: {failure.message}"
        message = f"the spec is invalid: {error}{said}"
        return replace(failure, message=message, broken_rule=str(error), severity=None)
    return failure


def coupling_breach(unsigned: Outcome, signed: Outcome) -> Outcome | None:
    """As in VTS, a driver must take a graph in both uint8 and int8, or in neither."""
    for taken, other, types in (
        (unsigned, signed, "uint8, but not in int8"),
        (signed, unsigned, "int8, but not in uint8"),
    ):
        if taken.ending is Ending.COMPUTED and (other.ending, other.phase) == (
            Ending.DECLINED,
            Phase.SUPPORT,
        ):
            return msgspec.structs.replace(other, message=f"it takes this case in {types}: {other.message}")
    return None
