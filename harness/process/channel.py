"""Pickled messages between the harness and a process that it started."""

import pickle
import socket
import struct
from typing import Any

_LENGTH = struct.Struct("<Q")
_BUFFER_BYTES = 1 << 16


class Channel:
    """Both methods raise `TimeoutError`, `EOFError` or `OSError`, after which the channel is of no use."""

    def __init__(self, end: socket.socket) -> None:
        self._socket = end
        # Buffered, so that a reader who has fallen behind gets many messages for one system call.
        self._reader = end.makefile("rb", _BUFFER_BYTES)

    def send(self, message: object, seconds: float | None = None) -> None:
        content = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
        self._allow(seconds)
        if len(content) < _BUFFER_BYTES:
            self._socket.sendall(_LENGTH.pack(len(content)) + content)
        else:  # not worth a copy
            self._socket.sendall(_LENGTH.pack(len(content)))
            self._socket.sendall(content)

    def receive(self, seconds: float | None = None) -> Any:
        self._allow(seconds)
        (length,) = _LENGTH.unpack(self._read(_LENGTH.size))
        return pickle.loads(self._read(length))

    def close(self) -> None:
        self._reader.close()
        self._socket.close()

    def _allow(self, seconds: float | None) -> None:
        if seconds != self._socket.gettimeout():
            self._socket.settimeout(seconds)

    def _read(self, size: int) -> bytes:
        content = self._reader.read(size)
        if len(content) < size:
            raise EOFError
        return content
