"""One SSH connection to a host. Its first session is a shell for short scripts; programs get their own."""

import contextlib
import logging
import os
import secrets
import shlex
import signal
import socket
import subprocess
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path

from harness import clock
from harness.devices.stream import LinkError, Stream
from harness.devices.transport.ssh import openssh
from harness.devices.transport.ssh.hosts import Host
from harness.errors import last_words
from harness.files import temporary_file

_POLL_SECONDS = 0.1
_EXIT_GRACE_SECONDS = 2.0
# A socket's path holds about 100 bytes, which TMPDIR may use up.
_SOCKETS = "/tmp"
# Runs a command on the socket that is its stdout, until its stdin has a line, or ends because the harness
# was killed. Then it ends the command, with any jump host's ssh, and removes the folder $0.
_KEEPER = """
"$@" <&1 &
exec >/dev/null
read -r asked
trap '' TERM
kill 0
[ -z "$0" ] || rm -rf "$0"
[ -n "$asked" ] || kill -KILL 0
wait
"""

_log = logging.getLogger(__name__)


class Session(Stream):
    """`sh` on the host. Each wait fails after `seconds`, or at once when `stopped` is set."""

    def __init__(
        self, host: Host, command: Sequence[str], seconds: float, stopped: threading.Event, folder: str = ""
    ) -> None:
        self._host, self._seconds, self._stopped = host, seconds, stopped
        self._errors = temporary_file()
        self._received = bytearray()
        self.pid = 0  # on the host, once it has begun
        self._closing = threading.Lock()
        ours, theirs = socket.socketpair()
        super().__init__(ours)
        with theirs:
            self._keeper = subprocess.Popen(
                ["/bin/sh", "-c", _KEEPER, folder, *command],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=theirs.fileno(),
                stderr=self._errors,
                env={**os.environ, **openssh.ENVIRONMENT},
                start_new_session=True,  # away from the terminal: no prompt, and no Ctrl-C
            )

    def begin(self, script: str) -> None:
        """Passes over whatever the login prints. What is sent after this goes to `script`, not to `sh`."""
        token = secrets.token_hex(8)
        # `sh` reads ahead, but it reads all of a group before it runs any.
        self.send(os.fsencode(f"{{ echo {token}$$\n{script}\n}}\n"))
        self.read_until(token)
        self.pid = int(self.read_until("\n"))

    def read_until(self, ending: str, extra_seconds: float = 0) -> str:
        seconds = self._seconds + extra_seconds
        deadline = clock.now() + seconds
        while (end := self._received.find(ending.encode())) < 0:
            self._check(deadline, seconds)
            self._received += super().receive(_POLL_SECONDS)
        text = self._received[:end].decode(errors="replace")
        del self._received[: end + len(ending)]
        return text

    def receive(self, timeout: float) -> bytes:
        early, self._received = bytes(self._received), bytearray()
        return early or super().receive(timeout)

    def send_all(self, data: bytes) -> None:
        """Waits until ssh has taken it."""
        deadline = clock.now() + self._seconds
        self.send(data)
        while self._gathered or self._unsent:
            self._check(deadline, self._seconds)
            self._received += super().receive(0.001)

    def close_input(self) -> None:
        with contextlib.suppress(OSError):  # the next read says what is wrong
            self._socket.shutdown(socket.SHUT_WR)

    def close(self) -> None:
        with self._closing:
            super().close()
            if self._keeper.returncode is None:
                try:
                    self._keeper.communicate(
                        b"end\n", _EXIT_GRACE_SECONDS
                    )  # a forked child may hold the pipe
                except subprocess.TimeoutExpired:  # ssh is saying goodbye over a link that is stuck
                    os.killpg(self._keeper.pid, signal.SIGKILL)
                    self._keeper.wait()
                self._errors.close()

    def _check(self, deadline: float, seconds: float) -> None:
        if self._stopped.is_set():
            raise LinkError("the board is no longer in use")
        if clock.now() > deadline:
            advice = "" if self.pid else f". Check that it is on, and that `{self._host.typed()} true` ends"
            raise LinkError(f"it did not answer ssh within {seconds:g} s (link_timeout){advice}")

    def _why_closed(self) -> str:
        try:
            descriptor = self._errors.fileno()
            said = os.pread(descriptor, 4096, max(os.fstat(descriptor).st_size - 4096, 0)).decode(
                errors="replace"
            )
        except (OSError, ValueError):
            return "the SSH connection was closed"
        if not self.pid:
            raise openssh.failure(self._host, said)
        return f"the SSH session ended{last_words(said)}"


class Connection:
    """Every method raises `LinkError` if the link fails. A script that gets no answer closes it."""

    def __init__(self, host: Host, seconds: float, stopped: threading.Event) -> None:
        self._host, self._seconds, self._stopped = host, seconds, stopped
        self._lock = threading.Lock()
        self.is_open = True
        openssh.version()  # fails if there is no ssh
        try:
            folder = tempfile.mkdtemp(prefix="npu-harness-ssh-", dir=_SOCKETS)
        except OSError as error:
            raise LinkError(
                f"cannot make a folder for ssh's socket in {_SOCKETS}: {error.strerror}"
            ) from None
        self._control = Path(folder, "control")
        command = openssh.master_command(host, self._control)
        _log.debug("connecting: %s", shlex.join(command))
        self._shell = Session(host, command, seconds, stopped, folder)
        try:
            self._shell.begin("PATH=$PATH:/usr/sbin:/sbin")
        except BaseException:
            self.close()
            raise

    def run(self, script: str, extra_seconds: float = 0) -> tuple[int, str]:
        """A script's exit status and stdout."""
        token = secrets.token_hex(8)
        line = f"(eval {shlex.quote(script)}) </dev/null 2>/dev/null; echo {token}$?\n"
        _log.debug("shell on %s: %s", self._host, " ".join(script.split()))
        with self._lock:
            try:
                self._shell.send(os.fsencode(line))
                output = self._shell.read_until(token, extra_seconds)
                return int(self._shell.read_until("\n")), output
            except BaseException:
                self.close()
                raise

    def start(self, script: str) -> Session:
        _log.debug("session on %s: %s", self._host, " ".join(script.split()))
        session = Session(self._host, openssh.session_command(self._control), self._seconds, self._stopped)
        try:
            session.begin(f"{script}\nexit")
        except BaseException:
            session.close()
            raise
        return session

    def close(self) -> None:
        self.is_open = False
        self._shell.close()
