"""Holds loaded tasks on disk, so that each device goes at its own pace and memory stays flat."""

import itertools
import threading
from collections.abc import Iterator, Sequence

from harness.engine.tasks import Task, measured, tasks_of
from harness.ir import Case
from harness.ir.modes import Mode
from harness.loading.sources import Source
from harness.process.pickles import from_pieces, pickled
from harness.process.shelf import Place, Shelf

_BATCH_SIZE = 64
_LARGE_BYTES = 32 << 20


def pack(modes: Sequence[Mode], source: Source, cases: list[Case]) -> list[tuple[int, list[bytes]]]:
    """Batches of tasks, each with its count."""
    tasks = measured(tasks_of(modes, source, cases))
    batches = (tasks[start : start + _BATCH_SIZE] for start in range(0, len(tasks), _BATCH_SIZE))
    return [(len(batch), pickled(batch)) for batch in batches]


class Spool:
    """Threads may share it."""

    def __init__(self) -> None:
        self._shelf = Shelf()
        self._batches: list[Place | list[bytes]] = []
        self._adding = threading.Lock()
        self._changed = threading.Condition()
        self._sealed = False

    def add(self, batch: Sequence[bytes]) -> None:
        """A large batch goes to disk only once another follows, since a whole model is often the last."""
        with self._adding:
            if self._batches and isinstance(last := self._batches[-1], list):
                self._batches[-1] = self._shelf.put(last)
            kept = list(batch) if sum(map(len, batch)) > _LARGE_BYTES else self._shelf.put(batch)
            with self._changed:
                self._batches.append(kept)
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
            yield self._read(self._batches[position])

    def _read(self, kept: Place | list[bytes]) -> list[Task]:
        return list(from_pieces(kept) if isinstance(kept, list) else self._shelf.get(kept))

    def close(self) -> None:
        self._shelf.close()
