"""Runs cases on one device: opening, skips, judging, retries and failover. Every front end uses this."""

import contextlib
import copy
import itertools
import logging
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from harness.backends.base import Backend, Ending, Outcome, Target
from harness.backends.input_sets import run_all
from harness.backends.registry import create_backend, is_relaxed
from harness.devices.config import DeviceEntry, Skip, load_config
from harness.engine.findings import Finding
from harness.engine.isolation import IsolatedBackend
from harness.engine.tasks import Task
from harness.engine.verdict import Judgement, coupling_breach, judge, with_blame, with_min_cosine
from harness.errors import DeviceError, HarnessError
from harness.ir import Case, Job
from harness.judge import Override, Profile, Status
from harness.judge.baseline import Baseline, change_between
from harness.judge.relaxed import as_in_float16, overflows, relaxed
from harness.results.records import Identity

DEFAULT_RETRIES = 1
UNOPENED = Identity("", "never opened", "unknown")
_RELAXED = "float32 is judged as float16 (relaxed)"

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Rules:
    """How cases are treated on a device. `retries` is None unless the user set it."""

    profile: Profile = Profile.CTS
    baseline: Baseline | None = None
    retries: int | None = None
    entry: str = ""
    skips: Sequence[Skip] = ()
    overrides: Sequence[Override] = ()
    relaxed: bool = False
    repeats: int = 1

    def on(self, entry: DeviceEntry) -> Self:
        return replace(
            self, entry=entry.name, skips=entry.skips, overrides=entry.overrides, relaxed=is_relaxed(entry)
        )

    @property
    def departures(self) -> list[str]:
        """A sentence on each way in which this device is judged otherwise than by the profile."""
        return [*([_RELAXED] if self.relaxed else []), *map(str, self.overrides)]


