"""From tasks to findings on one backend: skips, running, judging and retries. Every front end uses this."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

from harness.backends.base import Backend, Ending, Outcome
from harness.backends.input_sets import run_all
from harness.devices.config import DeviceEntry, Skip
from harness.engine.tasks import Task
from harness.engine.verdict import Judgement, judge
from harness.ir import Array
from harness.judge import Override, Profile, Status
from harness.judge.baseline import Baseline, change_between

DEFAULT_RETRIES = 1


@dataclass(frozen=True)
class Finding:
    """`outcome` and `log` are those of the first attempt."""

    task: Task
    judgement: Judgement
    outcome: Outcome | None = None
    log: str = ""

    @property
    def outputs(self) -> tuple[Array, ...]:
        """What came out, for the input set that failed."""
        return (
            (self.outcome.outputs, *self.outcome.more_outputs)[self.judgement.failed_set]
            if self.outcome
            else ()
        )


@dataclass(frozen=True)
class Examiner:
    """`retries` is None unless the user set it."""

    column: str
    profile: Profile = Profile.CTS
    skips: Sequence[Skip] = ()
    baseline: Baseline | None = None
    retries: int | None = None
    overrides: Sequence[Override] = ()

    @classmethod
    def of(
        cls, entry: DeviceEntry, column: str, tolerance: str, baseline: Baseline | None, retries: int | None
    ) -> Self:
        return cls(column, Profile(tolerance), entry.skips, baseline, retries, entry.overrides)

    def examine(self, backend: Backend, tasks: Sequence[Task]) -> Iterator[Finding]:
        """One finding for each task, though not in their order."""
        runnable = []
        for task in tasks:
            if judgement := self._excuse(backend, task):
                yield Finding(task, judgement)
            else:
                runnable.append(task)
        doubtful = []
        for task, outcome in zip(runnable, _outcomes(backend, runnable), strict=True):
            judgement = self._judge(task, outcome)
            finding = Finding(
                task, judgement, outcome, backend.log_of(outcome) if judgement.status.is_failure else ""
            )
            if self._retries_for(finding):
                doubtful.append(finding)
            else:
                yield finding
        for finding in doubtful:
            yield self._retry(backend, finding)

    def _judge(self, task: Task, outcome: Outcome) -> Judgement:
        return judge(task.case, outcome, self.profile, self.overrides)

    def _excuse(self, backend: Backend, task: Task) -> Judgement | None:
        for skip in self.skips:
            if skip.covers(task.source.spec, task.case.name, task.mode):
                return Judgement(Status.SKIP, skip.reason)
        if task.mode not in backend.modes:
            return Judgement(Status.UNSUPPORTED, f"this backend has no {task.mode} mode")
        return None

    def _retries_for(self, finding: Finding) -> int:
        status = finding.judgement.status
        if not status.is_failure:
            return 0
        if self.baseline is not None:
            if not change_between(self.baseline.expected(*finding.task.key(self.column)), status):
                return 0
        # At a desk, a driver that died once should be seen to have died, and a hang is slow enough once.
        elif self.retries is None and status in (Status.CRASH, Status.TIMEOUT):
            return 0
        return DEFAULT_RETRIES if self.retries is None else self.retries

    def _retry(self, backend: Backend, first: Finding) -> Finding:
        """A case that fails every time has failed, even if not twice alike."""
        for attempt in range(2, 2 + self._retries_for(first)):
            (outcome,) = _outcomes(backend, [first.task])
            status = self._judge(first.task, outcome).status
            if status is Status.PASS:
                message = f"attempt {attempt} passed, but the first was a {first.judgement.status}"
                return replace(
                    first,
                    judgement=replace(
                        first.judgement, status=Status.FLAKY, message=f"{message}: {first.judgement.message}"
                    ),
                )
        return first


def _outcomes(backend: Backend, tasks: Sequence[Task]) -> Iterator[Outcome]:
    """One outcome for each task, whatever the backend does."""
    given = 0
    reason = "the backend gave no outcome for this case"
    try:
        for outcome in run_all(backend, [task.job() for task in tasks]):
            given += 1
            yield outcome
    except Exception as error:
        reason = f"the backend raised {type(error).__name__}: {error}"
    yield from itertools.repeat(Outcome(Ending.LOST, reason), len(tasks) - given)
