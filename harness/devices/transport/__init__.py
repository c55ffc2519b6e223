"""The ways to reach a device. An entry chooses one by its key; with none, the device is this host."""

import pkgutil

from harness.devices.options import Options
from harness.devices.transport.base import Finder

#: Each key of `devices.yaml`, with the `Finder` that reads it.
FINDERS = {
    "adb": "harness.devices.transport.adb:AdbFinder",
    "ssh": "harness.devices.transport.ssh:SshFinder",
}


def transport_key(options: Options) -> str:
    """Empty for this host."""
    first, *others = [key for key in FINDERS if key in options] or [""]
    if others:
        raise options.error(
            others[0], f'"{others[0]}" cannot go with "{first}": an entry is reached in one way'
        )
    return first


def finder_of(key: str) -> type[Finder]:
    finder: type[Finder] = pkgutil.resolve_name(FINDERS[key])
    return finder
