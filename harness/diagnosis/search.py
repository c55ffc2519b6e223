"""Runs a failed case under the faults that apply to it, to find those that give the device's output."""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from harness.diagnosis import patterns
from harness.diagnosis.beyond import MOST_OPERATIONS, AlternativeSearch, Found
from harness.diagnosis.matching import (
    Closeness,
    Matcher,
    Observed,
    as_numbers,
    match_half_precision,
    reproduction,
)
from harness.diagnosis.overflow import describe_overflow
from harness.diagnosis.ranking import CONVINCING_BITS, Diagnosis
from harness.faults import KINDS, Fault, machine_for
from harness.faults.arithmetic import HiddenFp16
from harness.faults.reach import REQUANTIZED
from harness.faults.scheduling import StaleOutput
from harness.ir import Array, Case, InvalidGraph, Operand
from harness.ir.signature import F16
from harness.judge.tolerance import Profile, Tolerance, tolerance_for
from harness.reference import Interpreter, LoopLimit, Machine, Rounding
from harness.results.records import Fit

_UNKNOWN = "no known fault fits"
_DOUBTFUL = f"{_UNKNOWN} better than it might by chance"
_LATE = "there was no time to try every known fault"


class _OutOfTime(Exception):
    pass


def diagnose(
    case: Case, outputs: Sequence[Array], input_set: int, unwritten: Sequence[int], seconds: float
) -> Diagnosis:
    """It sees tensors and graphs only: neither the device nor the case's name plays a part."""
    judged = [i for i, output in enumerate(case.outputs) if case.multinomial_tolerance or not output.ignored]
    if set(unwritten).intersection(judged):
        return Diagnosis((Fit(StaleOutput.name, CONVINCING_BITS, "the output buffer was left as it was"),))
    if len(outputs) != len(case.outputs):
        return Diagnosis()
    failed = replace(case.each_set()[input_set], name="")
    if overflow := describe_overflow(failed, outputs):
        return Diagnosis(pattern=overflow)
    half = case.relaxed or any(x.type.kind is F16 for graph in case.graphs for x in graph.operands)
    tolerances = {i: tolerance_for(failed, case.outputs[i].type.kind, Profile.CTS, i) for i in judged}
    observed = [
        Observed(
            i,
            case.outputs[i].type,
            as_numbers(outputs[i]),
            half,
            _allowed(failed.outputs[i], tolerances[i], outputs[i]),
        )
        for i in judged
    ]
    search = _FaultSearch(case, input_set, observed, time.thread_time() + seconds)
    with np.errstate(all="ignore"):
        verdict, found = search.run(), search.best()
        is_settled = any(m.closeness is Closeness.EXACT and m.bits >= CONVINCING_BITS for m, _ in found)
        if verdict in (_UNKNOWN, _DOUBTFUL, _LATE) and not is_settled:
            found = _joined(found, _alternatives(failed, observed, seconds))
            verdict = _DOUBTFUL if found and verdict == _UNKNOWN else verdict
        fits = tuple(each.fit for each in found)
        if fits and all(fit.bits >= CONVINCING_BITS for fit in fits):
            return Diagnosis(fits)
        return Diagnosis(
            fits, "; ".join(filter(None, (verdict, patterns.describe(failed, outputs, observed, tolerances))))
        )


def _allowed(output: Operand, tolerance: Tolerance, got: Array) -> Array | float:
    """What the judge lets each element of a real or quantised output be off by."""
    kind, want = output.type.kind, as_numbers(output.array())
    if want.size != got.size or not (kind.is_float or kind.is_quantized):
        return 0.0
    finite = np.isfinite(want)
    return np.where(finite, tolerance.around(np.where(finite, want, 0)), 0)


def _alternatives(case: Case, observed: Sequence[Observed], seconds: float) -> list[Found]:
    """They have a time of their own, so that the known faults cannot use it up."""
    if seconds and len(case.graphs[0].operations) <= MOST_OPERATIONS:
        with contextlib.suppress(InvalidGraph, LoopLimit):
            return AlternativeSearch(case, time.thread_time() + seconds).run(observed)
    return []


def _joined(known: list[Found], others: list[Found]) -> list[Found]:
    """A known fault gives way only to a closer alternative that convinces, and shares a doubtful fit."""
    if not (known and others):
        return known or others
    ours, theirs = known[0], others[0]
    if theirs.match.closeness < ours.match.closeness and theirs.fit.bits >= CONVINCING_BITS:
        # A device with the known fault, but a rounding of its own, can hit an alternative's last bit.
        return (
            known
            if ours.match.closeness is Closeness.ROUNDED and ours.fit.bits >= CONVINCING_BITS
            else others
        )
    is_doubtful = all(each.fit.bits < CONVINCING_BITS for each in known)
    return known + others if is_doubtful and theirs.match.closeness <= ours.match.closeness else known


