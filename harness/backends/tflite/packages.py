"""Chooses the Python package that has TFLite's interpreter."""

import importlib.util
import os

from harness.devices.options import Options
from harness.errors import ConfigError, DeviceError

_VARIABLE = "HARNESS_TFLITE_PACKAGE"
# In order of preference, each with what installs it in working order.
_REMEDIES = {
    "ai-edge-litert": "pip install --force-reinstall ai-edge-litert",
    "tflite-runtime": 'pip install tflite-runtime "numpy<2"',
}


def package_from_environment() -> str:
    """Empty if it names none that is known."""
    return name if (name := os.environ.get(_VARIABLE, "")) in _REMEDIES else ""


def wanted_package(options: Options) -> str:
    """The entry's `package`, or else the environment's; empty for whichever is installed."""
    name = options.text("package", os.environ.get(_VARIABLE, ""))
    if name and name not in _REMEDIES:
        problem = f'is "{name}", but must be {" or ".join(_REMEDIES)}'
        if "package" in options:
            raise options.error("package", f'"package" in {options.subject} {problem}')
        raise ConfigError(f"{_VARIABLE} {problem}")
    return name


def find_package(wanted: str = "") -> str:
    """Raises `DeviceError` if it is not installed."""
    for package in [wanted] if wanted else _REMEDIES:
        if importlib.util.find_spec(module_of(package)):
            return package
    if wanted:
        raise DeviceError(f"{wanted} is not installed; run: {_REMEDIES[wanted]}")
    raise DeviceError("TFLite is not installed; run: pip install ai-edge-litert")


def module_of(package: str) -> str:
    return package.replace("-", "_")


def unusable(package: str, cause: object) -> DeviceError:
    return DeviceError(f"{package} is installed, but cannot be used ({cause}); run: {_REMEDIES[package]}")
