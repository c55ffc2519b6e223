"""The loop inside a worker process."""

import faulthandler
import gc
import os
import select
import signal
import socket
import threading
import time

from harness.errors import HarnessError
from harness.process.channel import Channel

# Cases are many small objects without cycles, which the collector would walk again and again.
COLLECT_AFTER = 20_000

_parent: Channel


def serve(descriptor: int) -> None:
    global _parent
    faulthandler.enable()
    gc.set_threshold(COLLECT_AFTER)
    gc.enable()
    os.set_inheritable(descriptor, False)
    threading.Thread(target=_die_with_parent, args=(descriptor,), daemon=True).start()
    _parent = Channel(socket.socket(fileno=descriptor))
    _parent.send("ready")
    while True:
        function, arguments = _parent.receive()
        try:
            for item in function(*arguments):
                _parent.send((item,))
        except HarnessError as error:
            _parent.send(error)
        else:
            _parent.send(None)


def set_deadline(seconds: float) -> None:
    """Allows the item under way this long from now, in place of what it had left."""
    _parent.send(float(seconds))


class Heartbeat:
    """Allows `seconds` from each call. It passes on about one a second, since each costs a message."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._last = seconds, time.monotonic()

    def __call__(self) -> None:
        if time.monotonic() - self._last > min(1, self._seconds / 4):
            set_deadline(self._seconds)
            self._last = time.monotonic()


def _die_with_parent(descriptor: int) -> None:
    hang_up = select.poll()
    hang_up.register(descriptor, select.POLLHUP)
    hang_up.poll()
    os.killpg(0, signal.SIGKILL)
