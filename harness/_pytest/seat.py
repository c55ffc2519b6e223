"""One column of the matrix, as one pytest process uses it."""

import time
from collections import deque

from harness.backends.base import Backend, Target
from harness.diagnosis import Diagnoser
from harness.engine.column import open_any
from harness.engine.examiner import Examiner, Finding
from harness.engine.tasks import Task
from harness.engine.verdict import Judgement
from harness.errors import HarnessError
from harness.judge import Status
from harness.results.records import Identity

# Long beside the time that opening a phone takes, so that handing it back and forth costs little.
_TURN_SECONDS = 5.0


class Seat:
    """It opens the device when a test first needs it, and keeps it open for the next."""

    def __init__(self, target: Target, examiner: Examiner) -> None:
        self.column = target.column
        self.identity: Identity | None = None
        self.diagnoser = Diagnoser()
        self._examiner = examiner
        # Any free phone; then each in turn, should the free one be one that was given up.
        lanes = (target.backend, *target.peers) if target.peers else ()
        self._ways = deque([target, *(Target(target.column, lane) for lane in lanes)])
        self._given_up: list[Identity] = []
        self._phones = 1 + len(target.peers)
        self._backend: Backend | None = None
        self._opened_at = 0.0
        self._failure = ""

    def examine(self, task: Task) -> Finding:
        """A task that is lost with its phone goes to another. Once none is left, no test waits for one."""
        while backend := self._open():
            (finding,) = self._examiner.examine(backend, [task])
            if finding.judgement.status is not Status.LOST or not backend.gone:
                return finding
            self._failure = backend.gone
            self._given_up.append(backend.identity)
            self.close()
        return Finding(task, Judgement(Status.LOST, self._failure))

    def pause(self, needed_next: bool) -> None:
        """Between tests. A process holds one phone at most, so two can never wait for each other."""
        if (backend := self._backend) and not backend.on_host:
            had_its_turn = time.monotonic() - self._opened_at > _TURN_SECONDS
            if not needed_next or (had_its_turn and backend.wanted_elsewhere):
                self.close()

    def close(self) -> None:
        backend, self._backend = self._backend, None
        if backend:
            backend.close()

    def _open(self) -> Backend | None:
        while not self._backend and self._ways and len(self._given_up) < self._phones:
            try:
                self._backend = open_any(self._ways[0])
            except HarnessError as error:
                self._failure = str(error)
                if self._ways.popleft().roaming:  # it has tried them all
                    self._ways.clear()
                continue
            self.identity, self._opened_at = self._backend.identity, time.monotonic()
            if self.identity in self._given_up:
                self._ways.popleft()
                self.close()
        return self._backend
