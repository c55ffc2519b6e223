"""Shrinks a failing case for as long as it fails in the same way on the device."""

import re
from collections.abc import Iterable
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
from harness.triage import shrinking

_PASSES = (
    shrinking.fewer_sets,
    shrinking.fewer_operations,
    shrinking.smaller_shapes,
    shrinking.simpler_values,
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
        fits = diagnoser.diagnose(finding.case, finding.outputs, judgement.failed_set, outcome.unwritten).fits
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
        if foreign_operations(case.graphs):
            self.stopped_by = "the reference lacks one of its operations, so it cannot answer a smaller one"
            return best
        if case.expect_failure:
            self.stopped_by = "the case is invalid on purpose, so the reference cannot answer a smaller one"
            return best
        self._has_drift = bool(case.drift)
        symptom = Symptom.of(best, self._diagnoser)
        try:
            before = None
            while best is not before:
                before = best
                for candidates in _PASSES:
                    while smaller := self._first_that_fails(candidates(best.task.case), symptom):
                        best = smaller
        except KeyboardInterrupt:
            self.stopped_by = "it was interrupted"
        return best

    def _first_that_fails(
        self, candidates: Iterable[shrinking.Candidate], symptom: Symptom
    ) -> Finding | None:
        for make in candidates:
            if self.tries >= self._most_tries:
                self.stopped_by = f"it used its {self._most_tries:,} tries (--tries)"
            if self.stopped_by:
                break
            try:
                case = make().with_file(None)
                case = with_drift(case) if self._has_drift else case
            except (InvalidGraph, LoopLimit):
                continue
            main = case.graphs[0]
            # NNAPI takes neither a model without an input, nor an empty tensor as one.
            if not any(main.operands[i].data for i in main.inputs):
                continue
            self.tries += 1
            finding = self._session.check(case)
            if finding.judgement.status is Status.LOST:
                self.stopped_by = f"the device was lost: {finding.judgement.message}"
            elif finding.judgement.status.is_failure and symptom.persists_in(
                Symptom.of(finding, self._diagnoser)
            ):
                return finding
        return None
