"""Keeps a backend in a worker process, so that a crash or a hang costs one case."""

import contextlib
import logging
import threading
import traceback
from collections import deque
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from msgspec.structs import astuple, replace

from harness.backends.base import Backend, Ending, Outcome
from harness.errors import DeviceError, HarnessError, last_words
from harness.ir import Job
from harness.judge.status import Phase
from harness.process.worker import Worker, WorkerFailure, take_output
from harness.process.worker_main import set_deadline
from harness.results.records import Identity

_OPEN_SECONDS = 120.0
_CLOSE_SECONDS = 5.0

_log = logging.getLogger(__name__)

_Packed = Outcome | tuple[list[tuple[str, tuple[int, ...], bytearray]], tuple[Any, ...]]


class IsolatedBackend(Backend):
    isolated = False

    def __init__(self, inner: Backend) -> None:
        vars(self).update({name: getattr(inner, name) for name in Backend.CAPABILITIES})
        self._inner = inner
        self._worker: Worker | None = None
        self._busy = threading.Lock()
        self._closed = False

    def open(self) -> Identity:
        with self._busy:
            return self._start()

    def run(self, job: Job) -> Outcome:
        (outcome,) = self.run_many([job])
        return outcome

    def run_many(self, jobs: Sequence[Job]) -> Iterator[Outcome]:
        waiting = deque(map(self._lightened, jobs))
        with self._busy:
            while waiting:
                try:
                    if not self._worker:
                        self._start()
                except DeviceError as error:
                    yield from (Outcome(Ending.LOST, str(error)) for _ in waiting)
                    return
                for outcome in self._until_failure(list(waiting)):
                    waiting.popleft()
                    yield outcome

    def close(self) -> None:
        self._closed = True
        if not (worker := self._worker):
            return
        if not self._busy.acquire(blocking=False):
            worker.kill()  # the thread that is waiting on it tidies up
            return
        with contextlib.suppress(WorkerFailure, HarnessError):
            list(worker.stream(_CLOSE_SECONDS, _close))
        worker.close()
        self._worker = None
        self._busy.release()

    def _lightened(self, job: Job) -> Job:
        """A model's weights are in its file too, and would double what is sent."""
        # A subclass may read what its parent does not, so only the class's own word counts.
        is_needed = vars(type(self._inner)).get("needs_weights_beside_file", True)
        if is_needed or not job.file or job.file.format not in self.model_formats:
            return job
        main = job.graphs[0]
        operands = (replace(x, data=None) if x.lifetime.is_constant else x for x in main.operands)
        return replace(job, graphs=(replace(main, operands=tuple(operands)), *job.graphs[1:]))

    def _start(self) -> Identity:
        if self._closed:
            raise DeviceError("the run was stopped")
        worker = self._worker = Worker()
        try:
            (identity,) = worker.stream(_OPEN_SECONDS, _open, self._inner)
        except (WorkerFailure, HarnessError) as error:
            worker.close()
            self._worker = None
            if isinstance(error, WorkerFailure):
                printed = error.output.partition("Fatal Python error")[0]  # what follows is Python's own
                raise DeviceError(f"its process {error} while opening{last_words(printed)}") from None
            raise DeviceError(str(error)) from None
        return identity

    def _until_failure(self, jobs: Sequence[Job]) -> Iterator[Outcome]:
        assert self._worker
        answered = 0
        try:
            for packed in self._worker.stream(self.deadlines.compile + self.deadlines.execute, _run, jobs):
                answered += 1
                yield _unpacked(packed)
        except WorkerFailure as failure:
            _log.info("a backend's process %s; the next case starts another", failure)
            self._worker = None
            if answered < len(jobs):  # it can also die after its last answer, which harms no job
                ending = Ending.TIMED_OUT if failure.timed_out else Ending.CRASHED
                yield Outcome(ending, f"the backend's process {failure}", log=failure.output)
        except GeneratorExit:  # its remaining answers would be taken for those of the next jobs
            self._worker.close()
            self._worker = None
            raise


def _packed(outcome: Outcome) -> _Packed:
    """The usual outcome in built-in types, which pickle four times as fast as classes and arrays do."""
    ending, message, phase, outputs, *rest = astuple(outcome)
    is_usual = type(outcome) is Outcome and (ending, message, phase) == (Ending.COMPUTED, "", Phase.EXECUTE)
    if not (is_usual and all(type(y) is np.ndarray and y.dtype.kind in "biuf" for y in outputs)):
        return outcome
    return [(y.dtype.str, y.shape, bytearray(y.tobytes())) for y in outputs], tuple(rest)


def _unpacked(packed: _Packed) -> Outcome:
    if isinstance(packed, Outcome):
        return packed
    arrays, rest = packed
    outputs = tuple(np.ndarray(shape, dtype, data) for dtype, shape, data in arrays)
    return Outcome(Ending.COMPUTED, "", Phase.EXECUTE, outputs, *rest)


# What follows runs in the worker, which holds one backend for its whole life.

_backend: Backend


def _open(backend: Backend) -> Iterator[Identity]:
    global _backend
    _backend = backend
    identity = backend.open()
    backend.start_executing = partial(set_deadline, backend.deadlines.execute)
    take_output(2)
    yield identity


def _run(jobs: Sequence[Job]) -> Iterator[_Packed]:
    for job in jobs:
        try:
            outcome = _backend.run(job)
        except Exception as error:
            traceback.print_exc()
            outcome = Outcome(Ending.CRASHED, f"the backend raised {type(error).__name__}: {error}")
        output = take_output(2)
        yield _packed(replace(outcome, log=outcome.log + output) if output else outcome)


def _close() -> tuple[()]:
    _backend.close()
    return ()
