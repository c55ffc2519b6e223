"""This host, as a place to run programs."""

import contextlib
import logging
import os
import platform
import re
import shlex
import shutil
import socket
import subprocess
import tempfile
import threading
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import IO

from harness.devices.stream import LinkError, Stream
from harness.devices.transport.base import LINK_SECONDS, Transport
from harness.devices.transport.pushing import aliases
from harness.errors import DeviceError, describe_death
from harness.files import no_temporary_space, temporary_file

_EXIT_GRACE_SECONDS = 5

_log = logging.getLogger(__name__)
_gathering = threading.Lock()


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
        folder, *others = {file.absolute().parent for file in files}
        if not others and not re.search("[:;$]", str(folder)):  # which a search path cannot hold
            return str(folder)
        with _gathering:
            return _gathered(tuple(files), tuple(file.stat().st_mtime_ns for file in files)).name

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


@cache
def _gathered(files: tuple[Path, ...], _modified: tuple[int, ...]) -> tempfile.TemporaryDirectory[str]:
    """It lasts until the process ends. A library behind a symbolic link might not find its siblings."""
    links = aliases(files)
    try:
        folder = tempfile.TemporaryDirectory(prefix="npu-harness-")
        for file in files:
            place = Path(folder.name, file.name)
            if file.name in links:
                place.symlink_to(links[file.name])
                continue
            try:
                place.hardlink_to(file.resolve())
            except OSError:
                shutil.copy(file, place)
    except OSError as error:
        raise no_temporary_space(error) from None
    return folder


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
