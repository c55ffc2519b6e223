"""Runs a queue of tasks on one target, through a lane for each of its phones or worker processes."""

import contextlib
import copy
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Protocol

from harness.backends.base import Backend, Target
from harness.engine.examiner import Examiner, Finding
from harness.engine.isolation import IsolatedBackend
from harness.engine.tasks import TaskQueue
from harness.errors import HarnessError
from harness.judge import Status
from harness.results.records import Identity

# Another lane on this host costs a process, so it starts only if the first is still busy after this long.
_LANE_DELAY_SECONDS = 0.3
# A lane takes about this much work at a time, so that a slow one never holds much while the others idle.
_TURN_SECONDS = 0.5
_FIRST_TURN, _LONGEST_TURN = 4, 64


class Listener(Protocol):
    def opened(self, identity: Identity) -> None:
        """The first lane is open. This may raise `HarnessError` to refuse it."""

    def found(self, identity: Identity, finding: Finding) -> None: ...

    def set_aside(self, reason: str) -> None:
        """One of several phones is out of use, and its peers take its work."""

    def unusable(self, error: HarnessError) -> None:
        """No lane could be opened."""


def instantiate(backend: Backend) -> Backend:
    """A copy of an unopened backend for one lane, in a worker process if it needs one."""
    return IsolatedBackend(backend) if backend.isolated else copy.copy(backend)


def open_any(target: Target) -> Backend:
    """One backend of the column, on whichever phone is free. It has been entered; the caller closes it."""
    return instantiate(target.backend).__enter__()


class Column:
    def __init__(
        self,
        target: Target,
        queue: TaskQueue,
        examiner: Examiner,
        listener: Listener,
        slots: threading.Semaphore,
        jobs: int,
    ) -> None:
        """`slots` bounds the lanes, of all columns together, that compute on this host at once."""
        self._queue, self._examiner, self._listener = queue, examiner, listener
        self._on_host = target.backend.on_host
        self._slots = slots if self._on_host else contextlib.nullcontext()
        originals = [target.backend] * jobs if self._on_host else [target.backend, *target.peers]
        self._backends = [instantiate(backend) for backend in originals]
        self._lock = threading.Lock()
        self._opening = len(self._backends)
        self._working = 0
        self._errors: list[HarnessError] = []
        self._opened = False
        self._over = threading.Event()

    def lanes(self) -> list[Callable[[], None]]:
        """Functions to run in a thread each. Together they give every task one finding."""
        return [partial(self._lane, backend) for backend in self._backends]

    def stop(self) -> None:
        """Closes the backends. Cases under way get no finding, since closing would look like a crash."""
        with self._lock:
            self._over.set()
            backends, self._backends = self._backends, []
        for backend in backends:
            backend.close()

    def _lane(self, backend: Backend) -> None:
        is_spare = self._on_host and backend not in self._backends[:1]
        if self._over.wait(_LANE_DELAY_SECONDS if is_spare else 0):
            return
        try:
            identity = backend.open()
            self._join(identity)
        except HarnessError as error:
            self._fail(error, is_spare)
        else:
            self._drain(backend, identity)
        finally:
            backend.close()

    def _join(self, identity: Identity) -> None:
        with self._lock:
            if not self._opened and not self._over.is_set():
                self._listener.opened(identity)
                self._opened = True
                self._report_set_aside()
            self._opening -= 1
            self._working += 1

    def _fail(self, error: HarnessError, is_spare: bool) -> None:
        with self._lock:
            self._opening -= 1
            if self._over.is_set():
                return
            if not is_spare:  # some targets admit one user at a time; the first lane does it all then
                self._errors.append(error)
            if self._opened:
                self._report_set_aside()
            elif self._errors and (self._on_host or not self._opening):
                self._over.set()
                self._listener.unusable(self._errors[0])

    def _report_set_aside(self) -> None:
        while self._errors:
            self._listener.set_aside(str(self._errors.pop(0)))

    def _drain(self, backend: Backend, identity: Identity) -> None:
        turn, retired = _FIRST_TURN, False
        while not (retired or self._over.is_set()) and (tasks := self._queue.take(turn)):
            handed_back = []
            try:
                with self._slots:
                    started = time.monotonic()
                    for finding in self._examiner.examine(backend, tasks):
                        if self._over.is_set():
                            return
                        if finding.judgement.status is Status.LOST and (
                            retired := retired or self._retire(backend)
                        ):
                            handed_back.append(finding.task)
                        else:
                            self._listener.found(identity, finding)
            finally:
                self._queue.done(handed_back)
            pace = len(tasks) / max(time.monotonic() - started, 1e-6)
            turn = max(min(int(pace * _TURN_SECONDS), 4 * turn, _LONGEST_TURN), 1)
        if not retired:
            self.stop()  # which also frees lanes that still wait for a phone

    def _retire(self, backend: Backend) -> bool:
        """Takes a lane whose target is gone out of use, unless it is the last: that one records `lost`."""
        with self._lock:
            if not backend.gone or self._working == 1:
                return False
            self._working -= 1
            self._listener.set_aside(backend.gone)
            return True
