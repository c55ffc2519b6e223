"""Imports every module of a package."""

import importlib
import pkgutil


def import_submodules(package: str) -> None:
    """For a package whose modules register what they define, so that a new one needs no list."""
    for module in pkgutil.iter_modules(importlib.import_module(package).__path__, f"{package}."):
        importlib.import_module(module.name)
