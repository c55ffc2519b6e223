"""Keeps objects on disk until they are needed, so that memory stays flat."""

import contextlib
import os
import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

from harness.files import no_temporary_space, temporary_file
from harness.process.pickles import unpickled


class Place(NamedTuple):
    offset: int
    length: int


class Shelf:
    """Threads may share it. The file is anonymous, so its pickles never outlive the process."""

    def __init__(self) -> None:
        self._file = temporary_file()
        self._writing = threading.Lock()

    def put(self, pickle: Sequence[bytes]) -> Place:
        """Takes what `pickled` gives. Raises `DeviceError` if the disk is full."""
        try:
            with self._writing:
                offset = self._file.tell()
                self._file.writelines(pickle)
                self._file.flush()
        except OSError as error:
            raise no_temporary_space(error) from None
        return Place(offset, sum(map(len, pickle)))

    def get(self, place: Place) -> Any:
        offset = place.offset

        def read_into(room: memoryview) -> int:
            nonlocal offset
            offset += (count := os.preadv(self._file.fileno(), [room], offset))
            return count

        return unpickled(read_into, place.length)

    def close(self) -> None:
        with contextlib.suppress(OSError):  # it tries once more to write what did not fit
            self._file.close()
