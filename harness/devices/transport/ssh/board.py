"""A Linux board, reached through OpenSSH, as a place to run programs."""

import contextlib
import re
import shlex
import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from harness.devices.health import Battery
from harness.devices.leases import Lease
from harness.devices.stream import LinkError, Stream
from harness.devices.transport.base import Replaced, Transport
from harness.devices.transport.ssh.connection import Connection
from harness.devices.transport.ssh.identity import BoardInfo, examine
from harness.devices.transport.ssh.kernel_log import KernelLog
from harness.devices.transport.ssh.openssh import KeyChanged
from harness.devices.transport.ssh.storage import Storage
from harness.errors import DeviceError

_THERMAL_ZONES = (
    'for zone in /sys/class/thermal/thermal_zone*; do echo $(cat "$zone/type" "$zone/temp"); done'
)


class Board(Transport):
    """The columns of one board share this object, and with it one connection. That is opened on first use."""

    log_name = "kernel log"

    def __init__(self, info: BoardInfo, seconds: float) -> None:
        self.abis = info.abis
        self.details = {"serial": info.name, "model": info.model, **info.system, "build": info.build}
        self.simulated = info.simulated
        self.environment = info.environment
        self._found, self._seconds = info, seconds
        self._closed = threading.Event()
        self._lock = threading.Lock()
        self._connection: Connection | None = None
        self._storage: Storage | None = None
        self._boot = info.boot
        self._is_going_down = False
        self._later_lease: Lease | None = None
        self._programs: dict[int, str] = {}  # that were started on this connection, by process id
        self._kernel_log = KernelLog()

    def install(self, file: Path) -> str:
        return self._stored().install(file)

    def install_folder(self, files: Sequence[Path]) -> str:
        return self._stored().install_folder(files)

    def start(self, command: Sequence[str], environment: Mapping[str, str]) -> Stream:
        variables = {**self.environment, **environment}
        exports = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in variables.items())
        session = self._link().start(f"{exports}exec {shlex.join(command)}")
        self._programs[session.pid] = PurePosixPath(command[0]).name
        return session

    def shell(self, script: str) -> str:
        return self._link().run(script)[1]

    def reconnect(self) -> None:
        with contextlib.suppress(LinkError):  # which closes it
            self.ping()
        self._connect()

    def attend(self) -> None:
        self._kernel_log.start(self._link())

    def ping(self) -> None:
        if connection := self._connection:
            connection.run(":")

    def reboot(self) -> None:
        self.reconnect()
        connection = self._link()
        with contextlib.closing(connection), contextlib.suppress(LinkError):  # the link goes down with it
            code, output = connection.run("exec 2>&1; reboot || sudo -n reboot")
            if 0 < code < 128:  # or else the shutdown killed it
                said = "; ".join(output.strip().splitlines())
                raise DeviceError(f"{said}. Log in as root, or let sudo run `reboot` with no password")
        self._is_going_down = bool(self._boot)

    def battery(self) -> Battery:
        return Battery(celsius=hottest(self.shell(_THERMAL_ZONES)))

    def system_log(self, marker: str) -> str:
        try:  # without connecting, or each failure would wait for a board that is gone
            return self._kernel_log.read(self._connection) if self._connection else ""
        except LinkError as error:
            return f"(it cannot be read: {error})"

    def close(self) -> None:
        self._closed.set()
        with self._lock:
            if self._connection:
                self._connection.close()
            if self._later_lease:
                self._later_lease.release()

    def _stored(self) -> Storage:
        connection = self._link()
        storage = self._storage = self._storage or Storage(connection, self._found.host)
        return storage

    def _link(self) -> Connection:
        try:
            return self._connect()
        except Replaced as error:  # recovery finds that out again, and acts on it
            raise LinkError(str(error)) from None

    def _connect(self) -> Connection:
        with self._lock:
            if self._closed.is_set():
                raise LinkError("the board is no longer in use")
            if self._connection and self._connection.is_open:
                return self._connection
            try:
                connection = Connection(self._found.host, self._seconds, self._closed)
            except KeyChanged as error:
                raise Replaced(str(error)) from None
            try:
                self._recognise(examine(connection, self._found.host))
                self._end_strays(connection)
            except BaseException:
                connection.close()
                raise
            self._connection, self._storage = connection, None
            return connection

    def _recognise(self, now: BoardInfo) -> None:
        before, now = self._found, replace(now, has_twin=self._found.has_twin)
        if not before.is_same_board(now):
            raise Replaced(f"it was {before.identity}, and is now another board, {now.identity}")
        if now.build != before.build:
            raise Replaced(f'its build was "{before.build}" and is now "{now.build}"')
        if self._is_going_down and now.boot == self._boot:
            raise LinkError("it has not rebooted yet")
        if now.boot != self._boot:
            if now.identity != before.identity:
                self._lease_again(now)
            self._programs.clear()
        self._boot, self._is_going_down = now.boot, False

    def _lease_again(self, now: BoardInfo) -> None:
        """Other runs know a board that has no number of its own by its new boot."""
        lease = Lease(now.identity)
        if not lease.try_acquire():
            raise LinkError(f"since it rebooted, it is in use by {lease.holder}")
        if self._later_lease:
            self._later_lease.release()
        self._later_lease = lease

    def _end_strays(self, connection: Connection) -> None:
        """sshd can take hours to notice a lost link, and meanwhile the old runner would hold the NPU."""
        for pid, name in list(self._programs.items()):
            connection.run(f'[ "$(cat /proc/{pid}/comm)" = {shlex.quote(name[:15])} ] && kill -KILL {pid}')
            del self._programs[pid]


def hottest(zones: str) -> float | None:
    """From lines of a type and millidegrees. Some power chips always say 100 °C, and dead sensors more."""
    readings = re.findall(r"^(?!pmic).* (-?\d{1,6})$", zones, re.MULTILINE | re.IGNORECASE)
    return max((int(each) / 1000 for each in readings if int(each) < 150_000), default=None)
