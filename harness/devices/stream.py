"""A two-way byte stream to a program, whose every wait has a deadline."""

import contextlib
import select
import socket
import time

from harness.errors import DeviceError

_CHUNK = 1 << 18
# What is sent within this long of the last write goes out together.
_GATHER_SECONDS = 0.001


class LinkError(DeviceError):
    """The way to a device broke. It says nothing about the driver."""


class Stream:
    """Sending never waits; the rest goes out while `receive` does. So neither side can block the other."""

    def __init__(self, connection: socket.socket) -> None:
        connection.setblocking(False)
        self._socket = connection
        self._gathered: list[bytes] = []
        self._unsent = bytearray()
        self._next_write = 0.0

    def send(self, data: bytes) -> None:
        self._gathered.append(data)
        if time.monotonic() >= self._next_write:
            with contextlib.suppress(OSError):  # it is full, or `receive` will say what is wrong
                self._write()

    def receive(self, timeout: float) -> bytes:
        """Some bytes, or none if nothing moved either way for `timeout` seconds. Raises `LinkError`."""
        deadline = time.monotonic() + timeout
        self._seal()
        try:
            while (left := deadline - time.monotonic()) > 0:
                poller = select.poll()
                poller.register(self._socket, select.POLLIN | (select.POLLOUT if self._unsent else 0))
                for _, events in poller.poll(left * 1000):
                    if events & select.POLLOUT:
                        with contextlib.suppress(ConnectionError):  # its last words are still to be read
                            self._write()
                            deadline = time.monotonic() + timeout
                    if events & ~select.POLLOUT:
                        if data := self._read():
                            return data
                        raise LinkError(self._why_closed())
        except (OSError, ValueError):  # ValueError: another thread closed it
            raise LinkError(self._why_closed()) from None
        return b""

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)  # wakes a thread that is waiting
        self._socket.close()

    def _packed(self, data: bytes) -> bytes:
        return data

    def _seal(self) -> None:
        if self._gathered:
            self._unsent += self._packed(b"".join(self._gathered))
            self._gathered.clear()

    def _write(self) -> None:
        self._seal()
        self._next_write = time.monotonic() + _GATHER_SECONDS
        del self._unsent[: self._socket.send(self._unsent[:_CHUNK])]

    def _read(self) -> bytes:
        return self._socket.recv(_CHUNK)

    def _why_closed(self) -> str:
        return "the connection closed"
