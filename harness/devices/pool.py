"""Takes phones into use. Within a process, all users of a phone share one lease, and take turns."""

import contextlib
import logging
import os
import threading
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator, Sequence

from harness import clock
from harness.devices.leases import Lease
from harness.devices.transport.base import DeviceInfo, Finder, Transport
from harness.errors import DeviceError

_POLL_SECONDS = 0.05
# A wait is announced once this process has had no phone of the pool for this long.
_QUIET_SECONDS = 1.0

_log = logging.getLogger(__name__)
_lock = threading.Lock()
_reservations: dict[str, "Reservation"] = {}


class InUse(DeviceError):
    """Another process holds the phone."""


class Reservation:
    """This process's use of one phone. Each `DevicePool.take` that returns it needs one `leave`."""

    def __init__(self, info: DeviceInfo, transport: Transport, lease: Lease) -> None:
        self.transport = transport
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
            self.transport.close()
        finally:
            with _lock:
                del _reservations[self._key]
                self.lease.release()
            _log.info("gave up the lease on %s", self._key)


class DevicePool:
    """Phones of one model and build, any of which can do a column's work."""

    def __init__(self, finder: Finder, phones: Sequence[DeviceInfo]) -> None:
        self.phones = phones
        self._finder = finder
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
        idle_since = clock.now()
        deadline = idle_since + seconds
        leases = {phone.identity: Lease(phone.identity) for phone in wanted}
        try:
            while not (taken := _take_any(self._finder, wanted, leases)):
                holders = {p.identity: f"{p.name} by {leases[p.identity].holder}" for p in wanted}
                if clock.now() >= deadline and not _has_any(wanted):  # which it is about to give up
                    waited = f", still after {seconds:g} s (lease_timeout)" if seconds else ""
                    raise InUse(f"in use{waited}: {', '.join(holders.values())}")
                for lease in leases.values():
                    lease.queue_up()
                if _has_any(self.phones):
                    idle_since = clock.now()
                if in_use := self._news(holders, due=clock.now() - idle_since >= _QUIET_SECONDS):
                    announce(f"waiting up to {seconds:g} s for a {self._finder.noun}. In use: {in_use}")
                if stopped.wait(_POLL_SECONDS):
                    raise InUse(f"the wait for a {self._finder.noun} was stopped")
            self._announced = False
            return taken
        finally:
            for lease in leases.values():
                lease.release()
            with _lock:
                for phone in wanted:
                    self._holders.pop(phone.identity, None)

    def _news(self, holders: dict[str, str], due: bool) -> str:
        """Notes who holds some phones. Returns all that the pool's waiters know, to just one of them."""
        with _lock:
            self._holders |= holders
            if self._announced or not due:
                return ""
            self._announced = True
            return ", ".join(sorted(self._holders.values()))


def find_pools(finder: Finder) -> tuple[dict[str, DevicePool], Sequence[str]]:
    """A pool for each model and build, under a label that tells them apart; and what was left out.

    No label holds the build, so that an update keeps it. Nor does a frozen phone change the others' labels.
    """
    found, kinds = finder.discover(), defaultdict(list)
    for phone in sorted(found.devices, key=lambda phone: (phone.model, phone.serial_number, phone.name)):
        kinds[phone.model, phone.build].append(phone)
    builds, pools = Counter(model for model, _ in kinds), {}
    for (model, _), alike in kinds.items():
        label = model if builds[model] == 1 else f"{model} {alike[0].serial_number or alike[0].name}"
        pools[label if len(kinds) > 1 or found.has_other_models else ""] = DevicePool(finder, alike)
    return pools, found.left_out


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
    finder: Finder, wanted: Sequence[DeviceInfo], leases: dict[str, Lease]
) -> tuple[DeviceInfo, Reservation] | None:
    """Prefers a phone that this process has. An acquired lease moves from `leases` to the reservation."""
    with _lock:
        for phone in sorted(wanted, key=lambda phone: phone.identity not in _reservations):
            key = phone.identity
            if key not in _reservations and leases[key].try_acquire():
                _reservations[key] = Reservation(phone, finder.connect(phone), leases.pop(key))
                _log.info("took the lease on %s", key)
            elif key not in _reservations or not _reservations[key].users:
                continue
            _reservations[key].users += 1
            return phone, _reservations[key]
    return None
