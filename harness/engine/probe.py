"""Tries each device without running a case."""

import contextlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from harness.backends.base import Target
from harness.backends.registry import create_backend
from harness.devices.config import DeviceEntry
from harness.engine.session import DeviceSession, Rules
from harness.errors import HarnessError
from harness.results.records import Identity


@dataclass(frozen=True)
class Probe:
    """An entry or one of its columns, with what it is or why it cannot be used."""

    entry: str
    column: str
    found: Identity | HarnessError

    @property
    def exit_code(self) -> int:
        return self.found.exit_code if isinstance(self.found, HarnessError) else 0


def probe(entries: Sequence[DeviceEntry]) -> list[Probe]:
    with ThreadPoolExecutor() as pool:
        return [each for probes in pool.map(_probe_entry, entries) for each in probes]


def _probe_entry(entry: DeviceEntry) -> list[Probe]:
    try:
        backend = create_backend(entry)
        backend.patient = False
        targets = backend.targets(entry.name)
    except HarnessError as error:
        return [Probe(entry.name, entry.name, error)]
    return [Probe(entry.name, target.column, _identify(target)) for target in targets]


def _identify(target: Target) -> Identity | HarnessError:
    try:
        with contextlib.closing(DeviceSession(target, Rules())) as session:
            return session.open()
    except HarnessError as error:
        return error
