"""The pytest plug-in. `docs/commands.md` describes it.

Every pytest run beside an installed harness imports this file. So it only declares flags, with hooks
that any pytest has, and imports the rest once a device is named.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from pathlib import Path

_PREFIX = "--harness-"
_FLAGS = {
    "device": ("NAME", "collect specs and case files, and run them on it; repeat it, or use commas"),
    "config": ("FILE", "the devices (default: ./devices.yaml, or the bundled one)"),
    "baseline": ("FILE", "expect the failures that it lists, and fail on whatever differs from it"),
    "tolerance": ("PROFILE", "as for `harness run` (default: cts)"),
    "modes": ("MODES", "execution modes, with commas, or all (default: sync)"),
    "retries": ("N", "more tries for an unexpected failure (default: 1)"),
    "spec-timeout": ("SECONDS", "the deadline for loading one file"),
}
_SHORT_FORMS = {f"--{name}" for name in (*_FLAGS, "fail-on-flaky")}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup(
        "harness", "npu-harness (write --device for --harness-device if nothing else has it)"
    )
    for name, (metavar, text) in _FLAGS.items():
        action = "append" if name == "device" else "store"
        group.addoption(_PREFIX + name, action=action, metavar=metavar, help=text)
    group.addoption(
        _PREFIX + "fail-on-flaky", action="store_true", help="fail a case that fails, then passes"
    )


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(parser: pytest.Parser, args: list[str]) -> Iterator[None]:
    """Respells the short forms that nobody else has declared.

    Declaring them would clash with a conftest that does so too, which can happen as late as collection.
    """
    yield
    flags = [word.partition("=")[0] for word in args[: args.index("--") if "--" in args else None]]
    if "--device" not in flags and _PREFIX + "device" not in flags:
        return
    try:
        _, unknown = parser.parse_known_and_unknown_args(args)
    except pytest.UsageError:  # pytest is about to find it too
        return
    free = _SHORT_FORMS & {word.partition("=")[0] for word in unknown}
    if "--device" in free or _PREFIX + "device" in flags:
        for position, flag in enumerate(flags):
            if flag in free:
                args[position] = _PREFIX + args[position].removeprefix("--")


def pytest_configure(config: pytest.Config) -> None:
    if not config.getoption("harness_device"):
        return
    if int(pytest.__version__.partition(".")[0]) < 8:
        raise pytest.UsageError(f"npu-harness needs pytest 8 or later, and this is {pytest.__version__}")
    from harness._pytest import activate

    activate(config)


def pytest_pycollect_makemodule(module_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    """pytest imports any `.py` that is given directly, and a spec is no module."""
    if module_path.name.lower().endswith(".mod.py") and not module_path.name.startswith("test_"):
        return _NeedsDevice.from_parent(parent, path=module_path)
    return None


class _NeedsDevice(pytest.Module):
    def collect(self) -> list[pytest.Item]:
        raise self.CollectError("a spec needs a device to run on; add --harness-device=reference")
