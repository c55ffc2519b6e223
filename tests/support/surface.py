"""The names, parameters and flags that a release offers. `python -m tests.support.surface` prints them."""

import argparse
import dataclasses
import enum
import importlib
import inspect
import json
import pkgutil

import harness
from harness.cli import _COMMANDS, _parse

# These have no `__all__`, and all that they define is promised.
_WHOLE_MODULES = ("harness.errors", "harness.formats.cases")
_SINGLE_NAMES = ("harness.devices.config:DeviceEntry", "harness.devices.options:Options", "harness.cli:main")
_REQUIRED = {
    "export": "--out d",
    "download": "aosp",
    "fuzz": "--device a",
    "locate": "m.tflite --device a",
    "reduce": "p --device a --out d",
    "report": "d",
    "baseline": "d --out f",
    "diff": "d e",
    "merge": "d --out f",
}


def parameters(function):
    """Each name, marked `=` if it has a default, `*` or `**` if it gathers, and `.` if it is keyword-only."""
    marks = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}
    marks[inspect.Parameter.KEYWORD_ONLY] = "."
    return [
        marks.get(each.kind, "") + each.name + ("" if each.default is each.empty else "=")
        for each in inspect.signature(function).parameters.values()
    ]


def members(cls):
    """The public attributes of a class, with those of its bases that are ours."""
    ours = [base for base in cls.__mro__ if base.__module__.startswith("harness")]
    names = {name for base in ours for name in (*vars(base), *inspect.get_annotations(base))}
    if dataclasses.is_dataclass(cls):
        names |= {field.name for field in dataclasses.fields(cls)}
    return sorted(name for name in names if not name.startswith("_"))


def flags(command):
    """Each flag with its choices, and each positional argument."""
    parser = _parse([command, *_REQUIRED.get(command, "").split()]).parser
    return {
        flag: {"choices": list(action.choices or ()), "required": action.required, "nargs": action.nargs}
        for action in parser._actions
        if not isinstance(action, argparse._HelpAction)
        for flag in action.option_strings or [action.dest]
    }


def _promised():
    modules = pkgutil.walk_packages(harness.__path__, "harness.")
    for name in ("harness.api", *(module.name for module in modules if module.ispkg)):
        yield from (f"{name}:{each}" for each in getattr(importlib.import_module(name), "__all__", ()))
    for name in _WHOLE_MODULES:
        for each, value in vars(importlib.import_module(name)).items():
            if not each.startswith("_") and (each.isupper() or getattr(value, "__module__", "") == name):
                yield f"{name}:{each}"
    yield from _SINGLE_NAMES


def _entries(name):
    value = pkgutil.resolve_name(name)
    is_ours = getattr(value, "__module__", "").startswith("harness")
    is_called = inspect.isfunction(value) or inspect.ismethod(value)
    if inspect.isclass(value) and is_ours:
        is_called = not issubclass(value, enum.Enum | BaseException)
        if "." not in name.partition(":")[2]:
            for member in members(value):
                if hasattr(value, member):
                    yield from _entries(f"{name}.{member}")
                else:
                    yield f"{name}.{member}", None
    yield name, parameters(value) if is_called and is_ours else None


if __name__ == "__main__":
    names = dict(sorted(entry for name in _promised() for entry in _entries(name)))
    commands = {f"{command} {flag}": facts for command in _COMMANDS for flag, facts in flags(command).items()}
    lines = [
        ",\n".join(f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in part.items())
        for part in (names, commands)
    ]
    print(f'{{"names": {{\n{lines[0]}\n}}, "flags": {{\n{lines[1]}\n}}}}')
