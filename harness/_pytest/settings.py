"""The plug-in's flags, checked and read."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pytest

from harness import limits
from harness.devices.config import DeviceEntry, load_config
from harness.engine.examiner import Examiner
from harness.engine.execution import Device
from harness.engine.modes import parse_modes
from harness.engine.resuming import describe_run
from harness.errors import ConfigError, suggest
from harness.ir.modes import Mode
from harness.judge import Profile
from harness.judge.baseline import Baseline
from harness.results.baselines import read_baseline
from harness.results.records import Run


@dataclass(frozen=True)
class Settings:
    """`run` describes the session to `Score`, and is never written."""

    devices: list[Device]
    modes: list[Mode]
    baseline: Baseline | None
    retries: int | None
    spec_seconds: float
    run: Run
    summary: str

    @classmethod
    def read(cls, config: pytest.Config) -> Self:
        """Raises `HarnessError`."""
        given = config.option
        names = [name.strip() for name in ",".join(given.harness_device).split(",") if name.strip()]
        if not names:
            raise ConfigError("--device: give a device's name")
        known = load_config(None if given.harness_config is None else Path(given.harness_config))
        devices = [Device.of(entry) for entry in known.select(names)]
        run = describe_run(["pytest"], _choice("--tolerance", given.harness_tolerance or "cts", Profile), [])
        run.named_devices = [device.entry.name for device in devices]
        run.fail_on_flaky = given.harness_fail_on_flaky
        baseline = given.harness_baseline
        return cls(
            devices,
            parse_modes(given.harness_modes or Mode.SYNC),
            None if baseline is None else read_baseline(Path(baseline)),
            _retries(given.harness_retries),
            _seconds(given.harness_spec_timeout),
            run,
            f"config {known.path}, tolerance {run.tolerance}, baseline {baseline or 'none'}",
        )

    def examiner(self, entry: DeviceEntry, column: str) -> Examiner:
        return Examiner(
            column, Profile(self.run.tolerance), entry.skips, self.baseline, self.retries, entry.overrides
        )


def _choice(flag: str, word: str, options: Iterable[str]) -> str:
    known = list(options)
    if word not in known:
        advice = suggest(word, known) or f"; there are {', '.join(known)}"
        raise ConfigError(f'{flag}: "{word}" is unknown{advice}')
    return word


def _retries(text: str | None) -> int | None:
    if text is not None and not text.isdecimal():
        raise ConfigError(f'--retries: "{text}" is not a whole number from 0')
    return None if text is None else int(text)


def _seconds(text: str | None) -> float:
    try:
        seconds = limits.SPEC_SECONDS if text is None else float(text)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds <= 86_400:
        raise ConfigError(f'--spec-timeout: "{text}" is not a number of seconds above 0 and up to a day')
    return seconds
