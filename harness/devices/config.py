"""Reads `devices.yaml`. Each backend reads the keys of its own entries."""

from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from harness import bundled, limits
from harness.devices.options import Options
from harness.devices.overrides import read_override
from harness.errors import ConfigError, newer_format, suggest
from harness.files import UnreadableFile, read_text
from harness.ir.modes import Mode
from harness.judge.tolerance import Override

FORMAT_VERSION = 1
DEFAULT_DEVICES = ("reference", "tflite", "xnnpack")

_BUILT_IN = {
    "reference": {"backend": "reference"},
    "tflite": {"backend": "tflite"},
    "xnnpack": {"backend": "tflite", "delegate": "xnnpack"},
    "onnxruntime": {"backend": "onnxruntime"},
    "qnn-htp": {"backend": "onnxruntime", "provider": "qnn", "relaxed": "true"},
    "tosa": {"backend": "tosa"},
}
_LONGEST_DEADLINE = 86_400


@dataclass(frozen=True)
class Deadlines:
    """Seconds for each case. Building and the support query count as compiling."""

    compile: float = 60.0
    execute: float = 30.0


@dataclass(frozen=True)
class Skip:
    patterns: tuple[str, ...]
    reason: str
    modes: tuple[str, ...] = ()  # all of them, if empty

    @classmethod
    def read(cls, options: Options) -> "Skip":
        options.allow("pattern", "reason", "modes")
        for key, purpose in (
            ("pattern", 'such as "*lstm*"'),
            ("reason", "so that somebody can lift it one day"),
        ):
            if not options.texts(key):
                raise options.error(None, f'{options.subject} needs a "{key}", {purpose}')
        for mode in options.texts("modes"):
            if mode not in list(Mode):
                raise options.error("modes", f'unknown mode "{mode}"{suggest(mode, Mode)}')
        return cls(options.texts("pattern"), options.text("reason"), options.texts("modes"))

    def covers(self, spec: str, case: str, mode: str) -> bool:
        names = case, spec, spec.rpartition("/")[2]
        in_mode = not self.modes or mode in self.modes
        return in_mode and any(fnmatchcase(name, pattern) for name in names for pattern in self.patterns)


@dataclass(frozen=True)
class DeviceEntry:
    name: str
    options: Options

    def allow(self, *keys: str) -> None:
        """Refuses any key but these and the ones that every entry can have."""
        self.options.allow(
            "backend",
            *keys,
            "compile_timeout",
            "execute_timeout",
            "simulated",
            "relaxed",
            "skips",
            "tolerances",
        )
        _ = (
            self.skips,
            self.overrides,
            self.relaxed,
        )  # read now, so that a wrong one stops a run before it starts

    @property
    def backend(self) -> str:
        if "backend" not in self.options:
            misspelt = next((key for key in self.options if suggest(key, ["backend"])), None)
            if misspelt:
                self.options.allow("backend", *(key for key in self.options if key != misspelt))
            raise self.options.error(None, f'device "{self.name}" needs a "backend", such as nnapi or tflite')
        return self.options.text("backend")

    @property
    def deadlines(self) -> Deadlines:
        return Deadlines(
            self.options.number("compile_timeout", Deadlines.compile, _LONGEST_DEADLINE),
            self.options.number("execute_timeout", Deadlines.execute, _LONGEST_DEADLINE),
        )

    @property
    def skips(self) -> list[Skip]:
        return [Skip.read(item) for item in self.options.sections("skips", f'a skip of device "{self.name}"')]

    @property
    def overrides(self) -> list[Override]:
        return list(
            map(read_override, self.options.sections("tolerances", f'a tolerance of device "{self.name}"'))
        )

    @property
    def relaxed(self) -> bool:
        """Whether the device computes float32 in float16, and is to be judged that way."""
        return self.options.flag("relaxed")

    @property
    def simulated(self) -> bool:
        """Whether the user says that this is no real driver. Backends add what they find out."""
        return self.options.flag("simulated")


@dataclass(frozen=True)
class Config:
    path: Path
    entries: dict[str, DeviceEntry]

    def select(self, names: Iterable[str]) -> list[DeviceEntry]:
        chosen = list(dict.fromkeys(names))
        for name in chosen:
            if name not in self.entries:
                advice = suggest(name, self.entries) or f"; there are {', '.join(self.entries)}"
                raise ConfigError(f'{self.path}: no device is named "{name}"{advice}')
        return [self.entries[name] for name in chosen]


class _Bundled(Config):
    """The bundled file is sound and leaves the built-in devices alone, so a run on those does not read it."""

    def __init__(self) -> None:
        object.__setattr__(self, "path", bundled.DEVICES)

    @cached_property
    def entries(self) -> dict[str, DeviceEntry]:
        return _entries(self.path)

    def select(self, names: Iterable[str]) -> list[DeviceEntry]:
        names = list(names)
        return Config(self.path, _built_in() if _BUILT_IN.keys() >= set(names) else self.entries).select(
            names
        )


def load_config(path: Path | None = None) -> Config:
    """Reads `path`, or `./devices.yaml`, or the bundled file. The built-in devices are always there."""
    if path is None and not Path("devices.yaml").exists():
        return _Bundled()
    path = path or Path("devices.yaml")
    return Config(path, _entries(path))


def _built_in() -> dict[str, DeviceEntry]:
    return {
        name: DeviceEntry(name, Options.of(keys, Path("built-in"), f'device "{name}"'))
        for name, keys in _BUILT_IN.items()
    }


def _entries(path: Path) -> dict[str, DeviceEntry]:
    top = Options.parse(_read(path), path)
    if (version := top.integer("format_version", 1)) > FORMAT_VERSION:
        raise top.error("format_version", newer_format(version, FORMAT_VERSION))
    if "devices" not in top:
        raise top.error(None, 'the devices must be listed under a top-level "devices:" key')
    top.allow("format_version", "devices")
    entries, devices = _built_in(), top.section("devices", '"devices"')
    for name in devices:
        if not name.strip() or "," in name or not name.isprintable():
            raise devices.error(name, f"{name!r} cannot name a device: use printable text with no comma")
        entries[name] = DeviceEntry(name, devices.section(name, f'device "{name}"'))
    return entries


def _read(path: Path) -> str:
    try:
        return read_text(path, limits.CONFIG_BYTES)
    except UnreadableFile as error:
        raise ConfigError(str(error)) from None
