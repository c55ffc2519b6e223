"""Holds loaded tasks on disk, so that each device goes at its own pace and memory stays flat."""

import contextlib
import itertools
import os
import pickle
import threading
from collections.abc import Iterator, Sequence

from harness.engine.tasks import Task, tasks_of
from harness.files import no_temporary_space, temporary_file
from harness.ir import Case
from harness.ir.modes import Mode
from harness.loading.sources import Source

_BATCH_SIZE = 64


def pack(modes: Sequence[Mode], source: Source, cases: list[Case]) -> list[tuple[int, bytes]]:
    """Batches of tasks, each with its count."""
    tasks = tasks_of(modes, source, cases)
    batches = (tasks[start : start + _BATCH_SIZE] for start in range(0, len(tasks), _BATCH_SIZE))
    return [(len(batch), pickle.dumps(batch, pickle.HIGHEST_PROTOCOL)) for batch in batches]


class Spool:
    """One writer, many readers. The file is anonymous, so its pickles never outlive the run."""

    def __init__(self) -> None:
        self._file = temporary_file()
        self._batches: list[tuple[int, int]] = []
        self._changed = threading.Condition()
        self._sealed = False

    def add(self, batch: bytes) -> None:
        offset = self._file.tell()
        try:
            self._file.write(batch)
            self._file.flush()
        except OSError as error:
            raise no_temporary_space(error) from None
        with self._changed:
            self._batches.append((len(batch), offset))
            self._changed.notify_all()

    def seal(self) -> None:
        """Says that no more will come."""
        with self._changed:
            self._sealed = True
            self._changed.notify_all()

    def __iter__(self) -> Iterator[list[Task]]:
        """Every batch from the first, waiting for those that are still to come."""
        for position in itertools.count():
            with self._changed:
                while position >= len(self._batches):
                    if self._sealed:
                        return
                    self._changed.wait()
            yield pickle.loads(os.pread(self._file.fileno(), *self._batches[position]))

    def close(self) -> None:
        with contextlib.suppress(OSError):  # it tries once more to write what did not fit
            self._file.close()
