"""The lab's first process. The kernel kills everything else in the lab when it ends."""

import os
import pickle
import shlex
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from . import adb, board, phone, ssh
from .common import LAB_FAILED, LabError, exit_code, program, say
from .options import Board, Machine, Phone
from .sandbox import boot_log

PASSED_ON = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2)
_START_SECONDS = 60
# These would lead a client to another server, or to a phone that is not here.
_FOREIGN = ("ADB_SERVER_SOCKET", "ANDROID_ADB_SERVER_ADDRESS", "ANDROID_ADB_SERVER_HOST", "ANDROID_SERIAL")

_Services = dict[Path, subprocess.Popen[bytes]]  # each under the path of its log


@dataclass(frozen=True)
class Plan:
    machines: list[Machine]
    command: list[str]
    environment: dict[str, str]
    folder: Path
    systems: dict[int, Path]
    bwrap: list[str]
    adb: Path


class _Relay(threading.Thread):
    """Takes the signals that the lab gets outside, and ends the lab if that process is gone."""

    def __init__(self, pipe: int) -> None:
        super().__init__(daemon=True)
        os.set_inheritable(pipe, False)
        self._pipe = pipe
        self.lock = threading.Lock()
        self.command: int | None = None

    def run(self) -> None:
        while received := os.read(self._pipe, 1):
            with self.lock:
                if self.command is None:
                    os._exit(128 + received[0])
                # A signal that is pending here too went to the process group, so the command has it.
                if signal.sigtimedwait(received, 0.01) is None:
                    with suppress(ProcessLookupError):
                        os.kill(self.command, received[0])
        os._exit(LAB_FAILED)


def main(arguments: Sequence[str]) -> int:
    with os.fdopen(int(arguments[0]), "rb") as file:
        plan: Plan = pickle.load(file)
    relay = _Relay(int(arguments[1]))
    relay.start()
    try:
        server, services = _start(plan)
    except (LabError, OSError) as error:
        say(error)
        return LAB_FAILED
    environment = _environment(plan, server)
    os.environ["PATH"] = environment["PATH"]
    try:
        with relay.lock:
            ignored_by_python = (signal.SIGPIPE, signal.SIGXFSZ)
            relay.command = os.posix_spawnp(
                plan.command[0], plan.command, environment, setsigmask=(), setsigdef=ignored_by_python
            )
    except OSError as error:
        say(f"cannot run {plan.command[0]}: {error.strerror}")
        return 127 if isinstance(error, FileNotFoundError) else 126
    while (ended := os.wait())[0] != relay.command:
        for log, process in services.items():
            # The drivers load while the command runs, so this is where their failure shows.
            if process.pid == ended[0] and log != server.log:
                say(f"a phone or board has stopped. Its log says:\n{_tail(log)}")
    os._exit(exit_code(ended[1]))


def _start(plan: Plan) -> tuple[adb.Server, _Services]:
    labctl = plan.folder / "bin/labctl"
    labctl.parent.mkdir()
    labctl.write_text(f'#!/bin/sh\nexec {shlex.join([*program("control"), str(plan.folder)])} "$@"\n')
    labctl.chmod(0o755)
    server = adb.Server(plan.adb, plan.folder)
    services = {server.log: server.start()}
    phones = [each for each in plan.machines if isinstance(each, Phone)]
    services |= _boot_phones(plan, phones)
    if boards := [each for each in plan.machines if isinstance(each, Board)]:
        services |= _boot_boards(plan, boards)
    _await("the adb server", lambda: server.states() is not None, services)
    for each in plan.machines:
        if isinstance(each, Phone) or each.boots:
            _await(f"{each.daemon} on {each.noun} {each.number}", partial(adb.is_listening, each), services)
        if isinstance(each, Phone):
            server.attach(each)
    wanted = {each.address: each.state for each in phones}
    _await("adb to show every phone", lambda: server.states() == wanted, services)
    return server, services


def _boot_phones(plan: Plan, phones: Sequence[Phone]) -> _Services:
    lab, services = plan.folder, {}
    for each in phones:
        phone.lay_out(lab, each)
        if each.boots:
            services[boot_log(lab, each)] = phone.boot(lab, each, plan.systems[each.api], plan.bwrap)
        else:
            adb.start_stand_in(each)
    return services


def _boot_boards(plan: Plan, boards: Sequence[Board]) -> _Services:
    lab, services = plan.folder, {}
    ssh.lay_out_client(lab, boards)
    for each in boards:
        board.lay_out(lab, each)
        if each.boots:
            services[boot_log(lab, each)] = board.boot(lab, each, plan.systems[each.api], plan.bwrap)
    return services


def _await(what: str, is_ready: Callable[[], bool], services: _Services) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while not is_ready():
        if any(process.poll() is not None for process in services.values()) or time.monotonic() > deadline:
            logs = "\n".join(map(_tail, services))
            raise LabError(f"gave up waiting for {what}. The logs say:\n{logs.strip()}")
        time.sleep(0.005)


def _tail(log: Path) -> str:
    return log.read_text(errors="replace")[-2000:].strip()


def _environment(plan: Plan, server: adb.Server) -> dict[str, str]:
    return {
        **{name: value for name, value in plan.environment.items() if name not in _FOREIGN},
        "PATH": f"{server.command.parent}{os.pathsep}{plan.environment.get('PATH', os.defpath)}",
        "ANDROID_ADB_SERVER_PORT": str(server.port),
        "ADBUTILS_ADB_PATH": str(server.command),
        "LAB_DIR": str(plan.folder),
        "NPU_HARNESS_LEASES": str(plan.folder / "leases"),  # every lab has a LAB0001
    }
