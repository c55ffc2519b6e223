"""Reads sources in worker processes, several at once, each under a deadline and a memory limit."""

import contextlib
import os
import random
import resource
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Generic, NoReturn, TypeVar

from harness import limits
from harness.engine.selection import Selection
from harness.engine.sources import Source
from harness.engine.worker import Worker, WorkerFailure, take_output
from harness.engine.worker_main import set_deadline
from harness.errors import InputError
from harness.formats.cases import read_cases
from harness.ir import Case

T = TypeVar("T")

# The worker's own alarm gives the spec's line. This much later, it is killed without one.
_GRACE_SECONDS = 3.0


@dataclass(frozen=True)
class Loaded(Generic[T]):
    """`value` is None exactly when there is a `problem`. `output` is what the spec printed."""

    source: Source
    value: T | None
    problem: str = ""
    output: str = ""


class Loader:
    def __init__(
        self, jobs: int = 1, selection: Selection | None = None, seconds: float = limits.SPEC_SECONDS
    ) -> None:
        self._jobs = jobs
        self._selection = selection or Selection()
        self._seconds = seconds
        self._workers: dict[int, Worker] = {}
        self._stopped = False

    def map(
        self, action: Callable[[Source, list[Case]], T], sources: Sequence[Source]
    ) -> Iterator[Loaded[T]]:
        """Calls `action` in a worker on each source's selected cases. Results come in the sources' order."""
        pool = ThreadPoolExecutor(self._jobs)
        try:
            yield from pool.map(lambda source: self._load(action, source), sources)
        finally:
            self.stop()
            pool.shutdown(cancel_futures=True)
            for worker in self._workers.values():
                worker.close()

    def stop(self) -> None:
        """Ends the loading for good, from any thread."""
        self._stopped = True
        for worker in list(self._workers.values()):
            worker.kill()

    def _load(self, action: Callable[[Source, list[Case]], T], source: Source) -> Loaded[T]:
        thread = threading.get_ident()
        if thread not in self._workers and not self._stopped:
            self._workers[thread] = Worker()
        if self._stopped:
            return Loaded(source, None, f"{source.path}: it was not loaded, since the run was stopped")
        arguments = action, source, self._selection, self._seconds, Path.cwd()
        try:
            replies = self._workers[thread].stream(self._seconds + _GRACE_SECONDS, _load_here, *arguments)
            loaded = list(replies)[-1]
        except WorkerFailure as failure:
            del self._workers[thread]
            cause = _overdue(self._seconds) if failure.timed_out else f"the process that loads it {failure}"
            return Loaded(source, None, f"{source.path}: {cause}")
        assert loaded is not None
        if loaded.problem:  # it may have left its process in any state
            self._workers.pop(thread).close()
        return loaded


def _overdue(seconds: float) -> str:
    return f"it did not finish within {seconds:g} s; look for an endless loop, or raise --spec-timeout"


# What follows runs in the worker.


def _load_here(
    action: Callable[[Source, list[Case]], T], source: Source, selection: Selection, seconds: float, cwd: Path
) -> Iterator[Loaded[T] | None]:
    os.chdir(cwd)
    _limit_memory()
    try:
        if not source.path.is_file():
            raise InputError(f"{source.path}: it is not a regular file, or it is a link to nothing")
        if source.is_model:
            from harness.engine.models.cases import model_cases

            cases = model_cases(source.path, selection.models, partial(set_deadline, seconds))
        else:
            cases = _expand(source.path, seconds) if source.is_code else read_cases(source.path)
        os.chdir(cwd)
        yield None  # the action gets a deadline of its own
        value = action(source, selection.among(source.spec, cases))
    except InputError as error:
        yield Loaded(source, None, str(error), take_output(2))
    except OSError as error:
        yield Loaded(source, None, f"{error.filename or source.path}: {error.strerror}")
    except MemoryError:
        limit = limits.in_mib(limits.SPEC_MEMORY_BYTES)
        yield Loaded(source, None, f"{source.path}: it needs more memory than the limit of {limit}")
    else:
        yield Loaded(source, value, output=take_output(2))


def _limit_memory() -> None:
    # macOS refuses this limit, and a lower one that is already in force stands.
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_AS, (limits.SPEC_MEMORY_BYTES, limits.SPEC_MEMORY_BYTES))


def _expand(path: Path, seconds: float) -> list[Case]:
    from harness.dsl import SpecAborted, load_spec

    def on_alarm(*_: object) -> NoReturn:
        raise SpecAborted(_overdue(seconds))

    def on_exit(status: int) -> NoReturn:
        raise SpecAborted(f"it called os._exit({status})")

    random.seed(0)  # so that a spec does not depend on which one was loaded before it
    signal.signal(signal.SIGALRM, on_alarm)
    real_exit, os._exit = os._exit, on_exit
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        return load_spec(path)
    except SpecAborted as error:  # the alarm rang just outside the spec
        raise InputError(f"{path}: {error}") from None
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        os._exit = real_exit
