"""A backend that works through the runner: finds an entry's phones and drivers, and gives each a column."""

import contextlib
import copy
import itertools
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Self, TypeVar

from harness.backends.base import Backend, Outcome, Target
from harness.backends.runner.engine import Driver, Engine
from harness.backends.runner.session import RunnerSession
from harness.backends.runner.settings import Settings
from harness.devices.config import DeviceEntry
from harness.devices.pool import DevicePool, InUse, Reservation, find_pools
from harness.devices.transport.base import DeviceInfo, Transport
from harness.devices.transport.local import LocalTransport
from harness.errors import DeviceError
from harness.ir import Job
from harness.results.records import Identity

T = TypeVar("T")

_WHILE_OPEN = ("_closed", "_lock", "_reservation", "_transport", "_session")  # what `_reset` sets


class RunnerBackend(Backend):
    isolated = False  # the runner's supervisor does that

    def __init__(self, entry: DeviceEntry, settings: Settings, engine: Engine) -> None:
        super().__init__(entry)
        self.settings, self.engine = settings, engine
        self.on_host = not settings.finder
        self._pool: DevicePool | None = None
        self._phones: Sequence[DeviceInfo] = ()  # those of the pool that this one may take
        self._driver = ""
        self._refusal: DeviceError | None = None
        self._reset()

    def __getstate__(self) -> dict[str, object]:
        """A copy, or a pickled one, is not open, and is closed apart from the original."""
        return {name: value for name, value in vars(self).items() if name not in _WHILE_OPEN}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        self._reset()

    def targets(self, name: str) -> list[Target]:
        if not self.settings.finder:
            return self._columns(name, None, self._drivers(None, self.patient))
        pools, left_out = find_pools(self.settings.finder)
        listings = self._listings(list(pools.values()))
        first, *rest = (
            target
            for (label, pool), drivers in zip(pools.items(), listings, strict=True)
            for target in self._columns(_joined(name, label), pool, drivers)
        )
        return [replace(first, remarks=tuple(f"left out: {phone}" for phone in left_out)), *rest]

    def open(self) -> Identity:
        if not self._pool and not self._driver:
            first = self.targets("")[0]
            chosen = first.roaming or first.backend
            assert isinstance(chosen, RunnerBackend)
            self._pool, self._phones = chosen._pool, chosen._phones
            self._driver, self._refusal = chosen._driver, chosen._refusal
        if self._refusal:
            raise self._refusal
        return self._settle(self._begin)

    def run(self, job: Job) -> Outcome:
        (outcome,) = self.run_many([job])
        return outcome

    def run_many(self, jobs: Sequence[Job]) -> Iterator[Outcome]:
        assert self._session, "open the backend first"
        if not jobs:
            return
        self.rest()
        with self._turn():
            outcomes = self._session.run_many(jobs)
            yield from itertools.islice(outcomes, len(jobs) - 1)
            last = list(outcomes)  # the turn must end even if the caller asks for nothing after this
        yield from last

    def rest(self) -> None:
        if self._session:
            self._session.rest()

    @property
    def gone(self) -> str:
        return self._session.gone if self._session else ""

    @property
    def wanted_elsewhere(self) -> bool:
        reservation = self._reservation
        return reservation.lease.wanted if reservation else False

    def log_of(self, outcome: Outcome) -> str:
        parts = [("stdout and stderr", outcome.log)]
        if (transport := self._transport) and outcome.log_marker:
            parts.insert(0, (transport.log_name, transport.system_log(outcome.log_marker)))
        return "\n".join(f"--- {title} ---\n{text.rstrip()}\n" for title, text in parts if text)

    def close(self) -> None:
        self._closed.set()
        self._leave()

    def _reset(self) -> None:
        self._closed = threading.Event()
        self._lock = threading.Lock()
        self._reservation: Reservation | None = None
        self._transport: Transport | None = None
        self._session: RunnerSession | None = None

    def _bound(
        self, pool: DevicePool | None, phones: Sequence[DeviceInfo], driver: str | DeviceError = ""
    ) -> Self:
        bound = copy.copy(self)
        bound._pool, bound._phones = pool, phones
        bound._driver, bound._refusal = (driver, None) if isinstance(driver, str) else ("", driver)
        return bound

    def _columns(
        self, name: str, pool: DevicePool | None, drivers: Sequence[str | DeviceError]
    ) -> list[Target]:
        targets = []
        for driver in drivers:
            column = _joined(name, driver if isinstance(driver, str) and self.engine.names_drivers else "")
            roaming = self._bound(pool, pool.phones if pool else (), driver)
            lanes = [self._bound(pool, [phone], driver) for phone in pool.phones] if pool else [roaming]
            model = pool.phones[0].model if pool else ""
            targets.append(Target(column, lanes[0], tuple(lanes[1:]), roaming, model=model))
        return targets

    def _listings(self, pools: Sequence[DevicePool]) -> list[Sequence[str | DeviceError]]:
        """Each pool's drivers, or why they are unknown. It waits only if every phone is in use."""
        if not self.engine.names_drivers:
            return [[""]] * len(pools)  # there is one, so `open` can look for it

        def listing(pool: DevicePool, patient: bool = False) -> Sequence[str | DeviceError]:
            try:
                return self._drivers(pool, patient)
            except DeviceError as error:
                return [error]

        with ThreadPoolExecutor(len(pools)) as threads:
            listings = list(threads.map(listing, pools))
        if self.patient and all(isinstance(drivers[0], InUse) for drivers in listings):
            return [listing(pool, patient=True) for pool in pools]
        return listings

    def _drivers(self, pool: DevicePool | None, patient: bool) -> list[str]:
        with contextlib.closing(self._bound(pool, pool.phones if pool else ())) as scout:
            scout.patient = patient
            return [driver.name for driver in scout._settle(scout._list)]

    def _settle(self, step: Callable[[RunnerSession], T]) -> T:
        """Takes phones, as they come free, until `step` works on one. That one is kept."""
        if not self._pool:
            return step(self._enter(LocalTransport(self.settings.folder, self.settings.launcher)))
        seconds = self.settings.lease_seconds if self.patient else 0
        while True:
            phone, reservation = self._pool.take(self._phones, seconds, self._closed, self.announce)
            try:
                return step(self._enter(reservation.transport, reservation))
            except DeviceError as error:
                self._leave()
                self._phones = [other for other in self._phones if other is not phone]
                if not self._phones or self._closed.is_set():
                    named = len(self._pool.phones) == 1 or str(error).startswith(phone.name)
                    raise (error if named else DeviceError(f"{phone.name}: {error}")) from None

    def _enter(self, transport: Transport, reservation: Reservation | None = None) -> RunnerSession:
        with self._lock:
            self._transport, self._reservation = transport, reservation
            if self._closed.is_set():
                raise DeviceError("it was closed while it was being opened")
            self._session = RunnerSession(transport, self.settings, self.engine, self.announce)
            return self._session

    def _leave(self) -> None:
        with self._lock:
            reservation, self._reservation = self._reservation, None
            if self._session:
                self._session.close()
            if reservation:
                reservation.leave()

    def _turn(self) -> contextlib.AbstractContextManager[None]:
        reservation = self._reservation
        return reservation.turn(self._closed) if reservation else contextlib.nullcontext()

    def _list(self, session: RunnerSession) -> Sequence[Driver]:
        with self._turn():
            return session.drivers()

    def _begin(self, session: RunnerSession) -> Identity:
        session.rest(self.patient and len(self._phones) == 1)  # with a choice, it tries the next phone
        if session.gone:
            raise DeviceError(session.gone)
        with self._turn():
            driver = session.begin(self._driver)
        assert self._transport
        details = {**self._transport.details, "abi": session.abi, **driver.details}
        simulated = self.simulated or self._transport.simulated
        return Identity(self.engine.name, driver.name, driver.type, simulated, details, driver.is_emulator)


def _joined(*parts: str) -> str:
    return "/".join(filter(None, parts))
