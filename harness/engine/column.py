"""Runs every batch of a spool on one target, through one lane or several."""

import contextlib
import copy
import itertools
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from harness.backends.base import Backend, Ending, Outcome, Target
from harness.engine.isolation import IsolatedBackend
from harness.engine.sources import Source
from harness.engine.spool import Spool
from harness.errors import DeviceError
from harness.ir import Case
from harness.results.records import Identity

# Another lane costs a process, so it starts only if the first is still busy after this long.
_LANE_DELAY_SECONDS = 0.3

Sink = Callable[[Source, Case, Outcome, Backend], None]


def instantiate(target: Target) -> Backend:
    """A copy of the target's backend for one lane, in a worker process if it needs one."""
    return IsolatedBackend(target.backend) if target.backend.isolated else copy.copy(target.backend)


class Column:
    def __init__(self, target: Target, spool: Spool, slots: threading.Semaphore, jobs: int) -> None:
        """`slots` bounds the lanes, of all columns together, that compute on this host at once."""
        self._spool = spool
        self._positions = itertools.count()
        self._slots = slots if target.backend.on_host else contextlib.nullcontext()
        self._backends = [instantiate(target) for _ in range(jobs if target.backend.on_host else 1)]
        self._drained = threading.Event()
        self._stopped = False

    def open(self) -> Identity:
        """Raises `DeviceError`."""
        return self._backends[0].open()

    def lanes(self, sink: Sink) -> list[Callable[[], None]]:
        """Functions to run in a thread each. Together they hand every case's outcome to `sink`."""
        first, *others = self._backends
        return [partial(self._drain, first, sink), *(partial(self._assist, other, sink) for other in others)]

    def stop(self) -> None:
        """Closes the backends. Cases under way get no outcome, since closing would look like a crash."""
        self._stopped = True
        self._drained.set()
        for backend in self._backends:
            backend.close()

    def _assist(self, backend: Backend, sink: Sink) -> None:
        if self._drained.wait(_LANE_DELAY_SECONDS):
            return
        try:
            backend.open()
        except DeviceError:  # some targets admit one user at a time; the first lane does it all then
            return
        self._drain(backend, sink)

    def _drain(self, backend: Backend, sink: Sink) -> None:
        while not self._stopped and (batch := self._spool.read(self._positions)):
            source, cases = batch
            with self._slots:
                for case, outcome in zip(cases, _outcomes(backend, cases), strict=True):
                    if self._stopped:
                        return
                    sink(source, case, outcome, backend)
        self._drained.set()


def _outcomes(backend: Backend, cases: Sequence[Case]) -> Iterator[Outcome]:
    """One outcome for each case, whatever the backend does."""
    given = 0
    reason = "the backend gave no outcome for this case"
    try:
        for outcome in backend.run_many([case.job() for case in cases]):
            given += 1
            yield outcome
    except Exception as error:
        reason = f"the backend raised {type(error).__name__}: {error}"
    yield from itertools.repeat(Outcome(Ending.LOST, reason), len(cases) - given)
