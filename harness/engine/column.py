"""Runs a queue of tasks on one target, through a lane for each of its phones or worker processes."""

import contextlib
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Protocol

from harness.backends.base import Backend, Target
from harness.engine.findings import Finding
from harness.engine.session import DeviceSession, Rules
from harness.engine.tasks import Task, TaskQueue
from harness.errors import DeviceError, HarnessError
from harness.judge import Status
from harness.results.records import Identity

# Another lane on this host costs a process, so it starts only if the first is still busy after this long.
_LANE_DELAY_SECONDS = 0.3
# A lane takes about this much work at a time, so that a slow one never holds much while the others idle.
_TURN_SECONDS = 0.5
_FIRST_TURN, _LONGEST_TURN = 4, 128
# A phone that loses this many cases in a row is set aside. It is tried again at growing intervals, until it
# has been set aside this often.
_LOSSES, _STINTS = 3, 3
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 1.0, 60.0


class Listener(Protocol):
    def opened(self, identity: Identity) -> None:
        """The first lane is open. This may raise `HarnessError` to refuse it."""

    def found(self, finding: Finding) -> None: ...

    def warn(self, message: str) -> None:
        """Something that costs no result, such as a wait, or a phone whose peers take its work."""

    def unusable(self, error: HarnessError) -> None:
        """No lane could be opened."""


