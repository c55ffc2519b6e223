"""Reads `devices.yaml`. Each backend reads the keys of its own entries."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from harness import bundled, limits
from harness.devices.options import Options
from harness.errors import ConfigError, suggest

FORMAT_VERSION = 1
DEFAULT_DEVICES = ("reference", "tflite")

_BUILT_IN = "{reference: {backend: reference}, tflite: {backend: tflite}}"
_LONGEST_DEADLINE = 86_400


@dataclass(frozen=True)
class Deadlines:
    """Seconds for each case. Building and the support query count as compiling."""

    compile: float = 60.0
    execute: float = 30.0


@dataclass(frozen=True)
class DeviceEntry:
    name: str
    options: Options

    def allow(self, *keys: str) -> None:
        """Refuses any key but these and the ones that every entry can have."""
        self.options.allow("backend", *keys, "compile_timeout", "execute_timeout", "simulated")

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


def load_config(path: Path | None = None) -> Config:
    """Reads `path`, or `./devices.yaml`, or the bundled file. The built-in devices are always there."""
    if path is None:
        path = Path("devices.yaml") if Path("devices.yaml").exists() else bundled.DEVICES
    top = Options.parse(_read(path), path)
    if (version := top.integer("format_version", 1)) > FORMAT_VERSION:
        problem = f"it has format version {version}, and this release reads {FORMAT_VERSION}"
        raise top.error("format_version", f"{problem}; upgrade npu-harness")
    if "devices" not in top:
        raise top.error(None, 'the devices must be listed under a top-level "devices:" key')
    top.allow("format_version", "devices")
    entries = {}
    for devices in (Options.parse(_BUILT_IN, Path("built-in")), top.section("devices", '"devices"')):
        for name in devices:
            if not name.strip() or "," in name or not name.isprintable():
                raise devices.error(name, f"{name!r} cannot name a device: use printable text with no comma")
            entries[name] = DeviceEntry(name, devices.section(name, f'device "{name}"'))
    return Config(path, entries)


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(limits.CONFIG_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"{path}: cannot read it: {error.strerror}") from None
    if len(content) > limits.CONFIG_BYTES:
        raise ConfigError(f"{path}: it is over the limit of {limits.in_mib(limits.CONFIG_BYTES)}")
    return content
