"""Say what is installed, what each device has and still needs, and what to do next."""

import argparse
import platform
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from harness import __version__
from harness.cli import common, devices
from harness.errors import ConfigError, DeviceError, HarnessError

if TYPE_CHECKING:
    from harness.devices.config import Config
    from harness.doctor.visits import Visit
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
    parser.add_argument(
        "--ssh", action="append", default=[], metavar="HOST", help="also a board that has no entry yet"
    )


def execute(options: argparse.Namespace) -> int:
    from harness.devices.config import load_config
    from harness.devices.transport import FINDERS, finder_of
    from harness.doctor.visits import entry_of, visit_all
    from harness.engine.probe import probe

    checkups = [checkup for key in FINDERS if (checkup := finder_of(key).checkup())]
    steps = _show_installation([checkup.tool for checkup in checkups])
    for checkup in checkups:
        if checkup.title:
            _section(checkup.title, checkup.lines)
        steps += checkup.steps
    try:
        config = load_config(options.config)
    except ConfigError as error:
        _section("Devices", [str(error)])
        _section("Next", [*steps, "Correct the configuration."])
        return error.exit_code
    boards = [entry_of({"ssh": {"host": host}}, "--ssh") for host in options.ssh]
    attached = [entry_of({key: {}}, key) for key in FINDERS]  # whatever each transport finds by itself
    visits, errors = visit_all(boards, [*attached, *config.entries.values()])
    if errors:
        _section("Not reached", list(map(str, errors)))
    config_flags = ["--config", str(options.config)] if options.config else []
    new_steps = _show_advice(visits, config, config_flags)
    probes = probe(list(config.entries.values()))
    _section(f"Devices in {config.path}", [])
    devices.show(probes, "  ")
    steps += _library_steps(config, probes) + new_steps + _device_steps(probes, config_flags)
    _section("Next", steps)
    wrong = [each.found for each in probes if isinstance(each.found, ConfigError)]
    return max((error.exit_code for error in (*errors, *wrong)), default=0)


def _show_advice(visits: Sequence["Visit"], config: "Config", config_flags: list[str]) -> list[str]:
    """Returns a step for each device whose best entry is still to be pasted, or lacks a file."""
    from harness import bundled
    from harness.doctor.advice import advise, as_yaml

    # The bundled file is not the user's to edit.
    file = config.path if config_flags or config.path != bundled.DEVICES else Path("devices.yaml")
    steps, new = [], []
    for advice in advise(visits, file.parent):
        _section(advice.title, advice.lines)
        new += [each for each in advice.suggestions if each.name not in config.entries]
        for best in advice.suggestions[:1]:
            tasks = [f"paste {best.name} into {file}"] if best in new else []
            if best.missing:
                tasks.append(f"save the files that it needs under {file.parent.resolve()}")
            if tasks:
                command = shlex.join(["harness", "run", "--device", best.name, *config_flags])
                steps.append(f"For {advice.title}, {' and '.join(tasks)}. Then: {command}")
    if new:
        print("# Entries to paste. If the file has `devices:` already, put them under that.")
        _section("devices", as_yaml(new))
        print("# End of the entries.")
    return steps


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
