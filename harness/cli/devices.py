"""Show the configured devices, and whether each can be used now."""

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING

from harness.cli import common
from harness.errors import ConfigError, HarnessError

if TYPE_CHECKING:
    from harness.engine.probe import Probe


def declare(parser: argparse.ArgumentParser) -> None:
    common.declare_devices(parser, "all of them")


def execute(options: argparse.Namespace) -> int:
    from harness.devices.config import load_config
    from harness.engine.probe import probe

    config = load_config(options.config)
    probes = probe(config.select(options.devices or config.entries))
    show(probes)
    # An unplugged phone is ordinary, unless it was asked for by name.
    codes = [each.exit_code for each in probes if options.devices or each.exit_code == ConfigError.exit_code]
    return max(codes, default=0)


def show(probes: Sequence["Probe"], indent: str = "") -> None:
    from harness.devices.pool import InUse
    from harness.report.summary import printable

    width = max(len(each.column) for each in probes)
    for each in probes:
        if not isinstance(each.found, HarnessError):
            state = "ready"
        elif isinstance(each.found, InUse):
            state = "in use"
        else:
            state = "wrong" if isinstance(each.found, ConfigError) else "missing"
        print(printable(f"{indent}{each.column:{width}}  {state:7}  {each.found}"))
