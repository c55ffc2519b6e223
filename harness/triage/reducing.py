"""Shrinks a failing case for as long as it fails in the same way on the device."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from harness.diagnosis import Diagnoser
from harness.engine.findings import Finding
from harness.engine.session import DeviceSession
from harness.errors import DeviceError, InputError
from harness.ir import Case, InvalidGraph
from harness.ir.graph import foreign_operations
from harness.judge import Status
from harness.judge.drift import with_drift
from harness.reference import LoopLimit
from harness.triage import own_operators, shrinking, simplifying
from harness.triage.sites import is_defined

_Pass = Callable[[Case], Iterable[shrinking.Candidate]]

_PASSES = (
    shrinking.fewer_sets,
    shrinking.fewer_operations,
    simplifying.simpler_attributes,
    shrinking.smaller_shapes,
    simplifying.lower_ranks,
    simplifying.fewer_operands,
    simplifying.plainer_zero_points,
    shrinking.simpler_values,
)
_OWN_PASSES = (
    shrinking.fewer_sets,
    own_operators.fewer_layers,
    own_operators.smaller_shapes,
    own_operators.simpler_inputs,
)


@dataclass(frozen=True)
class Symptom:
    status: Status
    words: str  # the message without its numbers, unless the failure is one of values
    faults: frozenset[str]

    @staticmethod
    def of(finding: Finding, diagnoser: Diagnoser) -> "Symptom":
        judgement, outcome = finding.judgement, finding.outcome
        if judgement.status is not Status.FAIL or outcome is None:
            return Symptom(judgement.status, re.sub(r"\d+", "", judgement.message), frozenset())
        fits = diagnoser.diagnose(finding.case, finding.outputs, finding.failed_set, outcome.unwritten).fits
        words = "shape" if "has shape" in judgement.message or not finding.outputs else "values"
        return Symptom(Status.FAIL, words, frozenset(fit.fault for fit in fits))

    def persists_in(self, other: "Symptom") -> bool:
        # A smaller case can fit more faults than before, but it must still fit one that the first did.
        same_cause = not self.faults or not self.faults.isdisjoint(other.faults)
        return (self.status, self.words) == (other.status, other.words) and same_cause


class Reducer:
    def __init__(self, session: DeviceSession, most_tries: int) -> None:
        self.tries = 0
        self.stopped_by = ""  # why it ended before no smaller case failed
        self._session, self._most_tries = session, most_tries
        self._diagnoser = Diagnoser()
        self._has_drift = (
            False  # as a model's case or a fuzzed chain has; each smaller one then needs its own
        )

    def reduce(self, case: Case) -> Finding:
        """The smallest failure that was found. Raises `InputError` if the case does not fail."""
        best = self._session.check(case)
        status = best.judgement.status
        if not status.is_failure:
            error = DeviceError if status is Status.LOST else InputError
            reason = f" ({best.judgement.message})" if best.judgement.message else ""
            found = f"on {self._session.column}, {case.name} is {status}{reason}"
            raise error(f"{found}: there is no failure to reduce")
        if case.expect_failure:
            self.stopped_by = "the case is invalid on purpose, so the reference cannot answer a smaller one"
            return best
        self._best, self._symptom, self._has_drift = best, Symptom.of(best, self._diagnoser), bool(case.drift)
        is_own = case.file is not None and not self._session.translates(case)
        try:
            if is_own:
                self._shrink(_OWN_PASSES, keeps_file=True)
            if not foreign_operations(self._best.task.case.graphs):
                self._shrink(_PASSES, keeps_file=False)
            elif not is_own:
                self.stopped_by = (
                    "the reference lacks one of its operations, so it cannot answer a smaller one"
                )
        except KeyboardInterrupt:
            self.stopped_by = "it was interrupted"
        return self._best

    def _shrink(self, passes: Sequence[_Pass], keeps_file: bool) -> None:
        before = None
        while self._best is not before:
            before = self._best
            for candidates in passes:
                while smaller := self._first_that_fails(candidates(self._best.task.case), keeps_file):
                    self._best = smaller

    def _first_that_fails(
        self, candidates: Iterable[shrinking.Candidate], keeps_file: bool
    ) -> Finding | None:
        for make in candidates:
            if self.tries >= self._most_tries:
                self.stopped_by = f"it used its {self._most_tries:,} tries (--tries)"
            if self.stopped_by:
                break
            try:
                case = make()
                if not keeps_file:
                    case = with_drift(case.with_file(None)) if self._has_drift else case.with_file(None)
            except (InvalidGraph, LoopLimit):
                continue
            main = case.graphs[0]
            # NNAPI takes neither a model without an input, nor an empty tensor as one.
            if not any(main.operands[i].data for i in main.inputs):
                continue
            # A device may answer an undefined case as it likes, so its failure would show nothing.
            if not keeps_file and not is_defined(case) and is_defined(self._best.task.case):
                continue
            self.tries += 1
            finding = self._session.check(case)
            if finding.judgement.status is Status.LOST:
                self.stopped_by = f"the device was lost: {finding.judgement.message}"
            elif finding.judgement.status.is_failure and self._symptom.persists_in(
                Symptom.of(finding, self._diagnoser)
            ):
                return finding
        return None
