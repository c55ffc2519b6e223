"""What an NNAPI runtime says of itself, and which of its drivers an entry means."""

from dataclasses import dataclass
from typing import Self

from harness.backends.runner.client import Answer
from harness.backends.runner.wire import PayloadReader
from harness.errors import DeviceError, suggest

_TYPES = {1: "other", 2: "cpu", 3: "gpu", 4: "accelerator"}


@dataclass(frozen=True)
class Driver:
    name: str
    version: str
    type: str
    level: int

    def __str__(self) -> str:
        return f"{self.name} ({self.type})"


@dataclass(frozen=True)
class Runtime:
    level: int
    drivers: tuple[Driver, ...]

    @classmethod
    def from_answer(cls, answer: Answer, library: str) -> Self:
        if answer.casualty:
            raise DeviceError(f"NNAPI could not list its drivers: {answer.casualty}")
        reply = PayloadReader(answer.payload)
        load_error, missing = reply.text(), reply.text()
        if load_error:
            raise DeviceError(f"cannot load {library}: {load_error}")
        if missing:
            raise DeviceError(
                f"{library} lacks {missing}. Before API 29 (Android 10) no driver can be chosen, "
                "so the CPU could earn any pass; use a newer device"
            )
        level = reply.word()
        drivers = (
            Driver(reply.text(), reply.text(), _TYPES.get(reply.word(), "unknown"), reply.word())
            for _ in range(reply.word())
        )
        return cls(level, tuple(drivers))

    def choose(self, accelerator: str) -> list[Driver]:
        """`auto` is the only accelerator, `all` is every driver but the CPUs, and anything else is a name."""
        if accelerator == "all":
            chosen = [driver for driver in self.drivers if driver.type != "cpu"]
        elif accelerator == "auto":
            chosen = [driver for driver in self.drivers if driver.type == "accelerator"]
        else:
            chosen = [driver for driver in self.drivers if driver.name == accelerator][:1]
        listing = f"NNAPI lists {', '.join(map(str, self.drivers)) or 'no driver'}"
        if len(chosen) > 1 and accelerator == "auto":
            raise DeviceError(
                f'there are several accelerators. {listing}: set "accelerator" to one, or to all'
            )
        if not chosen and accelerator in ("auto", "all"):
            raise DeviceError(
                f'there is no accelerator. {listing}: set "accelerator" to a name to test it anyway'
            )
        if not chosen:
            hint = suggest(accelerator, (driver.name for driver in self.drivers))
            raise DeviceError(f'there is no driver "{accelerator}". {listing}{hint}')
        return chosen
