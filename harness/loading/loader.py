"""Reads sources in worker processes, several at once, each under a deadline and a memory limit."""

import contextlib
import os
import resource
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, TypeVar

from harness import limits
from harness.errors import InputError
from harness.formats.cases import read_cases
from harness.formats.onnx.reader.entry import read_folder
from harness.ir import Case
from harness.loading.expanding import expand, overdue
from harness.loading.reads import digest, watching
from harness.loading.selection import Selection
from harness.loading.sources import Source
from harness.process.worker import Worker, WorkerFailure, take_output
from harness.process.worker_main import Heartbeat

T = TypeVar("T")

# The worker's own alarm gives the spec's line. This much later, it is killed without one.
_GRACE_SECONDS = 3.0
# Sources that each worker may be ahead of the one that is due, since their cases wait in memory.
_AHEAD = 64


@dataclass(frozen=True)
class LoadedSource(Generic[T]):
    """`value` is None exactly when there is a `problem`. `output` is what the spec printed.

    `reads` has a digest of each other file that the cases came from.
    """

    source: Source
    value: T | None
    problem: str = ""
    output: str = ""
    reads: dict[str, str] = field(default_factory=dict)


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
    ) -> Iterator[LoadedSource[T]]:
        """Calls `action` in a worker on each source's selected cases. Results come in the sources' order."""
        pool = ThreadPoolExecutor(self._jobs)
        due: deque[Future[LoadedSource[T]]] = deque()
        try:
            for source in sources:
                due.append(pool.submit(self._load, action, source))
                if len(due) > _AHEAD * self._jobs:
                    yield due.popleft().result()
            while due:
                yield due.popleft().result()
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

    def _load(self, action: Callable[[Source, list[Case]], T], source: Source) -> LoadedSource[T]:
        thread = threading.get_ident()
        if thread not in self._workers and not self._stopped:
            self._workers[thread] = Worker()
        if self._stopped:
            return LoadedSource(source, None, f"{source.path}: it was not loaded, since the run was stopped")
        arguments = action, source, self._selection, self._seconds, Path.cwd()
        try:
            replies = self._workers[thread].stream(self._seconds + _GRACE_SECONDS, _load_here, *arguments)
            loaded = list(replies)[-1]
        except WorkerFailure as failure:
            del self._workers[thread]
            cause = (
                overdue(self._seconds, source.is_code)
                if failure.timed_out
                else f"the process that loads it {failure}"
            )
            return LoadedSource(source, None, f"{source.path}: {cause}")
        assert loaded is not None
        if loaded.problem:  # it may have left its process in any state
            self._workers.pop(thread).close()
        return loaded


# What follows runs in the worker.


def as_they_are(_source: Source, cases: list[Case]) -> list[Case]:
    """The action that brings the cases themselves."""
    return cases


def _load_here(
    action: Callable[[Source, list[Case]], T],
    source: Source,
    selection: Selection,
    seconds: float,
    cwd: Path,
) -> Iterator[LoadedSource[T] | None]:
    os.chdir(cwd)
    _limit_memory()
    try:
        if not source.path.is_file():
            raise InputError(f"{source.path}: it is not a regular file, or it is a link to nothing")
        cases, files = _read(source, selection, seconds)
        reads = {file: digest(file) for file in sorted(files - {str(source.path)})}
        yield None  # the action gets a deadline of its own
        value = action(source, selection.among(source.spec, cases, Heartbeat(seconds)))
    except InputError as error:
        yield LoadedSource(source, None, str(error), take_output(2))
    except OSError as error:
        yield LoadedSource(source, None, f"{error.filename or source.path}: {error.strerror}")
    except MemoryError:
        limit = limits.in_mib(limits.SPEC_MEMORY_BYTES)
        yield LoadedSource(source, None, f"{source.path}: it needs more memory than the limit of {limit}")
    else:
        yield LoadedSource(source, value, "", take_output(2), reads)


def _read(source: Source, selection: Selection, seconds: float) -> tuple[list[Case], set[str]]:
    """The cases, and the files that they came from."""
    if source.has_test_data:
        cases, beside = read_folder(source.path, Heartbeat(seconds))
        return cases, set(map(str, beside))
    if source.is_model:
        from harness.models.cases import files_beside, model_cases

        cases = model_cases(source.path, selection.models, Heartbeat(seconds))
        return cases, set(files_beside(source.path, selection.models))
    if not source.is_code:
        return read_cases(source.path), set()
    with watching() as opened:
        return expand(source.path, seconds), opened


def _limit_memory() -> None:
    # macOS refuses this limit, and a lower one that is already in force stands.
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_AS, (limits.SPEC_MEMORY_BYTES, limits.SPEC_MEMORY_BYTES))
