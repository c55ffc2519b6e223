"""This host, as a place to run programs."""

import contextlib
import logging
import os
import platform
import shlex
import socket
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO

from harness.devices.stream import LinkError, Stream
from harness.devices.transport.base import LINK_SECONDS, Transport
from harness.errors import DeviceError, describe_death
from harness.files import temporary_file

_EXIT_GRACE_SECONDS = 5

_log = logging.getLogger(__name__)


class LocalTransport(Transport):
    """This host. A launcher, such as qemu, goes before the command; `folder` is the working directory."""

    def __init__(self, folder: Path, launcher: Sequence[str] = ()) -> None:
        self.abis = [f"{platform.system().lower()}-{platform.machine()}"]
        self.details = {"launcher": " ".join(launcher)} if launcher else {}
        self.environment = os.environ
        self._folder = folder
        self._launcher = launcher

    def install(self, file: Path) -> str:
        return str(file.absolute())

    def install_folder(self, files: Sequence[Path]) -> str:
        return str(files[0].absolute().parent)

    def start(self, command: Sequence[str], environment: Mapping[str, str]) -> Stream:
        arguments = [*self._launcher, *command]
        _log.debug("starting %s", shlex.join(arguments))
        with contextlib.ExitStack() as undo:
            ours, theirs = socket.socketpair()
            undo.enter_context(ours)
            errors = undo.enter_context(temporary_file())
            try:
                with theirs:
                    process = subprocess.Popen(
                        arguments,
                        stdin=theirs.fileno(),
                        stdout=theirs.fileno(),
                        stderr=errors,
                        cwd=self._folder,
                        env={**os.environ, **environment},
                        start_new_session=True,  # Ctrl-C must not look like a driver's crash
                    )
            except OSError as error:
                raise DeviceError(f"cannot start {arguments[0]}: {error.strerror}") from None
            undo.pop_all()
        return _ProcessStream(ours, process, errors)

    def shell(self, script: str) -> str:
        try:
            done = subprocess.run(
                ["/bin/sh", "-c", script],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                cwd=self._folder,
                timeout=LINK_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise LinkError(f"a shell command did not finish within {LINK_SECONDS:g} s") from None
        except OSError as error:
            raise DeviceError(f"cannot start /bin/sh: {error.strerror}") from None
        return done.stdout.decode(errors="replace")


class _ProcessStream(Stream):
    def __init__(
        self, connection: socket.socket, process: subprocess.Popen[bytes], errors: IO[bytes]
    ) -> None:
        super().__init__(connection)
        self._process = process
        self._errors = errors

    def close(self) -> None:
        super().close()
        self._wait()
        self._errors.close()

    def _wait(self) -> int:
        try:
            return self._process.wait(_EXIT_GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            return self._process.wait()

    def _why_closed(self) -> str:
        code = self._wait()
        try:
            self._errors.seek(0)
            return describe_exit(code, self._errors.read())
        except ValueError:
            raise LinkError("the stream was closed") from None


def describe_exit(code: int, stderr: bytes) -> str:
    last_words = stderr[-1000:].decode(errors="replace").strip()
    return f"the program {describe_death(code)}" + (f": {last_words}" if last_words else "")
