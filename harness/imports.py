"""Imports every module of a package."""

import importlib
import pkgutil

from harness.errors import DeviceError


def import_submodules(package: str) -> None:
    """For a package whose modules register what they define, so that a new one needs no list."""
    for module in pkgutil.iter_modules(importlib.import_module(package).__path__, f"{package}."):
        importlib.import_module(module.name)


def require_extra(extra: str, *modules: str) -> None:
    """Raises `DeviceError` unless these modules are installed. It imports none of them."""
    from importlib.util import find_spec

    if missing := [module for module in modules if not find_spec(module)]:
        command = f'pip install ".[{extra}]"'
        raise DeviceError(
            f"it needs {' and '.join(missing)}, of the extra `{extra}`; in a clone, run: {command}"
        )
