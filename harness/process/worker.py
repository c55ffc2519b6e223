"""A Python process for work that may crash or hang. `worker_main` is what runs inside it."""

import contextlib
import os
import signal
import socket
import subprocess
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from harness.errors import describe_death
from harness.files import temporary_file
from harness.process.channel import Channel
from harness.process.spawning import START_SECONDS, start_worker

T = TypeVar("T")

_OUTPUT_KEPT = 16_384


class WorkerFailure(Exception):
    """The worker is gone. `output` is the end of what it printed."""

    def __init__(self, cause: str, output: str, timed_out: bool = False) -> None:
        super().__init__(cause)
        self.output = output
        self.timed_out = timed_out


def peek_output(descriptor: int) -> str:
    """The end of what was written to a worker's output file; or nothing, outside a worker."""
    with contextlib.suppress(OSError):
        if size := os.lseek(descriptor, 0, os.SEEK_END):
            return os.pread(descriptor, _OUTPUT_KEPT, max(size - _OUTPUT_KEPT, 0)).decode(errors="replace")
    return ""


def take_output(descriptor: int) -> str:
    """The same, and the file is then emptied."""
    if tail := peek_output(descriptor):
        os.ftruncate(descriptor, 0)
        os.lseek(descriptor, 0, os.SEEK_SET)
    return tail


class Worker:
    def __init__(self) -> None:
        ours, theirs = socket.socketpair()
        self._output = temporary_file()
        with theirs:
            self._process = start_worker(theirs.fileno(), self._output.fileno())
        self._channel = Channel(ours)
        self._greeted = False

    def stream(self, seconds: float, function: Callable[..., Iterable[T]], *arguments: Any) -> Iterator[T]:
        """Yields what `function(*arguments)` yields in the worker, allowing `seconds` for each item.

        A `HarnessError` there is raised here. After a `WorkerFailure` the worker is closed.
        """
        try:
            if not self._greeted:
                self._receive(START_SECONDS)
                self._greeted = True
            self._channel.send((function, arguments), START_SECONDS)
            while (message := self._receive(seconds)) is not None:
                if isinstance(message, Exception):
                    raise message
                yield message[0]
        except (EOFError, OSError):
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(1)
            raise self._failure() from None

    def kill(self) -> None:
        """Ends the process. Unlike `close`, this is safe while another thread waits in `stream`."""
        if self._process.returncode is None:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()

    def close(self) -> None:
        self.kill()
        self._channel.close()
        self._output.close()

    def _receive(self, seconds: float) -> Any:
        try:
            while isinstance(message := self._channel.receive(seconds), float):  # from `set_deadline`
                seconds = message
        except TimeoutError:
            raise self._failure(f"did not finish within {seconds:g} s") from None
        return message

    def _failure(self, overdue: str = "") -> WorkerFailure:
        self.kill()
        output = "" if self._output.closed else take_output(self._output.fileno())
        self.close()
        return WorkerFailure(overdue or describe_death(self._process.wait()), output, bool(overdue))
