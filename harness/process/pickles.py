"""Pickles that are never in memory whole beside their objects, since a model's weights are large."""

import io
import pickle
from collections import deque
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any


def pickled(value: object) -> list[bytes]:
    """The pickle in pieces. Large `bytes` of the value are pieces themselves, and not copies."""
    pieces: list[Any] = []
    pickle.dump(value, SimpleNamespace(write=pieces.append), pickle.HIGHEST_PROTOCOL)
    return [each if isinstance(each, bytes) else memoryview(each).tobytes("A") for each in pieces]


def unpickled(read_into: Callable[[memoryview], int], length: int) -> Any:
    """`read_into` fills some of a buffer with what comes next, and says how much."""
    return pickle.load(io.BufferedReader(_Source(read_into, length)))


def from_pieces(pieces: Sequence[bytes]) -> Any:
    left = deque(memoryview(piece) for piece in pieces)

    def read_into(room: memoryview) -> int:
        piece = left.popleft()
        count = min(len(room), len(piece))
        room[:count] = piece[:count]
        if count < len(piece):
            left.appendleft(piece[count:])
        return count

    return unpickled(read_into, sum(map(len, pieces)))


class _Source(io.RawIOBase):
    def __init__(self, read_into: Callable[[memoryview], int], length: int) -> None:
        self._read_into, self._left = read_into, length

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._left:
            return 0
        if not (count := self._read_into(memoryview(buffer)[: self._left])):
            raise EOFError
        self._left -= count
        return count
