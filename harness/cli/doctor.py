"""Say what is installed, what adb sees, and what to do next."""

import argparse
import platform
import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING

from harness import __version__
from harness.cli import common, devices
from harness.errors import ConfigError, DeviceError, HarnessError

if TYPE_CHECKING:
    from harness.devices.config import Config
    from harness.engine.probe import Probe

_PACKAGES = (
    "numpy",
    "adbutils",
    "ai-edge-litert",
    "tflite-runtime",
    "onnxruntime",
    "onnxruntime-qnn",
    "tosa-tools",
)


def declare(parser: argparse.ArgumentParser) -> None:
    common.declare_config(parser)


def execute(options: argparse.Namespace) -> int:
    from harness.devices.config import load_config
    from harness.devices.transport import FINDERS, finder_of
    from harness.engine.probe import probe

    checkups = [checkup for key in FINDERS if (checkup := finder_of(key).checkup())]
    steps = _show_installation([checkup.tool for checkup in checkups])
    for checkup in checkups:
        _section(checkup.title, checkup.lines)
        steps += checkup.steps
    try:
        config = load_config(options.config)
    except ConfigError as error:
        _section("Devices", [str(error)])
        _section("Next", [*steps, "Correct the configuration."])
        return error.exit_code
    probes = probe(list(config.entries.values()))
    _section(f"Devices in {config.path}", [])
    devices.show(probes, "  ")
    steps += _library_steps(config, probes)
    _section(
        "Next", steps + _device_steps(probes, ["--config", str(options.config)] if options.config else [])
    )
    return ConfigError.exit_code if any(isinstance(each.found, ConfigError) for each in probes) else 0


def _show_installation(tools: Sequence[str]) -> list[str]:
    from importlib import metadata

    from harness.backends.runner.build import ABIS, binary_path

    lines = [f"npu-harness {__version__}, Python {platform.python_version()}"]
    for package in _PACKAGES:
        if found := next(iter(metadata.distributions(name=package)), None):
            lines.append(f"{package} {found.version}")
    built = [abi for abi in ABIS if binary_path(abi).is_file()]
    _section("Installed", [*lines, *tools, f"runners: {', '.join(built) or 'none'}"])
    return (
        [] if len(built) == len(ABIS) else ["Some runners are missing: install npu-harness again with pip."]
    )


def _library_steps(config: "Config", probes: Sequence["Probe"]) -> list[str]:
    """Said even with no phone attached, when the probe never gets as far as the library."""
    from harness.backends.tflite.library import advice_on_library

    missing = dict.fromkeys(each.entry for each in probes if isinstance(each.found, DeviceError))
    entries = (entry for entry in config.select(missing) if entry.backend == "tflite")
    return [advice for entry in entries if (advice := advice_on_library(entry.options))]


def _device_steps(probes: Sequence["Probe"], config_flags: list[str]) -> list[str]:
    wrong = [f'Correct the entry "{each.entry}".' for each in probes if isinstance(each.found, ConfigError)]
    ready = {each.entry: each.found for each in probes if not isinstance(each.found, HarnessError)}
    accelerated = [name for name, identity in ready.items() if identity.type != "cpu"]
    accelerated.sort(key=lambda name: ready[name].emulator)  # a real one first
    flags = ["--device", accelerated[0]] if accelerated else []
    return [*wrong, f"Run the bundled suite: {shlex.join(['harness', 'run', *flags, *config_flags])}"]


def _section(title: str, lines: Sequence[str]) -> None:
    from harness.report.summary import printable

    print(printable("\n  ".join([f"{title}:", *lines])))
