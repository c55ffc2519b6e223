"""A backend that works through the runner: finds an entry's phones and drivers, and gives each a column."""

import contextlib
import copy
from collections import Counter
from collections.abc import Iterator, Sequence

from harness.backends.base import Backend, Outcome, Target
from harness.backends.runner.engine import Engine
from harness.backends.runner.session import Session
from harness.backends.runner.settings import Settings
from harness.devices.config import DeviceEntry
from harness.devices.phone import Phone
from harness.devices.transport import LocalTransport, Transport
from harness.ir import Job
from harness.results.records import Identity


class RunnerBackend(Backend):
    isolated = False  # the runner's supervisor does that

    def __init__(self, entry: DeviceEntry, settings: Settings, engine: Engine) -> None:
        super().__init__(entry)
        self.settings, self.engine = settings, engine
        self.on_host = self.settings.phones is None
        self._transport: Transport | None = None
        self._driver = ""
        self._session: Session | None = None

    def targets(self, name: str) -> list[Target]:
        targets = []
        for label, transport in self._places().items():
            with contextlib.closing(Session(transport, self.settings, self.engine)) as session:
                drivers = session.load().drivers
            for driver in drivers:
                bound = copy.copy(self)
                bound._transport, bound._driver = transport, driver.name
                parts = name, label, driver.name if self.engine.names_drivers else ""
                targets.append(Target("/".join(filter(None, parts)), bound))
        return targets

    def open(self) -> Identity:
        if self._transport is None:
            first = self.targets("")[0].backend
            assert isinstance(first, RunnerBackend) and first._transport
            self._transport, self._driver = first._transport, first._driver
        self._session = Session(self._transport, self.settings, self.engine)
        driver = self._session.begin(self._driver)
        details = {**self._transport.details, "abi": self._session.abi, **driver.details}
        simulated = self.simulated or self._transport.simulated
        return Identity(self.engine.name, driver.name, driver.type, simulated, details)

    def run(self, job: Job) -> Outcome:
        (outcome,) = self.run_many([job])
        return outcome

    def run_many(self, jobs: Sequence[Job]) -> Iterator[Outcome]:
        assert self._session, "open the backend first"
        return self._session.run_many(jobs)

    def log_of(self, outcome: Outcome) -> str:
        logcat = (
            self._transport.system_log(outcome.log_marker) if self._transport and outcome.log_marker else ""
        )
        parts = (("logcat", logcat), ("stdout and stderr", outcome.log))
        return "\n".join(f"--- {title} ---\n{text.rstrip()}\n" for title, text in parts if text)

    def close(self) -> None:
        if self._session:
            self._session.close()

    def _places(self) -> dict[str, Transport]:
        """Where to run, by what tells the places apart. Of phones with the same build, the first serves."""
        selector = self.settings.phones
        if selector is None:
            return {"": LocalTransport(self.settings.folder, self.settings.launcher)}
        builds = {(p.model, p.properties.get("ro.build.fingerprint")): p for p in reversed(selector.find())}
        models = Counter(phone.model for phone in builds.values())
        places: dict[str, Transport] = {}
        for phone in sorted(builds.values(), key=lambda phone: (phone.model, phone.serial)):
            label = phone.model if models[phone.model] == 1 else f"{phone.model} {phone.serial}"
            places[label if len(builds) > 1 else ""] = Phone(selector.server, phone)
        return places
