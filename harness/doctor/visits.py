"""Finds each kind of device that can be reached, and asks it what it has."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from harness.backends.nnapi.runtime import NoAccelerator
from harness.devices.config import DeviceEntry
from harness.devices.options import Options
from harness.devices.transport import finder_of, transport_key
from harness.devices.transport.base import LINK_SECONDS, DeviceInfo, Finder
from harness.devices.transport.local import LocalTransport
from harness.doctor import inventory, stacks
from harness.doctor.chips import Chip, chip_of
from harness.doctor.stacks import Stack
from harness.engine.probe import probe
from harness.errors import DeviceError, HarnessError
from harness.results.records import Identity


@dataclass(frozen=True)
class Visit:
    """One device, which stands for all of its model."""

    model: str
    name: str
    reach: Mapping[str, object] = field(default_factory=dict)  # the keys with which an entry names it
    chip: Chip = field(default_factory=Chip)
    stacks: Sequence[Stack] = ()
    remarks: Sequence[str] = ()
    lacks_nnapi: bool = False


def entry_of(keys: Mapping[str, object], source: str) -> DeviceEntry:
    """An entry that is in no file. Its errors name `source`."""
    return DeviceEntry(source, Options.of(keys, Path(source), "the device"))


def finder_for(entry: DeviceEntry) -> tuple[str, Finder] | None:
    """With its transport's key; nothing for an entry of this host. Raises `ConfigError`."""
    if not (key := transport_key(entry.options)):
        return None
    finder = finder_of(key)
    return key, finder(entry.options.sections(key, f'"{key}"', finder.short_for), LINK_SECONDS)


def visit_all(
    asked: Sequence[DeviceEntry], others: Sequence[DeviceEntry]
) -> tuple[list[Visit], list[HarnessError]]:
    """Also why some of `asked` cannot be reached. The doctor's other sections say that of `others`."""
    with ThreadPoolExecutor() as threads:
        searches = list(threads.map(_search, [*asked, *others]))
        kinds: dict[tuple[str, str], tuple[str, Finder, DeviceInfo]] = {}
        for search in searches:
            for key, finder, device in [] if isinstance(search, HarnessError) else search:
                kinds.setdefault((key, device.model), (key, finder, device))
        visits = list(threads.map(lambda kind: _visit(*kind), kinds.values()))
    errors = [search for search in searches[: len(asked)] if isinstance(search, HarnessError)]
    return [*_this_host(), *visits], errors


def _search(entry: DeviceEntry) -> list[tuple[str, Finder, DeviceInfo]] | HarnessError:
    try:
        way = finder_for(entry)
        return [(*way, device) for device in way[1].discover().devices] if way else []
    except HarnessError as error:
        return error


def _visit(key: str, finder: Finder, device: DeviceInfo) -> Visit:
    # Reading needs no lease, so a device that a run is using can be asked too.
    try:
        with contextlib.closing(finder.connect(device)) as transport:
            found = inventory.Inventory.read(transport.shell(inventory.script()))
    except DeviceError as error:
        return Visit(device.model, device.name, remarks=[f"it could not be asked: {error}"])
    chip, reach = chip_of(found), {key: finder.section_for(device)}
    ways = stacks.stacks_of(chip, found)
    if found.is_android:
        drivers, problems = _nnapi_drivers(reach)
        ways = [stacks.nnapi(drivers), *ways] if drivers else ways
        remarks = [f"NNAPI: {problem}" for problem in problems if not isinstance(problem, NoAccelerator)]
        return Visit(device.model, device.name, reach, chip, ways, remarks, not drivers and not remarks)
    if not any(way.keys for way in ways):
        abi = transport.abis[0]
        ways.append(stacks.cpu_only(abi, abi in LocalTransport(Path()).abis))
    return Visit(device.model, device.name, reach, chip, ways)


def _nnapi_drivers(reach: Mapping[str, object]) -> tuple[list[str], list[HarnessError]]:
    """Those that compute a small model, and what is wrong with the rest."""
    entry = entry_of({"backend": "nnapi", "accelerator": "all", **reach}, "doctor")
    found = [each.found for each in probe([entry])]
    drivers = dict.fromkeys(each.driver for each in found if isinstance(each, Identity))
    return list(drivers), [each for each in found if isinstance(each, HarnessError)]


def _this_host() -> Iterator[Visit]:
    """The harness may run on the board itself."""
    found = inventory.Inventory.read(LocalTransport(Path()).shell(inventory.script()))
    if ways := stacks.stacks_of(chip := chip_of(found), found):
        yield Visit("host", "this host", chip=chip, stacks=ways)
