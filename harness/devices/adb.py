"""An adb server and the shell of its phones, through adbutils but with deadlines of our own.

adbutils times each read and not the whole call, and its `shell` hides output that was cut short.
"""

import os
import socket
import struct
import subprocess
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from harness.devices.stream import LinkError, Stream
from harness.devices.transport import describe_exit
from harness.errors import ConfigError

T = TypeVar("T")

CALL_SECONDS = 20.0
_SLOWEST_PUSH = 200_000  # bytes a second

_PACKET = struct.Struct("<BI")
_STDIN, _STDOUT, _STDERR, _EXIT, _CLOSE_STDIN = range(5)


@dataclass(frozen=True)
class AdbServer:
    """Without a host or a port, it is the one that the `adb` command would use."""

    host: str | None = None
    port: int | None = None

    @property
    def address(self) -> tuple[str, int]:
        port = str(self.port or os.environ.get("ANDROID_ADB_SERVER_PORT") or 5037)
        if not port.isdecimal() or int(port) > 65535:
            raise ConfigError(f'ANDROID_ADB_SERVER_PORT is "{port}", which is not a port number')
        return self.host or os.environ.get("ANDROID_ADB_SERVER_HOST") or "127.0.0.1", int(port)

    def __str__(self) -> str:
        return "{}:{}".format(*self.address)

    def attached(self) -> list[tuple[str, str, str]]:
        """(serial, state, model) of everything that the server sees. The model may be empty."""
        listing = self._call("listing devices", lambda client: client.list(extended=True))
        return [(each.serial, each.state, each.tags.get("model", "").replace("_", " ")) for each in listing]

    def shell(self, serial: str, command: str) -> "ShellStream":
        def connect(client: Any) -> Any:
            connection = client.device(serial).open_transport(timeout=CALL_SECONDS)
            connection.send_command(f"shell,v2,raw:{command}")
            connection.check_okay()
            return connection.conn

        return ShellStream(self._call(f"opening a shell on {serial}", connect))

    def push(self, serial: str, file: Path, destination: str) -> None:
        seconds = file.stat().st_size / _SLOWEST_PUSH
        self._call(
            f"pushing to {serial}", lambda client: client.sync(serial).push(file, destination), seconds
        )

    def _call(self, what: str, action: Callable[[Any], T], extra_seconds: float = 0) -> T:
        import adbutils

        self._reach()
        seconds = CALL_SECONDS + extra_seconds
        client = adbutils.AdbClient(*self.address, socket_timeout=CALL_SECONDS)
        future: Future[T] = Future()

        def work() -> None:
            try:
                future.set_result(action(client))
            except Exception as error:
                future.set_exception(error)

        threading.Thread(target=work, daemon=True).start()
        try:
            return future.result(seconds)
        except TimeoutError:
            raise LinkError(f"adb at {self} did not answer within {seconds:.0f} s when {what}") from None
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
            self._start()

    def _start(self) -> None:
        import adbutils

        try:
            command = [adbutils.adb_path(), "-P", str(self.address[1]), "start-server"]
            subprocess.run(
                command, check=True, timeout=CALL_SECONDS, stdin=subprocess.DEVNULL, capture_output=True
            )
        except (adbutils.AdbError, OSError, subprocess.SubprocessError) as error:
            raise LinkError(f"cannot start an adb server ({error}); put Android's adb on PATH") from None


class ShellStream(Stream):
    """adb's second shell protocol, which keeps stderr out of stdout and reports the exit status."""

    def __init__(self, connection: socket.socket) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        super().__init__(connection)
        self._packets = bytearray()
        self._stderr = b""
        self._exit_code: int | None = None

    def send(self, data: bytes) -> None:
        super().send(_PACKET.pack(_STDIN, len(data)) + data)

    def receive(self, timeout: float) -> bytes:
        while data := super().receive(timeout):
            self._packets += data
            if stdout := self._unpack():
                return stdout
        return b""

    def finish(self, timeout: float = CALL_SECONDS) -> tuple[int, str]:
        """Closes stdin and waits for the command's exit status and stdout. Output cut short is an error."""
        super().send(_PACKET.pack(_CLOSE_STDIN, 0))
        deadline = time.monotonic() + timeout
        stdout = bytearray()
        try:
            while self._exit_code is None:
                data = super().receive(deadline - time.monotonic())
                if not data:
                    raise LinkError(f"a shell command did not finish within {timeout:.0f} s")
                self._packets += data
                stdout += self._unpack()
        finally:
            self.close()
        return self._exit_code, (stdout + self._stderr * bool(self._exit_code)).decode(errors="replace")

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
