"""Starts the processes of workers: as copies of a fork server while there is one, or else as new Pythons.

The harness never forks itself. It has threads, and its memory holds expected outputs.
Commands import this before NumPy, so that the server's imports and their own go on side by side.
"""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from typing import Protocol

from harness.process.channel import patiently
from harness.process.fork_server import FORK, NO_ANSWER, NUMBER, REAP

START_SECONDS = 60.0

_BOOTSTRAP = (
    "import sys; sys.path[:] = sys.argv[1:]; del sys.argv[1:]; from harness.process.{} import serve; {}"
)
# Parallelism comes from the number of workers. A fixed hash seed makes a spec's sets repeatable.
_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "PYTHONHASHSEED": "0"}
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.0005, 0.05


class Process(Protocol):
    """The leader of a group that can be ended whole, out of Ctrl-C's reach."""

    pid: int
    returncode: int | None

    def wait(self, timeout: float | None = None) -> int: ...


def start_worker(connection: int, output: int) -> Process:
    """A process that serves the socket `connection`, and prints to the file `output`."""
    if (server := _server) and server.environment == os.environ:
        with contextlib.suppress(OSError):
            return server.fork(connection, output)
    return _python("worker_main", f"serve({connection})", connection, output)


@contextlib.contextmanager
def forking(modules: Sequence[str]) -> Iterator[None]:
    """Within this, a worker starts in milliseconds, with these modules imported."""
    global _server
    if _server is None and sys.platform == "linux":  # macOS's own libraries do not survive a fork
        with contextlib.suppress(OSError):
            _server = _Server(modules)
        try:
            yield
        finally:
            if server := _server:
                _server = None
                server.close()
    else:
        yield


def _python(module: str, call: str, connection: int, output: int) -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        [sys.executable, "-P", "-u", "-c", _BOOTSTRAP.format(module, call), *map(str, sys.path)],
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=output,
        pass_fds=[connection],
        env={**os.environ, **_ENVIRONMENT},
        start_new_session=True,
    )


class _Server:
    def __init__(self, modules: Sequence[str]) -> None:
        self.environment = dict(os.environ)
        self._asking = threading.Lock()
        self._socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            call = f"serve({theirs.fileno()}, {list(modules)})"
            self._process = _python("fork_server", call, theirs.fileno(), subprocess.DEVNULL)

    def fork(self, connection: int, output: int) -> Process:
        here = os.open(".", os.O_RDONLY)
        try:
            pid = self._ask(FORK, [connection, output, here])
        finally:
            os.close(here)
        if pid == NO_ANSWER:
            raise ChildProcessError
        return _Copy(pid, self)

    def reap(self, pid: int) -> int | None:
        """The return code of a copy that has ended."""
        try:
            code = self._ask(REAP + NUMBER.pack(pid))
        except OSError:  # with the server gone, nobody can tell
            return -signal.SIGKILL
        return None if code == NO_ANSWER else code

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        with self._asking:
            self._socket.close()

    def _ask(self, request: bytes, descriptors: Sequence[int] = ()) -> int:
        with self._asking:
            try:
                socket.send_fds(self._socket, [request], descriptors)
                if not (reply := patiently(self._socket, self._socket.recv, NUMBER.size, START_SECONDS)):
                    raise ConnectionResetError
            except OSError:  # a late reply would be taken for the next one
                self._process.kill()
                self._socket.close()
                raise
        return int(NUMBER.unpack(reply)[0])


class _Copy:
    def __init__(self, pid: int, server: _Server) -> None:
        self.pid = pid
        self.returncode: int | None = None
        self._server = server
        self._reaping = threading.Lock()

    def wait(self, timeout: float | None = None) -> int:
        started, pause = time.monotonic(), _FIRST_PAUSE_SECONDS
        while True:
            with self._reaping:
                if self.returncode is None:
                    self.returncode = self._server.reap(self.pid)
                if self.returncode is not None:
                    return self.returncode
            if timeout is not None and time.monotonic() - started > timeout:
                raise subprocess.TimeoutExpired("a worker", timeout)
            time.sleep(pause)
            pause = min(1.5 * pause, _LONGEST_PAUSE_SECONDS)


_server: _Server | None = None