class DeviceSession:
    """A column's device. It is opened when a case first needs it, on whichever of its phones is free."""

    def __init__(self, target: Target, rules: Rules, announce: Callable[[str], None] | None = None) -> None:
        self.column, self.rules = target.column, rules
        self.backend: Backend | None = None
        self.identity = UNOPENED
        self._modes, self._announce = target.backend.modes, announce
        self.model_formats = target.backend.model_formats
        # Any free phone first; then each in turn, in case the free one is one that was given up.
        self._roaming, phones = target.roaming, [target.backend, *target.peers]
        self._candidates = deque([target.roaming, *phones] if target.roaming else phones)
        self._phones = len(phones)
        self._given_up: list[Identity] = []
        self._error: HarnessError = DeviceError("the device was closed")
        self._closed = False
        control = target.backend.control()
        self._control = (
            DeviceSession(Target(self.column, control), replace(rules, retries=0, repeats=1))
            if control
            else None
        )

    @classmethod
    def around(cls, backend: Backend, rules: Rules, column: str = "") -> Self:
        """For a backend that is open already."""
        session = cls(Target(column, backend), rules)
        session.backend, session.identity = backend, backend.identity
        return session

    def open(self) -> Identity:
        """Raises `HarnessError` if no phone can be used."""
        if not (backend := self._ready()):
            raise self._error
        return backend.identity

    @property
    def gone(self) -> str:
        """Why no phone is left, if none is."""
        return str(self._error) if len(self._given_up) == self._phones or not self._candidates else ""

    def release(self) -> None:
        """Lets go of the device until a case needs it again."""
        backend, self.backend = self.backend, None
        if backend:
            backend.close()
        if self._control:
            self._control.release()

    def close(self) -> None:
        """It may be called from another thread, at any time."""
        self._closed = True
        if self._control:
            self._control.close()
        self.release()

    def run(self, tasks: Sequence[Task]) -> Iterator[Finding]:
        """One finding for each task, though not in their order. A lost phone's tasks go to the next."""
        waiting = []
        for task in tasks:
            if judgement := self.skip_reason(task):
                yield Finding(task, judgement, self.identity)
            else:
                waiting.append(task)
        while waiting and (backend := self._ready()):
            findings, waiting = self._attempt(backend, waiting), []
            for finding in findings:
                if finding.judgement.status is Status.LOST and backend.gone:
                    waiting.append(finding.task)
                else:
                    yield finding
            if waiting:
                self._error = DeviceError(backend.gone)
                self._given_up.append(backend.identity)
                self.release()
        for task in waiting:
            yield Finding(task, Judgement(Status.LOST, str(self._error)), self.identity)

    def check(self, case: Case) -> Finding:
        (finding,) = self.run([Task.of(case)])
        return finding

    def compute(self, job: Job) -> Outcome:
        """With no skip, judging or retry."""
        backend = self._ready()
        (outcome,) = _outcomes(backend, [job]) if backend else [Outcome(Ending.LOST, str(self._error))]
        return outcome

    def judge(self, case: Case, outcome: Outcome) -> Judgement:
        profile, overrides = self.rules.profile, self.rules.overrides
        eased = relaxed(case) if self.rules.relaxed else case
        # A spec's relaxed case has data that suits float16, but a model's does not.
        if eased is case and not (case.relaxed and case.drift):
            return judge(case, outcome, profile, overrides)
        overrides = [replace(each, types=()) for each in overrides if each.covers(case)]  # by its own type
        judgement = judge(eased, outcome, profile, overrides)
        if judgement.status is not Status.FAIL or profile is Profile.EXACT:
            return judgement
        # In a user's model an overflow is the finding. In a spec, it only asks what no such device can do.
        if not case.drift and overflows(case):
            return Judgement(
                Status.UNSUPPORTED, "its values exceed 65,504, which a relaxed device cannot hold"
            )
        others = (judge(each, outcome, profile, overrides) for each in as_in_float16(eased))
        return next((each for each in others if not each.status.is_failure), judgement)

    def translates(self, case: Case) -> bool:
        """Whether the device gets our graph in place of a model's own operators."""
        return case.file is not None and case.file.format not in self.model_formats

    def skip_reason(self, task: Task) -> Judgement | None:
        for skip in self.rules.skips:
            if skip.covers(task.source.spec, task.case.name, task.mode):
                return Judgement(Status.SKIP, skip.reason)
        if task.mode not in self._modes:
            return Judgement(Status.UNSUPPORTED, f"this backend has no {task.mode} mode")
        return None

    def _ready(self) -> Backend | None:
        while not (self.backend or self._closed or self.gone):
            # The original stays unopened, so that it can be copied again.
            original = self._candidates[0]
            backend = self.backend = IsolatedBackend(original) if original.isolated else copy.copy(original)
            if self._announce:
                backend.announce = self._announce
            try:
                if not self._closed:
                    self.identity = backend.__enter__().identity
            except HarnessError as error:
                _log.info("%s could not be opened: %s", self.column, error)
                self._error, self.backend = error, None
                if self._candidates.popleft() is self._roaming:  # which has tried them all
                    self._candidates.clear()
                continue
            _log.info("%s is open: %s", self.column, self.identity)
            if self._closed or self.identity in self._given_up:
                self._candidates.popleft()
                self.backend = None
                backend.close()
        return self.backend

    def _attempt(self, backend: Backend, tasks: Sequence[Task]) -> Iterator[Finding]:
        doubtful = []
        for finding in (self._repeatedly if self.rules.repeats > 1 else self._once)(backend, tasks):
            if finding.outcome and finding.judgement.status.is_failure:
                finding = replace(finding, log=backend.log_of(finding.outcome))
                finding = self.beside_control(finding)
            if self._retries_for(finding):
                doubtful.append(finding)
            else:
                yield finding
        for finding in doubtful:
            yield self._retry(backend, finding)

    def _repeatedly(self, backend: Backend, tasks: Sequence[Task]) -> Iterator[Finding]:
        """A case has failed if any of its runs has. Each has a compilation of its own."""
        for task in tasks:
            kept, runs, failed = None, 0, 0
            while runs < self.rules.repeats:
                (finding,) = self._once(backend, [task])
                status = finding.judgement.status
                if status is Status.LOST:
                    kept = kept if failed else finding
                    break
                if not kept or (status.is_failure and not failed):
                    kept = finding
                runs += 1
                if status.is_failure:
                    failed += 1
            assert kept
            judgement = replace(kept.judgement, runs=runs, failed_runs=failed)
            if judgement.is_intermittent:
                rate = f"intermittent, in {failed} of {runs} runs ({failed / runs:.0%})"
                judgement = replace(judgement, message=f"{rate}: {judgement.message}")
            yield replace(kept, judgement=judgement)

    def _once(self, backend: Backend, tasks: Sequence[Task]) -> Iterator[Finding]:
        cases = ((task, case) for task in tasks for case in (task.case, task.unsigned) if case)
        outcomes = _outcomes(backend, [case.job(task.mode) for task, case in cases])
        for task in tasks:
            outcome = next(outcomes)
            judgement = self.judge(task.case, outcome)
            if task.unsigned:
                unsigned = next(outcomes)
                if not judgement.status.is_failure and unsigned.ending is Ending.LOST:
                    outcome, judgement = unsigned, self.judge(task.unsigned, unsigned)
                elif not judgement.status.is_failure and (breach := coupling_breach(unsigned, outcome)):
                    outcome, judgement = breach, Judgement(Status.FAIL, breach.message)
            if judgement.status.is_failure:
                judgement = with_blame(task.unsigned or task.case, judgement)
            judgement = with_min_cosine(task.case, outcome, judgement)
            translated = self.translates(task.case) and outcome.ending is not Ending.INEXPRESSIBLE
            yield Finding(task, judgement, backend.identity, outcome, "", self.rules.relaxed, translated)
        next(outcomes, None)  # there is none, but this lets the backend finish

    def beside_control(self, failure: Finding) -> Finding:
        """A crash or a hang is the device's own, whatever it was given."""
        was = failure.judgement
        if not self._control or was.broken_rule or was.status not in (Status.FAIL, Status.ERROR):
            return failure
        if was.unlike_float or was.is_intermittent:
            return failure
        (control,) = self._control.run([failure.task])
        if control.judgement.status is not was.status or control.judgement.unlike_float:
            return failure
        said = f"it is wrong on {control.identity} too, so the device is not blamed. Here: {was.message}"
        message = f"{said}. There: {control.judgement.message}"
        return replace(failure, judgement=Judgement(Status.UNSUPPORTED, message))

    def _retries_for(self, finding: Finding) -> int:
        status, baseline, retries = finding.judgement.status, self.rules.baseline, self.rules.retries
        is_settled = finding.judgement.broken_rule or finding.judgement.unlike_float or self.rules.repeats > 1
        if not status.is_failure or is_settled:
            return 0
        if baseline is not None:
            if not change_between(baseline.expected(*finding.task.key(self.column)), status):
                return 0
        # At a desk, a driver that died once should be seen to have died, and a hang is slow enough once.
        elif retries is None and status in (Status.CRASH, Status.TIMEOUT):
            return 0
        return DEFAULT_RETRIES if retries is None else retries

    def _retry(self, backend: Backend, first: Finding) -> Finding:
        """A case that fails every time has failed, even if not twice alike."""
        was = first.judgement
        for attempt in range(2, 2 + self._retries_for(first)):
            _log.info(
                "%s: attempt %d at %s, after a %s", self.column, attempt, first.task.case.name, was.status
            )
            (again,) = self._once(backend, [first.task])
            # A whole model can be right with some layers on the CPU.
            is_shipped = again.judgement.status is Status.FALLBACK and first.task.case.whole and again.outputs
            if again.judgement.status is Status.PASS or is_shipped:
                message = f"attempt {attempt} passed, but the first was a {was.status}: {was.message}"
                return replace(first, judgement=replace(was, status=Status.FLAKY, message=message))
        return first


@contextlib.contextmanager
def open_session(name: str, config: Path | None, rules: Rules) -> Iterator[DeviceSession]:
    """`name` is an entry that gives one column, or a column such as `phone/google-edgetpu`."""
    known = load_config(config)
    (entry,) = known.select([name if name in known.entries else name.partition("/")[0]])
    targets = create_backend(entry).targets(entry.name)
    chosen = [target for target in targets if name in (entry.name, target.column)]
    if len(chosen) != 1:
        raise DeviceError(f"{name}: name one of {', '.join(target.column for target in targets)}")
    with contextlib.closing(DeviceSession(chosen[0], rules.on(entry))) as session:
        session.open()
        yield session


def _outcomes(backend: Backend, jobs: Sequence[Job]) -> Iterator[Outcome]:
    """One outcome for each job, whatever the backend does."""
    given = 0
    reason = "the backend gave no outcome for this case"
    try:
        for outcome in run_all(backend, jobs):
            given += 1
            yield outcome
    except Exception as error:
        reason = f"the backend raised {type(error).__name__}: {error}"
    yield from itertools.repeat(Outcome(Ending.LOST, reason), len(jobs) - given)
