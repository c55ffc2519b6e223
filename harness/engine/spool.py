"""Holds loaded cases on disk, so that each device goes at its own pace and memory stays flat."""

import os
import pickle
import tempfile
import threading
from collections.abc import Iterator

from harness.engine.sources import Source
from harness.ir import Case

# Enough to keep a runner's pipeline full, and few enough to share a large spec between lanes.
_BATCH_SIZE = 32

Packed = list[tuple[int, bytes]]


def pack(_source: Source, cases: list[Case]) -> Packed:
    """Batches of cases, each with its count."""
    batches = (cases[start : start + _BATCH_SIZE] for start in range(0, len(cases), _BATCH_SIZE))
    return [(len(batch), pickle.dumps(batch, pickle.HIGHEST_PROTOCOL)) for batch in batches]


class Spool:
    """One writer, many readers. The file is anonymous, so its pickles never outlive the run."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (closed by `close`)
        self._batches: list[tuple[Source, int, int]] = []
        self._changed = threading.Condition()
        self._sealed = False

    def add(self, source: Source, batch: bytes) -> None:
        offset = self._file.tell()
        self._file.write(batch)
        self._file.flush()
        with self._changed:
            self._batches.append((source, offset, len(batch)))
            self._changed.notify_all()

    def seal(self) -> None:
        """Says that no more will come."""
        with self._changed:
            self._sealed = True
            self._changed.notify_all()

    def read(self, positions: Iterator[int]) -> tuple[Source, list[Case]] | None:
        """The batch at the next position, once it is there; None if it never will be."""
        with self._changed:
            position = next(positions)
            self._changed.wait_for(lambda: self._sealed or position < len(self._batches))
            if position >= len(self._batches):
                return None
            source, offset, size = self._batches[position]
        return source, pickle.loads(os.pread(self._file.fileno(), size, offset))

    def close(self) -> None:
        self._file.close()
