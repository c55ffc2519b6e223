"""Takes phones into use. Within a process, all users of a phone share one lease, and take turns."""

import contextlib
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence

from harness.devices.leases import Lease
from harness.devices.phone import Phone
from harness.devices.selector import DeviceInfo
from harness.errors import DeviceError

_POLL_SECONDS = 0.05
# A wait is announced once this process has had no phone of the rack for this long.
_QUIET_SECONDS = 1.0

_lock = threading.Lock()
_reservations: dict[str, "Reservation"] = {}


class InUse(DeviceError):
    """Another process holds the phone."""


class Reservation:
    """This process's use of one phone. Each `DevicePool.take` that returns it needs one `leave`."""

    def __init__(self, info: DeviceInfo, lease: Lease) -> None:
        self.phone = Phone(info)
        self.lease = lease
        self.users = 0
        self._key = info.identity
        self._line: deque[object] = deque()
        self._moved = threading.Condition()

    @contextlib.contextmanager
    def turn(self, stopped: threading.Event) -> Iterator[None]:
        """Sole use of the phone, in the order of asking. It is granted at once to a user that has stopped."""
        place = object()
        try:
            with self._moved:
                self._line.append(place)
                while self._line[0] is not place and not stopped.is_set():
                    self._moved.wait(_POLL_SECONDS)
            yield
        finally:
            with self._moved:
                self._line.remove(place)
                self._moved.notify_all()

    def leave(self) -> None:
        with _lock:
            self.users -= 1
            if self.users:
                return
        try:
            self.phone.close()
        finally:
            with _lock:
                del _reservations[self._key]
                self.lease.release()


class DevicePool:
    """Phones of one model and build, any of which can do a column's work."""

    def __init__(self, phones: Sequence[DeviceInfo]) -> None:
        self.phones = phones
        self._holders: dict[str, str] = {}
        self._announced = False

    def take(
        self,
        wanted: Sequence[DeviceInfo],
        seconds: float,
        stopped: threading.Event,
        announce: Callable[[str], None],
    ) -> tuple[DeviceInfo, Reservation]:
        """Whichever of `wanted` is free first. Raises `InUse` after `seconds`, or once `stopped` is set."""
        idle_since = time.monotonic()
        deadline = idle_since + seconds
        leases = {phone.identity: Lease(phone.identity) for phone in wanted}
        try:
            while not (taken := _take_any(wanted, leases)):
                holders = {p.identity: f"{p.name} by {leases[p.identity].holder}" for p in wanted}
                if time.monotonic() >= deadline and not _has_any(wanted):  # which it is about to give up
                    waited = f", still after {seconds:g} s (lease_timeout)" if seconds else ""
                    raise InUse(f"in use{waited}: {', '.join(holders.values())}")
                for lease in leases.values():
                    lease.queue_up()
                if _has_any(self.phones):
                    idle_since = time.monotonic()
                if in_use := self._news(holders, due=time.monotonic() - idle_since >= _QUIET_SECONDS):
                    announce(f"waiting up to {seconds:g} s for a phone. In use: {in_use}")
                if stopped.wait(_POLL_SECONDS):
                    raise InUse("the wait for a phone was stopped")
            self._announced = False
            return taken
        finally:
            for lease in leases.values():
                lease.release()
            with _lock:
                for phone in wanted:
                    self._holders.pop(phone.identity, None)

    def _news(self, holders: dict[str, str], due: bool) -> str:
        """Notes who holds some phones. Returns all that the rack's waiters know, to just one of them."""
        with _lock:
            self._holders |= holders
            if self._announced or not due:
                return ""
            self._announced = True
            return ", ".join(sorted(self._holders.values()))


def _forget_parent() -> None:
    """A forked child is another process: it must neither use its parent's phones nor prolong their leases."""
    global _lock
    _lock = threading.Lock()
    while _reservations:
        _reservations.popitem()[1].lease.release()


os.register_at_fork(after_in_child=_forget_parent)


def _has_any(phones: Sequence[DeviceInfo]) -> bool:
    return any(phone.identity in _reservations for phone in phones)


def _take_any(
    wanted: Sequence[DeviceInfo], leases: dict[str, Lease]
) -> tuple[DeviceInfo, Reservation] | None:
    """Prefers a phone that this process has. An acquired lease moves from `leases` to the reservation."""
    with _lock:
        for phone in sorted(wanted, key=lambda phone: phone.identity not in _reservations):
            key = phone.identity
            if key not in _reservations and leases[key].try_acquire():
                _reservations[key] = Reservation(phone, leases.pop(key))
            elif key not in _reservations or not _reservations[key].users:
                continue
            _reservations[key].users += 1
            return phone, _reservations[key]
    return None
