"""Errors that a user can act on. They are shown as one message, without a traceback."""

import difflib
import signal
from collections.abc import Iterable


class HarnessError(Exception):
    """The base of every error whose message is meant for the user."""

    exit_code = 2


class InputError(HarnessError):
    """A spec, case file or run folder is wrong."""


class ConfigError(HarnessError):
    """The command line or `devices.yaml` is wrong."""


class DeviceError(HarnessError):
    """A device is missing or cannot be used. This says nothing about its driver."""

    exit_code = 3


def suggest(word: str, known: Iterable[str]) -> str:
    """Returns `; did you mean "x"?` for the nearest known word, or nothing."""
    by_lower = {name.lower(): name for name in known}
    close = difflib.get_close_matches(word.lower(), by_lower, n=1)
    return f'; did you mean "{by_lower[close[0]]}"?' if close else ""


def newer_format(found: int, known: int) -> str:
    return f"it has format version {found}, and this release reads up to {known}; upgrade npu-harness"


def last_words(output: str) -> str:
    """Returns `: ` and the last line that a process printed, or nothing."""
    return "".join(f": {line}" for line in output.strip().splitlines()[-1:])


def describe_death(code: int) -> str:
    """Words for a process's return code, which is negative for a signal."""
    if code >= 0:
        return f"exited with status {code}"
    try:
        return f"was killed by {signal.Signals(-code).name}"
    except ValueError:
        return f"was killed by signal {-code}"
