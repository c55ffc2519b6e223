"""The keys of `devices.yaml` that say where and how the runner runs, whatever its engine."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from harness.backends.runner.build import ABIS
from harness.devices import health
from harness.devices.config import Deadlines, DeviceEntry
from harness.devices.options import Options
from harness.devices.transport import FINDERS, finder_of, transport_key
from harness.devices.transport.base import LINK_SECONDS, Finder
from harness.errors import suggest

Library = Path | str  # a file of this host, or a name or a path for the device's linker

_KEYS = ("abi", "launcher", "env", "libraries", "recovery_timeout")
_PHONE_KEYS = ("lease_timeout", "link_timeout", "reboot", "reboot_timeout", *health.KEYS)


@dataclass(frozen=True)
class Settings:
    folder: Path
    finder: Finder | None  # none for this host
    abi: str
    launcher: tuple[str, ...]
    environment: dict[str, str]
    deadlines: Deadlines
    recovery_seconds: float
    lease_seconds: float
    reboot_seconds: float  # 0 if the phone may not be rebooted
    limits: health.Limits
    libraries: tuple[Path, ...] = ()

    @classmethod
    def read(cls, entry: DeviceEntry, *engine_keys: str) -> Self:
        """Refuses any key that is neither the runner's nor one of `engine_keys`."""
        entry.allow(*FINDERS, *engine_keys, *_KEYS, *_PHONE_KEYS)
        options = entry.options
        abi = options.text("abi")
        if abi and abi not in ABIS:
            advice = suggest(abi, ABIS) or f"; there are {', '.join(ABIS)}"
            raise options.error("abi", f'unknown ABI "{abi}"{advice}')
        if (key := transport_key(options)) and "launcher" in options:
            raise options.error(
                "launcher", f'"launcher" runs the runner on this host, so it cannot go with "{key}"'
            )
        reboot_seconds = options.number("reboot_timeout", 300.0, 3600)
        return cls(
            folder=options.resolve("."),
            finder=_finder(options),
            abi=abi,
            launcher=options.texts("launcher"),
            environment=_environment(options.section("env")) if "env" in options else {},
            deadlines=entry.deadlines,
            recovery_seconds=options.number("recovery_timeout", 30.0, 3600),
            lease_seconds=options.number("lease_timeout", 600.0, 7 * 86_400),
            reboot_seconds=reboot_seconds if options.flag("reboot") else 0,
            limits=health.Limits.read(options, (finder_of(key) if key else Finder).max_celsius),
            libraries=tuple(map(options.resolve, options.texts("libraries"))),
        )


def read_library(options: Options, key: str, default: Library = "") -> Library:
    if key not in options:
        return default
    name, path = options.text(key), options.path(key)
    return path if ("/" in name or path.is_file()) and not is_on_device(options, name) else name


def is_on_device(options: Options, path: str) -> bool:
    key = transport_key(options)
    return bool(key) and finder_of(key).is_on_device(path)


def _finder(options: Options) -> Finder | None:
    if not (way := transport_key(options)):
        for key in filter(options.__contains__, _PHONE_KEYS):
            ways = " or ".join(f'"{each}"' for each in FINDERS)
            raise options.error(key, f'"{key}" is for phones and boards, so it needs {ways}')
        return None
    finder = finder_of(way)
    if not (sections := options.sections(way, f'"{way}" of {options.subject}', finder.short_for)):
        advice = f"name a {finder.noun}" if finder.short_for else f"write `{way}: {{}}` for any {finder.noun}"
        raise options.error(way, f'"{way}" is an empty list; {advice}')
    return finder(sections, options.number("link_timeout", LINK_SECONDS, 3600))


def _environment(options: Options) -> dict[str, str]:
    for name in options:
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise options.error(name, f'"{name}" cannot name an environment variable')
    return {name: options.text(name) for name in options}
