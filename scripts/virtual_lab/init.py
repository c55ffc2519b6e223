"""A phone's first process: starts adbd and the drivers, and starts them again when they die."""

import os
import resource
import signal
import socket
import time
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from .logd import STATE, log
from .options import Phone
from .rules import RuleBook

_RESTART_SECONDS = 0.3
_POLL_SECONDS = 0.02


@dataclass
class _Service:
    name: str
    start: Callable[[], int]
    pid: int | None = None
    due: float = 0.0  # when to start it, while it has no process


def main(_arguments: Sequence[str]) -> int:
    signal.pthread_sigmask(signal.SIG_SETMASK, [signal.SIGCHLD])
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    phone = Phone.load(STATE)
    log("I", "init", f"{phone.model} is booting")
    # Calls queue on these sockets while NumPy loads, so the lab need not wait for that.
    listeners = {device: _listen(device) for device in phone.devices}
    adbd = _Service("adbd", partial(_start_adbd, phone))
    _start(adbd)
    drivers = [_Service(device, partial(_start_driver, phone, device, listeners)) for device in phone.devices]
    _supervise([adbd, *drivers])
    return 0


def _supervise(services: Sequence[_Service]) -> None:
    book = RuleBook(STATE)
    while True:
        for service in services:
            if service.pid is None and time.monotonic() >= service.due and not _stays_dead(service, book):
                _start(service)
        waiting = any(service.pid is None for service in services)
        signal.sigtimedwait([signal.SIGCHLD], _POLL_SECONDS if waiting else 3600)
        _reap(services)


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


def _start_adbd(phone: Phone) -> int:
    environment = {
        "ADBD_PORT": str(phone.port),
        "PATH": "/system/bin",
        "LD_LIBRARY_PATH": "/system/lib64",
        "LD_PRELOAD": "/system/lib64/libproperties.so",
    }
    defaults = (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT, signal.SIGQUIT, signal.SIGHUP)
    return os.posix_spawn("/system/bin/adbd", ["adbd"], environment, setsigmask=(), setsigdef=defaults)


def _listen(device: str) -> socket.socket:
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(str(STATE / f"{device}.socket"))
    listener.listen(socket.SOMAXCONN)
    return listener


def _start_driver(phone: Phone, device: str, early: dict[str, socket.socket]) -> int:
    from .driver import Driver  # loaded once here, so that a restart is only a fork

    driver = Driver(device, phone.api)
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
