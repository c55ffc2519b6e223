"""What happens to a phone, a board or its link: processes are killed or frozen, and bytes go astray."""

import ctypes
import os
import random
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from .common import LabError
from .options import Board, Machine
from .rules import CPU_DEVICE, RuleBook
from .sandbox import state_folder

_RUNNER = "npu-runner"
_SSHD_PARTS = ("sshd-session", "sshd-auth")  # since OpenSSH 9.8
_PIDFD_OPEN, _PIDFD_GETFD = 434, 438  # on every architecture; some builds of Python lack `os.pidfd_open`
_SEARCH_SECONDS = 20


class Victim:
    """Its processes are found by their root folder, so nothing outside this one machine is touched."""

    def __init__(self, lab: Path, machine: Machine) -> None:
        self._state = state_folder(lab, machine)
        self._daemon = machine.daemon
        self._drivers = [name[:15] for name in machine.devices if name != CPU_DEVICE]

    def kill_runner(self, _seconds: float) -> None:
        _signal(self._runner(worker=False), signal.SIGKILL)

    def kill_worker(self, _seconds: float) -> None:
        _signal(self._runner(worker=True), signal.SIGKILL)

    def kill_driver(self, _seconds: float) -> None:
        _signal(self._named(*self._drivers), signal.SIGKILL)

    def hang_driver(self, seconds: float) -> None:
        _freeze(self._named(*self._drivers), seconds)

    def kill_daemon(self, _seconds: float) -> None:
        _signal(self._named(self._daemon, *_SSHD_PARTS), signal.SIGKILL)

    def freeze_daemon(self, seconds: float) -> None:
        _freeze(self._named(self._daemon, *_SSHD_PARTS), seconds)

    def reboot(self, _seconds: float) -> None:
        boot = (self._state / "boot_id").read_text()
        parents = {pid: parent for pid, _, parent in self._processes()}
        init = [pid for pid, parent in parents.items() if parent not in parents]
        _signal(init, signal.SIGTERM)
        _await("init", lambda: init if (self._state / "boot_id").read_text() != boot else [])

    def suspend(self, seconds: float) -> None:
        _freeze([pid for pid, _, _ in self._processes()], seconds)

    def unplug(self, seconds: float) -> None:
        stays_dead = self._state / f"{self._daemon}.dead"
        stays_dead.write_text(str(RuleBook(self._state).resets()))
        try:
            self.kill_daemon(0)
            time.sleep(seconds)
        finally:
            stays_dead.unlink(missing_ok=True)

    def kill_server(self, _seconds: float) -> None:
        subprocess.run(["adb", "kill-server"], capture_output=True, check=False)

    def noise(self, _seconds: float) -> None:
        self._speak_for_runner(b"WARNING: linker: unused DT entry\n" + random.Random(0).randbytes(3000))

    def damage_frame(self, _seconds: float) -> None:
        from harness.backends.runner.wire import Kind, encode_frame

        self._speak_for_runner(encode_frame(Kind.REPLY, 1, bytes(64))[:-1] + b"\1")

    def _speak_for_runner(self, data: bytes) -> None:
        """Writes to the runner's own stdout. That may be a socket, which /proc cannot open."""
        with suppress(ProcessLookupError, ConnectionError), ExitStack() as descriptors:
            process = _system_call(_PIDFD_OPEN, self._runner(worker=False)[0], 0)
            descriptors.callback(os.close, process)
            stdout = _system_call(_PIDFD_GETFD, process, 1, 0)
            descriptors.callback(os.close, stdout)  # left open, it would hide the runner's death from sshd
            os.write(stdout, data)

    def _named(self, *names: str) -> list[int]:
        return _await(
            " or ".join(names), lambda: [pid for pid, name, _ in self._processes() if name in names]
        )

    def _runner(self, worker: bool) -> list[int]:
        def find() -> list[int]:
            parents = {pid: parent for pid, name, parent in self._processes() if name.startswith(_RUNNER)}
            return [pid for pid, parent in parents.items() if (parent in parents) == worker]

        return _await("runner", find)

    def _processes(self) -> Iterator[tuple[int, str, int]]:
        """The id, name and parent of each."""
        for folder in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if (folder / "root/dev/lab").samefile(self._state):
                    name, _, rest = (folder / "stat").read_text().partition("(")[2].rpartition(") ")
                    yield int(folder.name), name, int(rest.split()[1])


MISHAPS: dict[str, Callable[[Victim, float], None]] = {
    "kill-runner": Victim.kill_runner,
    "kill-worker": Victim.kill_worker,
    "kill-driver": Victim.kill_driver,
    "hang-driver": Victim.hang_driver,
    "kill-adbd": Victim.kill_daemon,
    "freeze-adbd": Victim.freeze_daemon,
    "suspend": Victim.suspend,
    "unplug": Victim.unplug,
    "kill-server": Victim.kill_server,
    "noise": Victim.noise,
    "damage-frame": Victim.damage_frame,
    "kill-sshd": Victim.kill_daemon,
    "freeze-sshd": Victim.freeze_daemon,
    "reboot": Victim.reboot,
}
_FOR_PHONES, _FOR_BOARDS = ("kill-adbd", "freeze-adbd", "kill-server"), ("kill-sshd", "freeze-sshd", "reboot")


def mishaps_of(machine: Machine) -> list[str]:
    foreign = _FOR_PHONES if isinstance(machine, Board) else _FOR_BOARDS
    return [name for name in MISHAPS if name not in foreign]


def _await(what: str, find: Callable[[], list[int]]) -> list[int]:
    deadline = time.monotonic() + _SEARCH_SECONDS
    while not (found := find()):
        if time.monotonic() > deadline:
            raise LabError(f"it runs no {what}")
        time.sleep(0.02)
    return found


def _signal(processes: Sequence[int], number: signal.Signals) -> None:
    for pid in processes:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


def _freeze(processes: Sequence[int], seconds: float) -> None:
    try:
        _signal(processes, signal.SIGSTOP)
        time.sleep(seconds)
    finally:
        _signal(processes, signal.SIGCONT)


def _system_call(*arguments: int) -> int:
    if (result := int(ctypes.CDLL(None, use_errno=True).syscall(*arguments))) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
