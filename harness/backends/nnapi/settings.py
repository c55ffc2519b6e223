"""An `nnapi` entry of `devices.yaml`."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from harness.backends.runner.build import ABIS
from harness.devices.config import Deadlines, DeviceEntry
from harness.devices.options import Options
from harness.devices.selector import PhoneSelector
from harness.errors import suggest

SYSTEM_LIBRARY = "libneuralnetworks.so"


@dataclass(frozen=True)
class Settings:
    folder: Path
    phones: PhoneSelector | None
    accelerator: str
    abi: str
    launcher: tuple[str, ...]
    library: Path | str  # a file of this host, or a bare name for the device's linker to find
    environment: dict[str, str]
    deadlines: Deadlines
    recovery_seconds: float

    @classmethod
    def read(cls, entry: DeviceEntry) -> Self:
        entry.allow("adb", "accelerator", "abi", "launcher", "library", "env", "recovery_timeout")
        options = entry.options
        abi = options.text("abi")
        if abi and abi not in ABIS:
            advice = suggest(abi, ABIS) or f"; there are {', '.join(ABIS)}"
            raise options.error("abi", f'unknown ABI "{abi}"{advice}')
        if "adb" in options and "launcher" in options:
            raise options.error(
                "launcher", '"launcher" runs the runner on this host, so it cannot go with "adb"'
            )
        return cls(
            folder=options.resolve("."),
            phones=PhoneSelector.read(options.section("adb")) if "adb" in options else None,
            accelerator=options.text("accelerator", "auto"),
            abi=abi,
            launcher=options.texts("launcher"),
            library=_library(options),
            environment=_environment(options.section("env")) if "env" in options else {},
            deadlines=entry.deadlines,
            recovery_seconds=options.number("recovery_timeout", 30.0, 3600),
        )


def _library(options: Options) -> Path | str:
    if "library" not in options:
        return SYSTEM_LIBRARY
    name, path = options.text("library"), options.path("library")
    return path if "/" in name or path.is_file() else name


def _environment(options: Options) -> dict[str, str]:
    for name in options:
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise options.error(name, f'"{name}" cannot name an environment variable')
    return {name: options.text(name) for name in options}
