"""What a transport provides: a way to find devices, and a way to run programs on one."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType
from typing import Protocol

from harness.devices.health import Battery, Limits
from harness.devices.options import Options
from harness.devices.stream import Stream
from harness.errors import DeviceError

LINK_SECONDS = 15.0  # for one call to a device, unless its entry has a `link_timeout`


class Replaced(DeviceError):
    """What answers now is another device, or another build, than the one that was found."""


class Transport(ABC):
    abis: Sequence[str]  # best first
    details: dict[str, str]
    simulated = False
    environment: Mapping[str, str] = MappingProxyType({})  # what a program there starts with
    log_name = "system log"
    #: How often a driver here has died or hung. Each user of the place checks its own driver after that.
    crash_count = 0

    @abstractmethod
    def install(self, file: Path) -> str:
        """Makes a file of this host available there, and returns its path there."""

    @abstractmethod
    def install_folder(self, files: Sequence[Path]) -> str:
        """Makes files of different names available there in one folder, and returns its path there."""

    @abstractmethod
    def start(self, command: Sequence[str], environment: Mapping[str, str]) -> Stream:
        """Starts a program, with a stream to its stdin and stdout. Closing the stream ends it."""

    def shell(self, script: str) -> str:
        """Runs a POSIX sh script there, with no stdin. Returns its stdout, whatever its exit status."""
        raise DeviceError("its transport has no shell")

    def reconnect(self) -> None:  # noqa: B027
        """One attempt to mend the link. Raises `LinkError`, or `Replaced` if trying again is of no use."""

    def attend(self) -> None:  # noqa: B027
        """Starts whatever a run needs beside the program, or restarts it after a broken link."""

    def ping(self) -> None:  # noqa: B027
        """Raises `LinkError` if the link is stuck."""

    def reboot(self) -> None:
        raise DeviceError("its transport has no way to do that")

    def battery(self) -> Battery:
        return Battery()

    def system_log(self, marker: str) -> str:
        """What the system logged between the runner's `begin MARKER` and `end MARKER`."""
        return ""

    def close(self) -> None:  # noqa: B027
        """Ends every call under way, and undoes `attend`. The object is of no use afterwards."""


class DeviceInfo(Protocol):
    """A device that was found. It must be picklable."""

    @property
    def name(self) -> str:
        """For results and messages."""

    @property
    def identity(self) -> str:
        """What its lease is keyed on: the same however it is reached."""

    @property
    def model(self) -> str: ...
    @property
    def build(self) -> str: ...
    @property
    def serial_number(self) -> str: ...


@dataclass(frozen=True)
class Discovery:
    devices: Sequence[DeviceInfo]  # never empty
    left_out: Sequence[str] = ()  # a sentence on each that was meant and cannot be used
    has_other_models: bool = False  # whether one of those is of another model than the first device


@dataclass(frozen=True)
class Checkup:
    """For `harness doctor`: the tool in use, a section on what it sees, and what to do next."""

    tool: str
    title: str  # empty if there is no section
    lines: Sequence[str]
    steps: Sequence[str]


class Finder(ABC):
    """The devices that an entry means. It must be picklable."""

    noun = "device"  # what messages call one
    short_for = ""  # the key that a lone value stands for, in place of a section
    max_celsius = Limits.celsius  # the default of `max_temperature`
    has_runtimes = False  # whether a device's own system may bring TFLite and the like

    @abstractmethod
    def __init__(self, sections: Sequence[Options], link_seconds: float) -> None:
        """`sections` are what the entry has under the transport's key. Raises `ConfigError`."""

    @abstractmethod
    def discover(self) -> Discovery:
        """Raises `DeviceError` if there is none."""

    @abstractmethod
    def connect(self, device: DeviceInfo) -> Transport:
        """To one that it found. The caller holds its lease."""

    @classmethod
    def is_on_device(cls, path: str) -> bool:
        """Whether a library's path, as an entry has it, is the device's and not this host's."""
        return path.startswith("/") and not path.lower().endswith(".aar") and not os.path.lexists(path)

    def section_for(self, device: DeviceInfo) -> dict[str, object]:
        """What an entry has under the transport's key to mean this device, or those of its model."""
        return {}

    @staticmethod
    def checkup() -> Checkup | None:
        return None