class Column:
    def __init__(
        self,
        target: Target,
        queue: TaskQueue,
        rules: Rules,
        listener: Listener,
        slots: threading.Semaphore,
        jobs: int,
    ) -> None:
        """`slots` bounds the lanes, of all columns together, that compute on this host at once."""
        self._name, self._queue, self._rules, self._listener = target.column, queue, rules, listener
        self._on_host = target.backend.on_host
        self._slots = slots if self._on_host else contextlib.nullcontext()
        self._originals = [target.backend] * jobs if self._on_host else [target.backend, *target.peers]
        self._remarks = target.remarks
        self._sessions: list[DeviceSession] = []
        self._state = threading.Condition()
        self._opening = len(self._originals)  # lanes whose first attempt has not ended
        self._working = 0
        self._errors: list[HarnessError] = []
        self._identity: Identity | None = None
        self._retried: set[tuple[str, ...]] = set()
        self._over = threading.Event()

    def lanes(self) -> list[Callable[[], None]]:
        """Functions to run in a thread each. Together they give every task one finding."""
        for remark in self._remarks:
            self._listener.warn(remark)
        if self._on_host:
            return [partial(self._host_lane, each, i > 0) for i, each in enumerate(self._originals)]
        return [partial(self._phone_lane, each) for each in self._originals]

    def stop(self) -> None:
        """Closes the lanes. Cases under way get no finding, since closing would look like a crash."""
        with self._state:
            self._over.set()
            self._state.notify_all()
            closers = [threading.Thread(target=session.close, daemon=True) for session in self._sessions]
            self._sessions.clear()
        for closer in closers:  # at once, since each may wait for a phone
            closer.start()
        for closer in closers:
            closer.join()

    def _host_lane(self, original: Backend, is_spare: bool) -> None:
        if not self._over.wait(_LANE_DELAY_SECONDS if is_spare else 0):
            # Some targets admit one user at a time, so a spare may fail. The first lane does it all then.
            self._serve(original, first=True, quiet=is_spare)

    def _phone_lane(self, original: Backend) -> None:
        stints = 1 if self._serve(original, first=True) else 0
        pause = _FIRST_PAUSE_SECONDS
        while stints < _STINTS and not self._over.wait(pause):
            if self._serve(original, quiet=True):
                stints += 1
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)

    def _serve(self, original: Backend, first: bool = False, quiet: bool = False) -> bool:
        """Works until the queue is empty or the lane is set aside. False if it could not be opened."""
        session = DeviceSession(Target(self._name, original), self._rules, self._warn)
        with self._state:
            if self._over.is_set():
                return False
            self._sessions.append(session)
        try:
            identity = session.open()
            self._join(identity, first)
        except HarnessError as error:
            self._fail(error, first, quiet)
            return False
        else:
            self._drain(session, identity)
            return True
        finally:
            session.close()
            with self._state:
                self._sessions = [each for each in self._sessions if each is not session]

    def _join(self, identity: Identity, first: bool) -> None:
        with self._state:
            if not self._identity and not self._over.is_set():
                self._listener.opened(identity)
                self._identity = identity
                self._report_set_aside()
            elif self._identity and (difference := self._identity.difference_from(identity)):
                raise DeviceError(f"{_name(identity)} is unlike {_name(self._identity)}: {difference}")
            if first:
                self._opening -= 1
            else:
                self._warn(f"{_name(identity)} is in use again")
            self._working += 1
            self._state.notify_all()

    def _fail(self, error: HarnessError, first: bool, quiet: bool) -> None:
        with self._state:
            if first:
                self._opening -= 1
            self._state.notify_all()
            if self._over.is_set():
                return
            # Any other error, such as a resumed run's refusal of a new build, is the same on every phone.
            final = not self._identity and not isinstance(error, DeviceError)
            if final or not quiet:
                self._errors.append(error)
            if self._identity:
                self._report_set_aside()
                return
            if not (final or (self._errors and (self._on_host or not self._opening))):
                return
            self._over.set()
            several = DeviceError("; ".join(sorted(map(str, self._errors))))
            self._listener.unusable(several if self._errors[1:] and not final else self._errors[-1])
        self.stop()

    def _warn(self, message: str) -> None:
        if not self._over.is_set():
            self._listener.warn(message)

    def _set_aside(self, reason: object) -> None:
        self._warn(f"a device is set aside, and its peers take its work: {reason}")

    def _report_set_aside(self) -> None:
        while self._errors:
            self._set_aside(self._errors.pop(0))

    def _drain(self, session: DeviceSession, identity: Identity) -> None:
        turn, losses, retired = _FIRST_TURN, 0, False
        while not retired:
            if backend := session.backend:
                backend.rest()
            if self._over.is_set() or not (tasks := self._queue.take(turn, self._working)):
                self.stop()  # which also frees lanes that still wait for a phone
                return
            handed_back = []
            try:
                with self._slots:
                    started = time.monotonic()
                    for finding in session.run(tasks):
                        if self._over.is_set():
                            return
                        lost = finding.judgement.status is Status.LOST
                        losses = losses + 1 if lost else 0
                        retired = retired or (lost and self._retire(session.gone, identity, finding, losses))
                        if lost and (retired or self._deserves_retry(finding.task)):
                            handed_back.append(finding.task)
                        else:
                            self._listener.found(finding)
            finally:
                self._queue.done(handed_back)
            pace = len(tasks) / max(time.monotonic() - started, 1e-6)
            turn = max(min(int(pace * _TURN_SECONDS), 4 * turn, _LONGEST_TURN), 1)

    def _retire(self, gone: str, identity: Identity, loss: Finding, losses: int) -> bool:
        """Takes a failing lane out of use, unless it is the last: that one records `lost`."""
        if not gone and (self._on_host or losses < _LOSSES):
            return False
        with self._state:
            if gone and not self._on_host:  # a lane that waits for its phone may yet do the work
                self._state.wait_for(lambda: self._working > 1 or not self._opening or self._over.is_set())
            if self._working == 1:
                return self._over.is_set()
            self._working -= 1
            self._set_aside(gone or f"{_name(identity)} keeps losing cases: {loss.judgement.message}")
            return True

    def _deserves_retry(self, task: Task) -> bool:
        """With several phones, a lost case is tried once more: the fault may be one phone's, or its own."""
        key = task.key(self._name)
        with self._state:
            if self._on_host or self._working == 1 or key in self._retried:
                return False
            self._retried.add(key)
            return True


def _name(identity: Identity) -> str:
    return identity.details.get("serial", identity.driver)
