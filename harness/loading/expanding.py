"""Runs a spec in a worker, under a deadline."""

import os
import random
import signal
from pathlib import Path
from typing import NoReturn

from harness.errors import InputError
from harness.ir import Case


def overdue(seconds: float) -> str:
    return f"it did not finish within {seconds:g} s; look for an endless loop, or raise --spec-timeout"


def expand(path: Path, seconds: float) -> list[Case]:
    """Raises `InputError`."""
    from harness.dsl import SpecAborted, load_spec

    def on_alarm(*_: object) -> NoReturn:
        raise SpecAborted(overdue(seconds))

    def on_exit(status: int) -> NoReturn:
        raise SpecAborted(f"it called os._exit({status})")

    cwd = Path.cwd()
    random.seed(0)  # so that a spec does not depend on which one was loaded before it
    signal.signal(signal.SIGALRM, on_alarm)
    real_exit, os._exit = os._exit, on_exit
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        return load_spec(path)
    except SpecAborted as error:  # the alarm rang just outside the spec
        raise InputError(f"{path}: {error}") from None
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        os._exit = real_exit
        os.chdir(cwd)
