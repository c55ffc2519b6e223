"""A machine's first process: starts adbd or sshd and the drivers, and starts them again when they die."""

import os
import resource
import shutil
import signal
import socket
import time
import traceback
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from .logd import STATE, log
from .options import Board, Machine
from .rules import RuleBook

_RESTART_SECONDS = 0.3
_POLL_SECONDS = 0.02
_SHUTDOWN_SECONDS, _BOOT_SECONDS = 0.3, 1.0
_AWAITED = (signal.SIGCHLD, signal.SIGTERM)
_TOOLS = Path("/system/tools")


@dataclass
class _Service:
    name: str
    start: Callable[[], int]
    pid: int | None = None
    due: float = 0.0  # when to start it, while it has no process


def main(_arguments: Sequence[str]) -> int:
    signal.pthread_sigmask(signal.SIG_SETMASK, _AWAITED)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    machine = Machine.load(STATE)
    log("I", "init", f"{machine.model} is booting")
    # Calls queue on these sockets while NumPy loads, so the lab need not wait for that.
    listeners = {device: _listen(device) for device in machine.devices}
    daemon = _Service(
        machine.daemon, _start_sshd if isinstance(machine, Board) else partial(_start_adbd, machine)
    )
    _start(daemon)
    drivers = [
        _Service(device, partial(_start_driver, machine, device, listeners)) for device in machine.devices
    ]
    _supervise([daemon, *drivers])
    return 0


def _supervise(services: Sequence[_Service]) -> None:
    book, mounted = RuleBook(STATE), set(Path("/tmp").iterdir())
    while True:
        for service in services:
            if service.pid is None and time.monotonic() >= service.due and not _stays_dead(service, book):
                _start(service)
        waiting = any(service.pid is None for service in services)
        received = signal.sigtimedwait(_AWAITED, _POLL_SECONDS if waiting else 3600)
        if received and received.si_signo == signal.SIGTERM:
            _reboot(mounted)
        _reap(services)


def _reboot(mounted: set[Path]) -> None:
    """A board's. It loses its processes, its log, and what was put in /tmp."""
    assert os.getpid() == 1, "only a sandbox may be rebooted"
    time.sleep(_SHUTDOWN_SECONDS)
    with suppress(ProcessLookupError):
        os.kill(-1, signal.SIGKILL)  # all others of this PID namespace
    time.sleep(_BOOT_SECONDS)
    for path in [*STATE.glob("*.dead"), *set(Path("/tmp").iterdir()) - mounted]:
        shutil.rmtree(path, ignore_errors=True)
        with suppress(OSError):
            path.unlink()
    (STATE / "log").write_text("")
    (STATE / "boot_id").write_text(f"{uuid.uuid4()}\n")


def _stays_dead(service: _Service, book: RuleBook) -> bool:
    try:
        return (STATE / f"{service.name}.dead").read_text() == str(book.resets())
    except FileNotFoundError:  # it can go at any moment
        return False


def _start(service: _Service) -> None:
    service.pid = service.start()
    (STATE / f"{service.name}.pid").write_text(f"{service.pid}\n")


def _reap(services: Sequence[_Service]) -> None:
    while any(service.pid for service in services):
        pid, status = os.waitpid(-1, os.WNOHANG)
        if not pid:
            return
        for service in services:
            if service.pid == pid:
                _report_death(service.name, pid, status)
                for suffix in ("pid", "socket"):
                    (STATE / f"{service.name}.{suffix}").unlink(missing_ok=True)
                service.pid, service.due = None, time.monotonic() + _RESTART_SECONDS


def _report_death(name: str, pid: int, status: int) -> None:
    code = os.waitstatus_to_exitcode(status)
    ending = f"received signal {-code}" if code < 0 else f"exited with status {code}"
    log("I", "init", f"Service '{name}' (pid {pid}) {ending}")


def _start_adbd(machine: Machine) -> int:
    environment = {
        "ADBD_PORT": str(machine.port),
        "PATH": "/system/bin",
        "LD_LIBRARY_PATH": "/system/lib64",
        "LD_PRELOAD": "/system/lib64/libproperties.so",
    }
    return _spawn("/system/bin/adbd", ["adbd"], environment)


def _start_sshd() -> int:
    sshd = str(_TOOLS / "usr/sbin/sshd")
    libraries = ":".join(map(str, _TOOLS.glob("usr/lib/*-linux-gnu")))
    return _spawn(sshd, [sshd, "-D", "-E", str(STATE / "sshd.log")], {"LD_LIBRARY_PATH": libraries})


def _spawn(path: str, arguments: list[str], environment: dict[str, str]) -> int:
    defaults = (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT, signal.SIGQUIT, signal.SIGHUP)
    return os.posix_spawn(path, arguments, environment, setsigmask=(), setsigdef=defaults)


def _listen(device: str) -> socket.socket:
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(str(STATE / f"{device}.socket"))
    listener.listen(socket.SOMAXCONN)
    return listener


def _start_driver(machine: Machine, device: str, early: dict[str, socket.socket]) -> int:
    from .driver import Driver  # loaded once here, so that a restart is only a fork

    driver = Driver(device, machine.api)
    with early.pop(device, None) or _listen(device) as listener:
        if pid := os.fork():
            return pid
        try:
            for other in early.values():
                other.close()
            Path("/proc/self/comm").write_text(device)
            driver.serve(listener)
        except BaseException:
            log("F", device, traceback.format_exc(), "crash")
        os._exit(1)
