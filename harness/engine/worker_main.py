"""The loop inside a worker process."""

import faulthandler
import os
import select
import signal
import threading
from multiprocessing.connection import Connection

from harness.errors import HarnessError

_parent: Connection


def serve(descriptor: int) -> None:
    global _parent
    faulthandler.enable()
    os.set_inheritable(descriptor, False)
    threading.Thread(target=_die_with_parent, args=(descriptor,), daemon=True).start()
    _parent = Connection(descriptor)
    _parent.send("ready")
    while True:
        function, arguments = _parent.recv()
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


def _die_with_parent(descriptor: int) -> None:
    hang_up = select.poll()
    hang_up.register(descriptor, select.POLLHUP)
    hang_up.poll()
    os.killpg(0, signal.SIGKILL)