class _FaultSearch:
    def __init__(self, case: Case, input_set: int, observed: Sequence[Observed], deadline: float) -> None:
        self._jobs = case.job().each_set()[: input_set + 1]
        self._observed, self._may_use_float16 = observed, case.relaxed
        self._deadline = deadline
        self._operations = {op.type for graph in case.graphs for op in graph.operations}
        self._types = {x.type.kind for graph in case.graphs for x in graph.operands}
        self._found: list[Found] = []

    def run(self) -> str:
        """Returns what to say if no fault is named."""
        try:
            for rounding in self._roundings():
                sound = self._outputs([], rounding)
                if not any(each.differs(sound[each.position], loose=False).any() for each in self._observed):
                    self._found.clear()
                    return f"no fault: the reference, with {rounding} rounding, gives this output too"
                matcher = Matcher(self._observed, sound)
                for faults in self._candidates():
                    for fault in faults:
                        self._try(fault, rounding, matcher)
                    if any(
                        m.closeness is Closeness.EXACT and m.bits >= CONVINCING_BITS for m, _ in self._found
                    ):
                        return _DOUBTFUL
            if not (self._found or self._may_use_float16) and (
                found := match_half_precision(self._observed, sound)
            ):
                evidence = "every float32 result is a float16 number, and close to the right one"
                self._found.append(Found(found, Fit(HiddenFp16.name, found.bits, evidence)))
        except _OutOfTime:
            return _LATE
        except (InvalidGraph, LoopLimit):
            return "no fault could be tried, since the reference cannot run this case"
        return _DOUBTFUL if self._found else _UNKNOWN

    def best(self) -> list[Found]:
        """The closest fits, one for each kind of fault."""
        closest = min((found.match.closeness for found in self._found), default=None)
        fits: dict[str, Found] = {}
        for found in sorted(self._found, key=lambda each: each.match.wrong - each.match.explained):
            if found.match.closeness is closest:
                fits.setdefault(found.fit.fault, found)
        return list(fits.values())

    def _roundings(self) -> list[Rounding]:
        matters = self._operations & REQUANTIZED and any(kind.is_quantized for kind in self._types)
        return list(Rounding) if matters else [Rounding.DOUBLE]

    def _candidates(self) -> Iterator[list[Fault]]:
        """First each fault everywhere, and then each in one operation."""
        affected = {
            name: sorted(kind.operations & self._operations)
            for name, kind in KINDS.items()
            if (not kind.types or self._types.intersection(kind.types))
            and (kind is not StaleOutput or len(self._jobs) > 1)
            and not (kind is HiddenFp16 and self._may_use_float16)
        }
        yield [Fault(name) for name, operations in affected.items() if operations]
        yield [
            Fault(name, op) for name, operations in affected.items() if operations[1:] for op in operations
        ]

    def _try(self, fault: Fault, rounding: Rounding, matcher: Matcher) -> None:
        # A fault can spoil an index or a loop's condition. The device, which did finish, has another fault.
        with contextlib.suppress(InvalidGraph, LoopLimit, ArithmeticError, LookupError, ValueError):
            if found := matcher.match(self._outputs([fault], rounding)):
                evidence = reproduction(f"the reference with this fault{self._place(fault)}", found)
                self._found.append(Found(found, Fit(fault.name, found.bits, evidence)))

    def _place(self, fault: Fault) -> str:
        """The operation at fault, if the graph has several and the fault is in only one."""
        first, *others = (
            [fault.operation] if fault.operation else KINDS[fault.name].operations & self._operations
        )
        return f" in {first}" if len(self._operations) > 1 and not others else ""

    def _outputs(self, faults: Sequence[Fault], rounding: Rounding) -> list[Array]:
        interpreter = Interpreter(self._timed(machine_for(faults, rounding)))
        if any(fault.name == StaleOutput.name for fault in faults):
            interpreter.run(self._jobs[-2])
        return [as_numbers(tensor.values) for tensor in interpreter.run(self._jobs[-1])]

    def _timed(self, machines: Callable[[str], Machine]) -> Callable[[str], Machine]:
        def machine(operation: str) -> Machine:
            if time.thread_time() >= self._deadline:
                raise _OutOfTime
            return machines(operation)

        return machine
