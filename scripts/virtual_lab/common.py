"""What the lab's programs share."""

import argparse
import fcntl
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

PACKAGE = Path(__file__).resolve().parent
LAB_FAILED = 125


class LabError(Exception):
    """The lab cannot start. The message is for the user."""


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(LAB_FAILED, f"{self.prog}: {message} (see --help)\n")


def say(message: object) -> None:
    print(f"lab: {message}", file=sys.stderr, flush=True)


def program(module: str, *python: str) -> list[str]:
    """The command that runs one of this package's modules."""
    return [*(python or [sys.executable]), "-B", "-P", str(PACKAGE / "launch.py"), module]


def exit_code(wait_status: int) -> int:
    """As a shell gives it: 128 + n after signal n."""
    code = os.waitstatus_to_exitcode(wait_status)
    return code if code >= 0 else 128 - code


@contextmanager
def locked(path: Path) -> Iterator[None]:
    with path.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield
