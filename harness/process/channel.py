"""Pickled messages between the harness and a process that it started."""

import pickle
import socket
import struct
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from harness.process.pickles import pickled, unpickled

T = TypeVar("T")

_LENGTH = struct.Struct("<Q")
_BUFFER_BYTES = 1 << 16
_LARGE_BYTES = 1 << 20
_SLICE_SECONDS = 0.1


class Channel:
    """Both methods raise `TimeoutError`, `EOFError` or `OSError`, after which the channel is of no use."""

    def __init__(self, end: socket.socket) -> None:
        self._socket = end
        # Buffered, so that a reader who has fallen behind gets many messages for one system call.
        self._received = bytearray()

    def send(self, message: object, seconds: float | None = None) -> None:
        pieces = pickled(message)
        head = _LENGTH.pack(length := sum(map(len, pieces)))
        for piece in [b"".join([head, *pieces])] if length < _BUFFER_BYTES else [head, *pieces]:
            left = memoryview(piece)
            while left:
                left = left[patiently(self._socket, self._socket.send, left, seconds) :]

    def receive(self, seconds: float | None = None) -> Any:
        (length,) = _LENGTH.unpack(self._read(_LENGTH.size, seconds))
        if length < _LARGE_BYTES:
            return pickle.loads(self._read(length, seconds))
        return unpickled(partial(self._read_into, seconds), length)

    def close(self) -> None:
        self._socket.close()

    def _read_into(self, seconds: float | None, room: memoryview) -> int:
        if not self._received:
            return patiently(self._socket, self._socket.recv_into, room, seconds)
        content = self._read(min(len(room), len(self._received)), seconds)
        room[: len(content)] = content
        return len(content)

    def _read(self, size: int, seconds: float | None) -> bytearray:
        while len(self._received) < size:
            if not (data := patiently(self._socket, self._socket.recv, _BUFFER_BYTES, seconds)):
                raise EOFError
            self._received += data
        if len(self._received) == size:
            content, self._received = self._received, bytearray()
        else:
            content = self._received[:size]
            del self._received[:size]
        return content


def patiently(end: socket.socket, call: Callable[[Any], T], argument: object, seconds: float | None) -> T:
    """Waits in slices and counts those, so that time in which this process was stopped does not count."""
    if end.gettimeout() != (timeout := seconds and _SLICE_SECONDS):
        end.settimeout(timeout)
    while True:
        try:
            return call(argument)
        except TimeoutError:
            if seconds is None or (seconds := seconds - _SLICE_SECONDS) <= 0:
                raise
