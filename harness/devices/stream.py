"""A two-way byte stream to a program, whose every wait has a deadline."""

import contextlib
import select
import socket
import time

from harness.errors import DeviceError

_CHUNK = 1 << 18


class LinkError(DeviceError):
    """The way to a device broke. It says nothing about the driver."""


class Stream:
    """Sending only queues; the queue drains while `receive` waits. So neither side can block the other."""

    def __init__(self, connection: socket.socket) -> None:
        connection.setblocking(False)
        self._socket = connection
        self._unsent = bytearray()

    def send(self, data: bytes) -> None:
        self._unsent += data

    def receive(self, timeout: float) -> bytes:
        """Some bytes, or none if nothing moved either way for `timeout` seconds. Raises `LinkError`."""
        deadline = time.monotonic() + timeout
        try:
            while (left := deadline - time.monotonic()) > 0:
                poller = select.poll()
                poller.register(self._socket, select.POLLIN | (select.POLLOUT if self._unsent else 0))
                for _, events in poller.poll(left * 1000):
                    if events & ~select.POLLOUT:
                        if data := self._socket.recv(_CHUNK):
                            return data
                        raise LinkError(self._why_closed())
                    del self._unsent[: self._socket.send(self._unsent[:_CHUNK])]
                    deadline = time.monotonic() + timeout
        except (OSError, ValueError):  # ValueError: another thread closed it
            raise LinkError(self._why_closed()) from None
        return b""

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)  # wakes a thread that is waiting
        self._socket.close()

    def _why_closed(self) -> str:
        return "the connection closed"
