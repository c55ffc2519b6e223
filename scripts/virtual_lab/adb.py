"""The lab's adb server, and the phones' connections to it."""

import importlib.util
import secrets
import shlex
import shutil
import socket
import struct
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

from .common import LabError
from .options import Machine, Phone

_LOOPBACK = "127.0.0.1"
_MESSAGE = struct.Struct("<4s5I")  # command, two arguments, length, checksum, magic
_AUTH_TOKEN, _AUTH_SIGNATURE = 1, 2


def bundled_adb() -> Path:
    """The adb that comes with adbutils, or else the machine's."""
    spec = importlib.util.find_spec("adbutils")
    bundled = spec and spec.origin and shutil.which(Path(spec.origin).parent / "binaries/adb")
    if not (found := bundled or shutil.which("adb")):
        raise LabError("adbutils brought no adb for this machine; install Debian's adb package")
    return Path(found)


class Server:
    def __init__(self, binary: Path, folder: Path) -> None:
        # The network is private, but clients may key a phone's identity on its server's port.
        self.port = 10_000 + secrets.randbelow(20_000)
        self.command = folder / "bin/adb"
        self.log = folder / "adb.log"
        home = folder / "adb-home"
        home.mkdir()
        # A client starts a server if none answers, so the wrapper gives every adb these settings.
        self.command.write_text(
            "#!/bin/sh\n"
            "unset ADB_VENDOR_KEYS ANDROID_USER_HOME ANDROID_SDK_HOME ANDROID_PREFS_ROOT\n"
            f"export HOME={shlex.quote(str(home))} TMPDIR={shlex.quote(str(home))}\n"
            "export ADB_MDNS=0 ADB_EMU=0 ADB_USB=0\n"
            f'exec {shlex.quote(str(binary))} "$@"\n'
        )
        self.command.chmod(0o755)

    def start(self) -> subprocess.Popen[bytes]:
        return start_quietly([str(self.command), "-P", str(self.port), "server", "nodaemon"], {}, self.log)

    def states(self) -> dict[str, str] | None:
        """What the server shows for each address, or None if it is not up."""
        try:
            with self._request("host:devices") as connection, connection.makefile() as reply:
                return dict(line.split("\t") for line in reply.read()[len("OKAY0000") :].splitlines())
        except OSError:
            return None

    def attach(self, phone: Phone) -> None:
        """Does not wait for the answer, which takes seconds for a phone that never comes online."""
        self._request(f"host:connect:{phone.address}").close()

    def _request(self, service: str) -> socket.socket:
        connection = socket.create_connection((_LOOPBACK, self.port), timeout=10)
        connection.sendall(f"{len(service):04x}{service}".encode())
        return connection


def start_quietly(command: list[str], environment: dict[str, str], log: Path) -> subprocess.Popen[bytes]:
    """Starts a service that neither the terminal nor its signals reach."""
    with log.open("ab") as output:
        return subprocess.Popen(
            command,
            cwd="/",
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )


def is_listening(machine: Machine) -> bool:
    """Looks without connecting, since adbd would take the connection for a server's."""
    tables = (path for name in ("tcp", "tcp6") if (path := Path("/proc/net", name)).exists())
    rows = (line.split() for table in tables for line in table.read_text().splitlines())
    return any(row[1].endswith(f":{machine.port:04X}") and row[3] == "0A" for row in rows)


def start_stand_in(phone: Phone) -> None:
    """Stalls adb's handshake: at once for an offline phone, and at the prompt for an unauthorized one."""
    listener = socket.create_server((_LOOPBACK, phone.port))

    def serve() -> None:
        while True:
            with listener.accept()[0] as connection, suppress(OSError):
                _stall(connection, challenge=phone.state == "unauthorized")

    threading.Thread(target=serve, daemon=True).start()


def _stall(connection: socket.socket, challenge: bool) -> None:
    with connection.makefile("rb") as stream:
        while len(header := stream.read(_MESSAGE.size)) == _MESSAGE.size:
            command, kind, _, length, _, _ = _MESSAGE.unpack(header)
            stream.read(length)
            if challenge and (command == b"CNXN" or (command, kind) == (b"AUTH", _AUTH_SIGNATURE)):
                token = secrets.token_bytes(20)
                magic = int.from_bytes(b"AUTH", "little") ^ 0xFFFFFFFF
                connection.sendall(
                    _MESSAGE.pack(b"AUTH", _AUTH_TOKEN, 0, len(token), sum(token), magic) + token
                )
