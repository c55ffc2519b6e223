"""A process that imports what workers need, once, and forks a worker on request. It never holds a case."""

import contextlib
import gc
import importlib
import os
import select
import socket
import struct
import sys
from collections.abc import Sequence

FORK, REAP = b"f", b"r"
NUMBER = struct.Struct("<i")
NO_ANSWER = -1000  # neither a process id nor a return code


def serve(descriptor: int, modules: Sequence[str]) -> None:
    gc.disable()  # imports make next to no garbage
    from harness.process import worker_main

    with socket.socket(fileno=descriptor) as control:
        _preload(control, modules)
        handed = _until_forked(control)
    if handed:
        connection, output, folder = handed
        os.dup2(output, 1)
        os.dup2(output, 2)
        os.fchdir(folder)
        os.close(output)
        os.close(folder)
        if generator := sys.modules.get("numpy.random"):  # or every copy would draw the same numbers
            generator.seed()
        worker_main.serve(connection)


def _preload(control: socket.socket, modules: Sequence[str]) -> None:
    """The first is needed by every worker. The others are worth having unless somebody is waiting."""
    for position, module in enumerate(modules):
        if position and select.select([control], [], [], 0)[0]:
            return
        with contextlib.suppress(Exception):  # the worker that needs it will say what is wrong
            importlib.import_module(module)


def _until_forked(control: socket.socket) -> list[int]:
    """Returns a worker's descriptors in that worker, and nothing in the server once the harness has gone."""
    while True:
        request, descriptors, _, _ = socket.recv_fds(control, len(REAP) + NUMBER.size, 3)
        if not request:
            return []
        answer = NO_ANSWER
        with contextlib.suppress(OSError):
            answer = _fork() if request == FORK else _reap(*NUMBER.unpack(request[len(REAP) :]))
        if request == FORK and answer == 0:
            return descriptors
        for descriptor in descriptors:
            os.close(descriptor)
        control.send(NUMBER.pack(answer))


def _fork() -> int:
    gc.freeze()  # so that a copy's collector leaves the shared pages alone
    pid = os.fork()
    with contextlib.suppress(OSError):
        os.setpgid(pid, pid)  # on both sides, so that the group exists whichever runs first
    return pid


def _reap(pid: int) -> int:
    """Only on request, so that the id stays taken for as long as the harness may signal it."""
    ended, status = os.waitpid(pid, os.WNOHANG)
    return os.waitstatus_to_exitcode(status) if ended else NO_ANSWER
