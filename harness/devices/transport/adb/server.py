"""An adb server and the shell of its phones, through adbutils but with deadlines of our own.

adbutils times each read and not the whole call, and its `shell` hides output that was cut short.
"""

import logging
import os
import re
import socket
import struct
import subprocess
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeVar

from harness import clock
from harness.devices.stream import LinkError, Stream
from harness.devices.transport.base import LINK_SECONDS
from harness.devices.transport.local import describe_exit
from harness.errors import ConfigError

T = TypeVar("T")

_PORT_VARIABLE = "ANDROID_ADB_SERVER_PORT"
_POLL_SECONDS = 0.1
_SLOWEST_PUSH = 200_000  # bytes a second
_BUFFERED = 8 << 20

_PACKET = struct.Struct("<BI")
_STDIN, _STDOUT, _STDERR, _EXIT, _CLOSE_STDIN = range(5)

_log = logging.getLogger(__name__)
_starting = threading.Lock()


def is_address(serial: str) -> bool:
    """Whether a phone with this serial is attached by TCP."""
    return bool(re.fullmatch(r"([\w-]+(\.[\w-]+)*|\[[0-9a-fA-F:.]+\]):\d{4,5}", serial))


def _adbutils() -> Any:
    """Importing it reads the port's variable, and fails on an empty one, which adb ignores."""
    if os.environ.get(_PORT_VARIABLE) == "":
        os.environ.pop(_PORT_VARIABLE, None)
    _port(_PORT_VARIABLE, os.environ.get(_PORT_VARIABLE, "5037"))
    import adbutils

    return adbutils


