"""The `nnapi` backend: finds an entry's phones and drivers, and gives each a column."""

import contextlib
import copy
from collections import Counter
from collections.abc import Iterator, Sequence

from harness.backends.base import Backend, Outcome, Target
from harness.backends.nnapi.session import Session
from harness.backends.nnapi.settings import Settings
from harness.devices.config import DeviceEntry
from harness.devices.phone import Phone
from harness.devices.transport import LocalTransport, Transport
from harness.ir import Job
from harness.results.records import Identity


class NnapiBackend(Backend):
    isolated = False  # the runner's supervisor does that

    def __init__(self, entry: DeviceEntry) -> None:
        self._settings = Settings.read(entry)
        super().__init__(entry)
        self.on_host = self._settings.phones is None
        self._transport: Transport | None = None
        self._driver = ""
        self._session: Session | None = None

    def targets(self, name: str) -> list[Target]:
        targets = []
        for label, transport in self._places().items():
            with contextlib.closing(Session(transport, self._settings)) as session:
                drivers = session.describe().choose(self._settings.accelerator)
            for driver in drivers:
                bound = copy.copy(self)
                bound._transport, bound._driver = transport, driver.name
                # `all` always names the driver, so that a column keeps its name when another driver appears.
                parts = name, label, driver.name if self._settings.accelerator == "all" else ""
                targets.append(Target("/".join(filter(None, parts)), bound))
        return targets

    def open(self) -> Identity:
        if self._transport is None:
            first = self.targets("")[0].backend
            assert isinstance(first, NnapiBackend) and first._transport
            self._transport, self._driver = first._transport, first._driver
        self._session = Session(self._transport, self._settings)
        runtime = self._session.begin(self._driver)
        (driver,) = runtime.choose(self._driver)
        details = {
            **self._transport.details,
            "abi": self._session.abi,
            "driver_version": driver.version,
            "driver_feature_level": str(driver.level),
            "runtime_feature_level": str(runtime.level),
        }
        return Identity(
            "nnapi", driver.name, driver.type, self.simulated or self._transport.simulated, details
        )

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
        selector = self._settings.phones
        if selector is None:
            return {"": LocalTransport(self._settings.folder, self._settings.launcher)}
        builds = {(p.model, p.properties.get("ro.build.fingerprint")): p for p in reversed(selector.find())}
        models = Counter(phone.model for phone in builds.values())
        places: dict[str, Transport] = {}
        for phone in sorted(builds.values(), key=lambda phone: (phone.model, phone.serial)):
            label = phone.model if models[phone.model] == 1 else f"{phone.model} {phone.serial}"
            places[label if len(builds) > 1 else ""] = Phone(selector.server, phone)
        return places
