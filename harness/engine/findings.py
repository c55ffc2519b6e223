"""What became of one task on one device, and the result that records it."""

from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from harness.backends.base import Ending, Outcome
from harness.diagnosis import Diagnoser, ranked
from harness.engine.tasks import Task
from harness.engine.verdict import Judgement
from harness.ir import Array, Case
from harness.ir.subject import subject_operations, subject_type
from harness.judge import Status
from harness.judge.drift import with_drift_measured
from harness.judge.metrics import metrics_of
from harness.judge.relaxed import relaxed
from harness.results.records import Identity, Result

_MOST_SETS_KEPT = 8


@dataclass(frozen=True)
class Finding:
    """`outcome` and `log` are those of the first attempt."""

    task: Task
    judgement: Judgement
    identity: Identity
    outcome: Outcome | None = None
    log: str = ""
    relaxed: bool = False  # whether the device computes float32 in float16
    translated: bool = False  # whether it got our graph in place of the model's own file

    @cached_property
    def case(self) -> Case:
        """The task's, as it was judged. Of many samples, it has the one that failed and the one before."""
        case = relaxed(self.task.case) if self.relaxed else self.task.case
        if self._has_many_samples:
            first, *others = case.each_set()[self.judgement.failed_set - self.failed_set :][:2]
            case = first.followed_by(others)
        return with_drift_measured(case)

    @property
    def failed_set(self) -> int:
        """Among those of `case`."""
        return min(self.judgement.failed_set, 1) if self._has_many_samples else self.judgement.failed_set

    @property
    def _has_many_samples(self) -> bool:
        return self.task.case.whole and len(self.task.case.more_sets) >= _MOST_SETS_KEPT

    @property
    def outputs(self) -> tuple[Array, ...]:
        """What came out, for the input set that failed."""
        if not self.outcome:
            return ()
        return (self.outcome.outputs, *self.outcome.more_outputs)[self.judgement.failed_set]

    def result(self, column: str, diagnoser: Diagnoser) -> Result:
        """It is diagnosed by this failure alone. When a run ends, that is weighed with the others."""
        case, judgement, outcome = self.task.case, self.judgement, self.outcome or Outcome(Ending.LOST)
        result = Result(
            spec=self.task.source.spec,
            case=case.name,
            device=column,
            status=judgement.status,
            message=judgement.message,
            operations=(case.operator,) if case.operator else subject_operations(case),
            type=subject_type(case),
            mode=self.task.mode,
            invalid=case.expect_failure,
            rejected_at=judgement.rejected_at,
            compared_nothing=judgement.compared_nothing,
            broken_rule=judgement.broken_rule,
            oracle=case.oracle,
            translated=self.translated,
            simulated=self.identity.simulated,
            serial=self.identity.details.get("serial", ""),
            computed_as=outcome.computed_as,
            helper_operations=outcome.helper_operations,
            compile_ms=_milliseconds(outcome.compile_seconds),
            execute_ms=_milliseconds(outcome.execute_seconds),
            runs=judgement.runs,
            failed_runs=judgement.failed_runs,
            severity=judgement.severity,
            effective_bits=judgement.effective_bits,
            not_offered=judgement.status is Status.UNSUPPORTED and outcome.ending is Ending.INEXPRESSIBLE,
        )
        is_layer = self.task.source.is_model and not self.task.source.has_test_data
        if (case.whole or case.against or is_layer) and outcome.has_outputs:
            result = replace(result, metrics=metrics_of(case, [outcome.outputs, *outcome.more_outputs]))
        is_wrong = judgement.status in (Status.FAIL, Status.FLAKY) and outcome.has_outputs
        if not is_wrong or case.expect_failure or judgement.broken_rule or judgement.unlike_float:
            return result
        fits, pattern = diagnoser.diagnose(self.case, self.outputs, self.failed_set, outcome.unwritten)
        return ranked([replace(result, fits=fits, pattern=pattern)])[0]


def _milliseconds(seconds: float | None) -> float | None:
    return None if seconds is None else round(seconds * 1000, 3)
