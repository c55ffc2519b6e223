"""Runs other people's programs, one at a time, and leaves none of their processes or files behind."""

import contextlib
import errno
import logging
import os
import selectors
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness import clock
from harness.errors import DeviceError
from harness.files import no_temporary_space
from harness.process import watchdog

_OUTPUT_KEPT = 16_384
_READ_BYTES = 1 << 20  # all that a pipe can hold
_SLICE_SECONDS = 0.05

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FinishedCommand:
    """`code` is negative for a signal, and None for a time-out. The texts are the ends of what it printed."""

    arguments: Sequence[str]
    code: int | None
    stdout: str
    stderr: str

    @property
    def log(self) -> str:
        parts = f"$ {shlex.join(self.arguments)}", self.stdout, self.stderr
        return "".join(f"{part.rstrip()}\n" for part in parts if part)


class Workspace:
    """A temporary folder, and the commands that work in it. Its methods raise `DeviceError`."""

    def __init__(self, variables: Mapping[str, str] | None = None) -> None:
        """The commands get these environment variables, beside the harness's own."""
        self._variables = variables or {}
        self.closed = threading.Event()
        self._busy = threading.Lock()
        try:
            self._root = Path(tempfile.mkdtemp(prefix="npu-harness-")).absolute()
        except OSError as error:
            raise no_temporary_space(error) from None
        self._watchdog = subprocess.Popen(
            [sys.executable, "-I", "-S", watchdog.__file__, self._root],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    @contextlib.contextmanager
    def folder(self) -> Iterator[Path]:
        """A new and empty one, so that nothing in it is left from an earlier command. `run` goes within."""
        with self._busy:
            self._check_open()
            try:
                with tempfile.TemporaryDirectory(dir=self._root, ignore_cleanup_errors=True) as name:
                    yield Path(name)
            except OSError as error:
                raise no_temporary_space(error) from None

    def run(self, arguments: Sequence[str], folder: Path, seconds: float) -> FinishedCommand:
        """Whatever the command has started ends with it, but for a daemon that has detached itself."""
        _log.debug("running %s", shlex.join(arguments))
        try:
            process = subprocess.Popen(
                arguments,
                bufsize=0,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd=folder,
                env={**os.environ, **self._variables},
                start_new_session=True,  # Ctrl-C must not look like its crash
            )
        except OSError as error:
            is_script = error.errno in (errno.ENOENT, errno.ENOEXEC) and os.access(arguments[0], os.X_OK)
            advice = "; its first line must be #! and an interpreter, with no CR" if is_script else ""
            raise DeviceError(f"cannot start {arguments[0]}: {error.strerror}{advice}") from None
        with process:
            printed = _Printed(process)
            try:
                self._tell_watchdog(str(process.pid))
                code = self._wait(process, printed, clock.now() + seconds)
            finally:
                watchdog.kill_session(process.pid)
                self._tell_watchdog("")
            printed.read(0)
            return FinishedCommand(arguments, code, *printed.texts)

    def close(self) -> None:
        """It may be called twice, and from another thread, whose command it then ends."""
        self.closed.set()
        with self._busy:
            self._watchdog.kill()
            with self._watchdog:  # which closes its pipe and waits for it
                shutil.rmtree(self._root, ignore_errors=True)

    def _wait(self, process: "subprocess.Popen[bytes]", printed: "_Printed", deadline: float) -> int | None:
        """For the process, and not for its pipes, which a child of its may hold for ever."""
        while process.poll() is None and clock.now() < deadline:
            self._check_open()
            if printed.is_open:
                printed.read(_SLICE_SECONDS)
            else:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(_SLICE_SECONDS)
        return process.returncode

    def _check_open(self) -> None:
        if self.closed.is_set():
            raise DeviceError("the run was stopped")

    def _tell_watchdog(self, line: str) -> None:
        assert self._watchdog.stdin
        with contextlib.suppress(BrokenPipeError):
            self._watchdog.stdin.write(f"{line}\n".encode())


class _Printed:
    """The ends of a process's stdout and stderr. Files in their place would let a flood fill the disk."""

    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        self._ends = {pipe.fileno(): b"" for pipe in (process.stdout, process.stderr) if pipe}
        self._selector = selectors.PollSelector()
        for descriptor in self._ends:
            self._selector.register(descriptor, selectors.EVENT_READ)

    @property
    def is_open(self) -> bool:
        return bool(self._selector.get_map())

    @property
    def texts(self) -> list[str]:
        return [end.decode(errors="replace") for end in self._ends.values()]

    def read(self, seconds: float) -> None:
        for key, _ in self._selector.select(seconds):
            if data := os.read(key.fd, _READ_BYTES):
                self._ends[key.fd] = (self._ends[key.fd] + data)[-_OUTPUT_KEPT:]
            else:
                self._selector.unregister(key.fd)
