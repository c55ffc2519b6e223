"""The plug-in's flags, checked and read."""

import argparse
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pytest

from harness.backends.base import Backend
from harness.backends.registry import create_backend
from harness.cli import common
from harness.devices.config import DeviceEntry, load_config
from harness.engine.lifecycle import describe_run
from harness.engine.modes import parse_modes
from harness.engine.session import Rules
from harness.errors import ConfigError
from harness.ir.modes import Mode
from harness.judge import Profile
from harness.results.baselines import read_baseline
from harness.results.records import Run


@dataclass(frozen=True)
class PluginOptions:
    """`run` describes the session to `Score`, and is never written."""

    devices: list[tuple[DeviceEntry, Backend]]
    modes: list[Mode]
    rules: Rules
    spec_seconds: float
    run: Run
    summary: str

    @classmethod
    def read(cls, config: pytest.Config) -> Self:
        """Raises `HarnessError`."""
        given = config.option
        options = _as_harness_run_reads(given)
        known = load_config(options.config)
        devices = [(entry, create_backend(entry)) for entry in known.select(options.devices)]
        run = describe_run(["pytest"], options.tolerance, [])
        run.named_devices = [entry.name for entry, _ in devices]
        run.fail_on_flaky = given.harness_fail_on_flaky
        baseline = given.harness_baseline
        return cls(
            devices,
            parse_modes(given.harness_modes or Mode.SYNC),
            Rules(
                Profile(run.tolerance),
                None if baseline is None else read_baseline(Path(baseline)),
                options.retries,
            ),
            options.spec_timeout,
            run,
            f"config {known.path}, tolerance {run.tolerance}, baseline {baseline or 'none'}",
        )


def _as_harness_run_reads(given: argparse.Namespace) -> argparse.Namespace:
    """The flags that mean the same here, with the command's own checks and defaults."""
    parser = argparse.ArgumentParser(exit_on_error=False)
    common.declare_cases(parser)
    common.declare_devices(parser, "")
    common.declare_tolerance(parser)
    parser.add_argument("--retries", type=common.whole_number(0, sys.maxsize))
    words = [f"--device={','.join(given.harness_device)}"]
    for name in ("config", "tolerance", "retries", "spec_timeout"):
        if (value := getattr(given, f"harness_{name}")) is not None:
            words.append(f"--{name.replace('_', '-')}={value}")
    try:
        return parser.parse_args(words)
    except argparse.ArgumentError as error:
        raise ConfigError(f"{error.argument_name}: {error.message}") from None
