"""The loop inside a worker process."""

import faulthandler
import os
import select
import signal
import threading
from multiprocessing.connection import Connection

from harness.errors import HarnessError


def serve(descriptor: int) -> None:
    faulthandler.enable()
    os.set_inheritable(descriptor, False)
    threading.Thread(target=_die_with_parent, args=(descriptor,), daemon=True).start()
    parent = Connection(descriptor)
    parent.send("ready")
    while True:
        function, arguments = parent.recv()
        try:
            for item in function(*arguments):
                parent.send((item,))
        except HarnessError as error:
            parent.send(error)
        else:
            parent.send(None)


def _die_with_parent(descriptor: int) -> None:
    hang_up = select.poll()
    hang_up.register(descriptor, select.POLLHUP)
    hang_up.poll()
    os.killpg(0, signal.SIGKILL)
