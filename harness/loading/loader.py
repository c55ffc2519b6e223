"""Reads sources in worker processes, several at once, each under a deadline and a memory limit."""

import contextlib
import os
import resource
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Generic, TypeVar

from harness import limits
from harness.errors import InputError
from harness.formats.cases import read_cases
from harness.formats.onnx.reader.entry import read_folder
from harness.ir import Case
from harness.loading.expanding import expand, overdue
from harness.loading.progress import showing_progress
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
_PART_BYTES = 4 * limits.MIB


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
        self,
        jobs: int = 1,
        selection: Selection | None = None,
        seconds: float = limits.SPEC_SECONDS,
        announce: Callable[[str], None] | None = None,
    ) -> None:
        """`announce` hears now and then of a model that is still loading."""
        self._announce = announce
        self._jobs = jobs
        self._selection = selection or Selection()
        self._seconds = seconds
        self._workers: dict[int, Worker] = {}
        self._stopped = False

    def map(
        self,
        action: Callable[[Source, list[Case]], T],
        sources: Sequence[Source],
        early: Callable[[LoadedSource[T]], None] | None = None,
    ) -> Iterator[LoadedSource[T]]:
        """Calls `action` in a worker on each source's selected cases. Results come in the sources' order.

        With `early`, a model's cases come in parts, and their drift may be due. Each part but the last goes
        to `early` as soon as it is made, on another thread.
        """
        pool = ThreadPoolExecutor(self._jobs)
        due: deque[Future[LoadedSource[T]]] = deque()
        try:
            for source in sources:
                due.append(pool.submit(self._load, action, source, early))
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

    def _load(
        self,
        action: Callable[[Source, list[Case]], T],
        source: Source,
        early: Callable[[LoadedSource[T]], None] | None,
    ) -> LoadedSource[T]:
        thread = threading.get_ident()
        if thread not in self._workers and not self._stopped:
            self._workers[thread] = Worker()
        if self._stopped:
            return LoadedSource(source, None, f"{source.path}: it was not loaded, since the run was stopped")
        arguments = action, source, self._selection, self._seconds, Path.cwd(), early is not None
        try:
            replies = self._workers[thread].stream(self._seconds + _GRACE_SECONDS, _load_here, *arguments)
            with showing_progress(source.spec, self._announce if source.is_model else None):
                for reply in replies:
                    if isinstance(reply, LoadedSource):
                        loaded = reply
                    elif early and reply:
                        early(*reply)
        except WorkerFailure as failure:
            del self._workers[thread]
            cause = (
                overdue(self._seconds, source.is_code)
                if failure.timed_out
                else f"the process that loads it {failure}"
            )
            return LoadedSource(source, None, f"{source.path}: {cause}")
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
    in_parts: bool,
) -> Iterator[LoadedSource[T] | list[LoadedSource[T]]]:
    """An earlier part comes in a list. Each reply, an empty list too, starts a new deadline."""
    os.chdir(cwd)
    _limit_memory()
    try:
        if not source.path.is_file():
            raise InputError(f"{source.path}: it is not a regular file, or it is a link to nothing")
        cases, files = _read(source, selection, seconds)
        reads = {file: digest(file) for file in sorted(files - {str(source.path)})}
        yield []
        part, size, progress = [], 0, Heartbeat(seconds)
        for case in selection.filter(source.spec, cases, progress):
            part.append(case if in_parts or not case.drift_due else _measured(case, progress))
            if in_parts and source.is_model and (size := size + case.nbytes) > _PART_BYTES:
                yield [LoadedSource(source, action(source, part), reads=reads)]
                part, size = [], 0
        yield []
        value = action(source, part)
    except InputError as error:
        yield LoadedSource(source, None, str(error), take_output(2))
    except OSError as error:
        yield LoadedSource(source, None, f"{error.filename or source.path}: {error.strerror}")
    except MemoryError:
        limit = limits.in_mib(limits.SPEC_MEMORY_BYTES)
        yield LoadedSource(source, None, f"{source.path}: it needs more memory than the limit of {limit}")
    else:
        yield LoadedSource(source, value, "", take_output(2), reads)


def _read(source: Source, selection: Selection, seconds: float) -> tuple[Iterable[Case], set[str]]:
    """The cases, and the files that they came from."""
    if source.has_test_data:
        cases, beside = read_folder(source.path, Heartbeat(seconds))
        return cases, set(map(str, beside))
    if source.is_model:
        from harness.models.cases import files_beside, stream_cases

        wanted = partial(selection.may_need, source.spec)
        made = stream_cases(source.path, selection.models, Heartbeat(seconds), wanted)
        return made, set(files_beside(source.path, selection.models))
    if not source.is_code:
        return read_cases(source.path), set()
    with watching() as opened:
        return expand(source.path, seconds), opened


def _measured(case: Case, progress: Callable[[], None]) -> Case:
    from harness.judge.drift import with_drift  # which brings in the whole reference

    return with_drift(case, progress=progress)


def _limit_memory() -> None:
    # macOS refuses this limit, and a lower one that is already in force stands.
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_AS, (limits.SPEC_MEMORY_BYTES, limits.SPEC_MEMORY_BYTES))