def _port(source: str, text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise ConfigError(f'{source} is "{text}", which is not a port number')
    return int(text)


def adb_command() -> str:
    """The adb on PATH, or else the one that adbutils brings for some machines, or else nothing."""
    adbutils = _adbutils()
    try:
        return str(adbutils.adb_path())
    except (adbutils.AdbError, ImportError, OSError):  # without a binary, it lacks the folder too
        return ""


def _usual_address() -> tuple[str, int]:
    """By adb's own variables, in adb's order. ANDROID_ADB_SERVER_HOST is adbutils' name for the address."""
    get = os.environ.get
    if not (given := get("ADB_SERVER_SOCKET")):
        host = get("ANDROID_ADB_SERVER_ADDRESS") or get("ANDROID_ADB_SERVER_HOST") or "127.0.0.1"
        return host, _port(_PORT_VARIABLE, get(_PORT_VARIABLE) or "5037")
    if not given.startswith("tcp:"):
        raise ConfigError(f'ADB_SERVER_SOCKET is "{given}", but only tcp:PORT and tcp:HOST:PORT can be used')
    host, _, port = given.removeprefix("tcp:").rpartition(":")
    return host.strip("[]") or "127.0.0.1", _port("the port in ADB_SERVER_SOCKET", port)


@dataclass(frozen=True)
class AdbServer:
    """Without a host or a port, it is the one that the `adb` command would use.

    Each call has `seconds` to finish, and fails at once when `stopped` is set.
    """

    host: str | None = None
    port: int | None = None
    seconds: float = field(default=LINK_SECONDS, compare=False)
    stopped: threading.Event | None = field(default=None, compare=False)

    @property
    def address(self) -> tuple[str, int]:
        host, port = _usual_address() if not (self.host and self.port) else ("", 0)
        return self.host or host, self.port or port

    def __str__(self) -> str:
        return "{}:{}".format(*self.address)

    def attached(self) -> list[tuple[str, str, str]]:
        """(serial, state, model) of everything that the server sees. The model may be empty."""
        listing = self._call("listing devices", lambda client: client.list(extended=True))
        return [(each.serial, each.state, each.tags.get("model", "").replace("_", " ")) for each in listing]

    def reattach(self, serial: str) -> None:
        """Connects to a phone on the network, if the server has forgotten it or shows it as offline."""
        if not is_address(serial):
            return
        state = next((state for listed, state, _ in self.attached() if listed == serial), None)
        if state == "offline":  # left alone, the server tries only every 10 s
            self._call(f"dropping {serial}", lambda client: client.disconnect(serial))
        if state in (None, "offline"):
            self._call(f"connecting to {serial}", lambda client: client.connect(serial, self.seconds))

    def run(self, serial: str, command: str, extra_seconds: float = 0) -> tuple[int, str]:
        """A shell command's exit status and output."""
        return self.shell(serial, command).finish(self.seconds + extra_seconds, self.stopped)

    def shell(self, serial: str, command: str) -> "ShellStream":
        def connect(client: Any) -> Any:
            connection = client.device(serial).open_transport(timeout=self.seconds)
            connection.send_command(f"shell,v2,raw:{command}")
            connection.check_okay()
            return connection.conn

        _log.debug("shell on %s: %s", serial, " ".join(command.split()))
        return ShellStream(self._call(f"opening a shell on {serial}", connect))

    def push(self, serial: str, file: Path, destination: str, progress: Callable[[int], None]) -> None:
        """It may take any time, so long as it moves. Buffers on the way hide that for a while."""
        patient = replace(self, seconds=self.seconds + min(file.stat().st_size, _BUFFERED) / _SLOWEST_PUSH)
        _log.debug("push to %s: %s as %s", serial, file, destination)
        with file.open("rb") as content:
            sent = 0

            def read(size: int) -> bytes:
                nonlocal sent
                chunk = content.read(size)
                sent += len(chunk)
                return chunk

            def moved() -> int:
                progress(sent)
                return sent

            source = SimpleNamespace(read=read)
            patient._call(
                f"pushing to {serial}", lambda client: client.sync(serial).push(source, destination), moved
            )

    def _call(self, what: str, action: Callable[[Any], T], moved: Callable[[], int] = lambda: 0) -> T:
        """The deadline starts again whenever `moved` gives another number."""
        adbutils = _adbutils()
        seconds = self.seconds
        client = adbutils.AdbClient(*self.address, socket_timeout=seconds)
        future: Future[T] = Future()

        def work() -> None:
            try:
                self._reach()
                future.set_result(action(client))
            except Exception as error:
                future.set_exception(error)

        started, position = clock.now(), 0
        deadline = started + seconds
        _check(self.stopped)
        threading.Thread(target=work, daemon=True).start()
        while wait([future], _POLL_SECONDS).not_done and clock.now() < deadline:
            _check(self.stopped)
            if (now_at := moved()) != position:
                position, deadline = now_at, clock.now() + seconds
        outcome = future.exception() or "done" if future.done() else "no answer"
        _log.debug("adb at %s, %s: %s after %.3f s", self, what, outcome, clock.now() - started)
        try:
            return future.result(0)
        except (TimeoutError, adbutils.AdbTimeout):
            problem = f"did not answer within {seconds:g} s (link_timeout)"
            raise LinkError(f"adb at {self} {problem} when {what}") from None
        except (adbutils.AdbError, OSError, EOFError, ValueError, AssertionError, struct.error) as error:
            raise LinkError(f"adb at {self} failed when {what}: {error}") from None

    def _reach(self) -> None:
        """Left alone, adbutils answers any refused connection by starting a server on the default port."""
        try:
            socket.create_connection(self.address, timeout=5).close()
        except OSError as error:
            is_ours = self == AdbServer() and self.address[0] in ("127.0.0.1", "localhost")
            if not (is_ours and isinstance(error, ConnectionRefusedError)):
                raise LinkError(f"no adb server answers at {self}: {error.strerror or error}") from None
            with _starting:
                self._start()

    def _start(self) -> None:
        if not (adb := adb_command()):
            raise LinkError(
                "cannot start an adb server, since adbutils has no adb here; put Android's on PATH"
            )
        _log.info("starting an adb server at %s with %s", self, adb)
        command = [adb, "-L", f"tcp:{self.address[1]}", "start-server"]
        try:
            subprocess.run(
                command, check=True, timeout=LINK_SECONDS, stdin=subprocess.DEVNULL, capture_output=True
            )
        except (OSError, subprocess.SubprocessError) as error:
            raise LinkError(f"cannot start an adb server ({error}); put Android's adb on PATH") from None


def _check(stopped: threading.Event | None) -> None:
    if stopped and stopped.is_set():
        raise LinkError("the phone is no longer in use")


class ShellStream(Stream):
    """adb's second shell protocol, which keeps stderr out of stdout and reports the exit status."""

    def __init__(self, connection: socket.socket) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        super().__init__(connection)
        self._packets = bytearray()
        self._stderr = b""
        self._exit_code: int | None = None
        self._acknowledge()

    def receive(self, timeout: float) -> bytes:
        while data := super().receive(timeout):
            self._packets += data
            if stdout := self._unpack():
                return stdout
        return b""

    def finish(
        self, timeout: float = LINK_SECONDS, stopped: threading.Event | None = None
    ) -> tuple[int, str]:
        """Closes stdin and waits for the command's exit status and stdout. Output cut short is an error."""
        self._seal()
        self._unsent += _PACKET.pack(_CLOSE_STDIN, 0)
        deadline = clock.now() + timeout
        stdout = bytearray()
        try:
            while self._exit_code is None:
                _check(stopped)
                if clock.now() > deadline:
                    raise LinkError(f"a shell command did not finish within {timeout:g} s")
                self._packets += super().receive(_POLL_SECONDS)
                stdout += self._unpack()
        finally:
            self.close()
        return self._exit_code, (stdout + self._stderr if self._exit_code else stdout).decode(
            errors="replace"
        )

    def _packed(self, data: bytes) -> bytes:
        return _PACKET.pack(_STDIN, len(data)) + data

    def _read(self) -> bytes:
        data = super()._read()
        self._acknowledge()
        return data

    def _acknowledge(self) -> None:
        """The server holds a small write back until its last is acknowledged, which can take 40 ms."""
        if hasattr(socket, "TCP_QUICKACK"):
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)

    def _unpack(self) -> bytes:
        stdout = bytearray()
        while len(self._packets) >= _PACKET.size:
            channel, size = _PACKET.unpack_from(self._packets)
            end = _PACKET.size + size
            if len(self._packets) < end:
                break
            body = self._packets[_PACKET.size : end]
            del self._packets[:end]
            if channel == _STDOUT:
                stdout += body
            elif channel == _STDERR:
                self._stderr = (self._stderr + body)[-4096:]
            elif channel == _EXIT and body:
                self._exit_code = body[0]
        return bytes(stdout)

    def _why_closed(self) -> str:
        if self._exit_code is None:
            return "the adb connection closed"
        return describe_exit(self._exit_code, self._stderr)
