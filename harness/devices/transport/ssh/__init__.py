"""Linux boards, through the system's OpenSSH."""

import contextlib
import re
import shutil
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

from harness.devices.options import Options
from harness.devices.stream import LinkError
from harness.devices.transport.base import Checkup, DeviceInfo, Discovery, Finder
from harness.devices.transport.ssh import openssh
from harness.devices.transport.ssh.board import Board
from harness.devices.transport.ssh.connection import Connection
from harness.devices.transport.ssh.hosts import Host, read_hosts
from harness.devices.transport.ssh.identity import BoardInfo, examine
from harness.errors import DeviceError

# By default sshd turns away logins beyond ten at a time, and the boards may share a jump host.
_AT_ONCE = 8
_SYSTEM_LIBRARY = re.compile(r"(/usr(/local)?)?/lib(64)?(/\w+-linux-\w+)?/[^/]+")


@dataclass(init=False)
class SshFinder(Finder):
    hosts: list[Host]
    seconds: float

    noun = "board"
    short_for = "host"
    max_celsius = 85.0  # of the chip, which runs much hotter than a phone's battery
    has_runtimes = True

    def __init__(self, sections: Sequence[Options], link_seconds: float) -> None:
        self.hosts = list(dict.fromkeys(host for section in sections for host in read_hosts(section)))
        self.seconds = link_seconds

    def discover(self) -> Discovery:
        stopped = threading.Event()
        with ThreadPoolExecutor(_AT_ONCE) as threads:
            try:
                reports = list(threads.map(partial(self._ask, stopped), self.hosts))
            finally:
                stopped.set()  # so that Ctrl-C does not wait for a silent host
        left_out = [report for report in reports if isinstance(report, str)]
        if not (boards := [report for report in reports if isinstance(report, BoardInfo)]):
            raise DeviceError("; ".join(left_out))
        return Discovery(distinct(boards), left_out)

    def connect(self, device: DeviceInfo) -> Board:
        assert isinstance(device, BoardInfo)
        return Board(device, self.seconds)

    @classmethod
    def is_on_device(cls, path: str) -> bool:
        """A Linux host may have a build of its own at the same place."""
        return super().is_on_device(path) or bool(_SYSTEM_LIBRARY.fullmatch(path))

    def section_for(self, device: DeviceInfo) -> dict[str, object]:
        assert isinstance(device, BoardInfo)
        return {"host": str(device.host), **({"folder": device.host.folder} if device.host.folder else {})}

    @staticmethod
    def checkup() -> Checkup:
        try:
            return Checkup(f"ssh: {shutil.which('ssh')} ({openssh.version()})", "", [], [])
        except LinkError as error:
            return Checkup(f"ssh, which only Linux boards need: {error}", "", [], [])

    def _ask(self, stopped: threading.Event, host: Host) -> BoardInfo | str:
        try:
            with contextlib.closing(Connection(host, self.seconds, stopped)) as connection:
                return examine(connection, host)
        except LinkError as error:
            return f"{host}: {error}"


def distinct(boards: Sequence[BoardInfo]) -> list[BoardInfo]:
    """Each board once, though it is named twice. Two that only their boots tell apart are both kept."""
    unique: dict[tuple[str, str], BoardInfo] = {}
    for board in boards:
        unique.setdefault((board.model, board.boot or board.identity), board)
    identities = [board.identity for board in unique.values()]
    return [replace(board, has_twin=identities.count(board.identity) > 1) for board in unique.values()]
