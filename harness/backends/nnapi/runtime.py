"""What an NNAPI runtime says of itself, and which of its drivers an entry means."""

from dataclasses import dataclass
from typing import Self

from harness.backends.runner.engine import Driver
from harness.backends.runner.wire import PayloadReader
from harness.errors import DeviceError, suggest

SYSTEM_LIBRARY = "libneuralnetworks.so"

_TYPES = {1: "other", 2: "cpu", 3: "gpu", 4: "accelerator"}


class NoAccelerator(DeviceError):
    """NNAPI works, but has no driver of the kind that is meant."""


@dataclass(frozen=True)
class NnapiRuntime:
    level: int
    drivers: tuple[Driver, ...]

    @classmethod
    def read(cls, reply: PayloadReader, library: str) -> Self:
        load_error, missing = reply.text(), reply.text()
        if load_error:
            raise DeviceError(f"cannot load {library}: {load_error}")
        if missing:
            raise DeviceError(
                f"{library} lacks {missing}. Before API 29 (Android 10) no driver can be chosen, "
                "so the CPU could earn any pass; use a newer device"
            )
        level = reply.word()
        return cls(level, tuple(_driver(reply, level) for _ in range(reply.word())))

    @property
    def awaits_restart(self) -> bool:
        return self.level >= 30  # ANeuralNetworksDevice_wait

    def choose(self, accelerator: str) -> list[Driver]:
        """`auto` is the only accelerator, `all` is every driver but the CPUs, and anything else is a name."""
        if accelerator == "all":
            chosen = [driver for driver in self.drivers if driver.type != "cpu"]
        elif accelerator == "auto":
            chosen = [driver for driver in self.drivers if driver.type == "accelerator"]
        else:
            chosen = [driver for driver in self.drivers if driver.name == accelerator][:1]
        listed = ", ".join(f"{driver.name} ({driver.type})" for driver in self.drivers)
        listing = f"NNAPI lists {listed or 'no driver'}"
        if len(chosen) > 1 and accelerator == "auto":
            raise DeviceError(
                f'there are several accelerators. {listing}: set "accelerator" to one, or to all'
            )
        if not chosen and accelerator in ("auto", "all"):
            raise NoAccelerator(
                f'there is no accelerator. {listing}: set "accelerator" to a name to test it anyway, '
                "or ask `harness doctor` for another way to its NPU"
            )
        if not chosen:
            hint = suggest(accelerator, (driver.name for driver in self.drivers))
            raise DeviceError(f'there is no driver "{accelerator}". {listing}{hint}')
        return chosen


def feature_level(driver: Driver) -> int:
    return int(driver.details["driver_feature_level"])


def _driver(reply: PayloadReader, runtime_level: int) -> Driver:
    name, version, kind, level = reply.text(), reply.text(), reply.word(), reply.word()
    details = {
        "driver_version": version,
        "driver_feature_level": str(level),
        "runtime_feature_level": str(runtime_level),
    }
    return Driver(name, _TYPES.get(kind, "unknown"), details)
