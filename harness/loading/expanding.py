"""Runs a spec in a worker, under a deadline."""

import itertools
import math
import os
import random
import signal
from pathlib import Path
from typing import NoReturn

from harness.errors import InputError
from harness.ir import Case
from harness.process.worker_main import Heartbeat

_TICK_SECONDS = 0.1


def overdue(seconds: float, is_code: bool = True) -> str:
    advice = "look for an endless loop, or raise" if is_code else "raise"
    return f"it did not finish within {seconds:g} s; {advice} --spec-timeout"


def expand(path: Path, seconds: float) -> list[Case]:
    """Raises `InputError`."""
    from harness.dsl import SpecAborted, load_spec

    ticks, heartbeat = itertools.count(1), Heartbeat(seconds)

    def on_progress() -> None:
        nonlocal ticks
        ticks = itertools.count(1)
        heartbeat()

    def on_alarm(*_: object) -> None:
        """Alarms that fall due while the process is stopped arrive as one, so that time does not count."""
        if next(ticks) == math.ceil(seconds / _TICK_SECONDS):
            raise SpecAborted(overdue(seconds))

    def on_exit(status: int) -> NoReturn:
        raise SpecAborted(f"it called os._exit({status})")

    cwd = Path.cwd()
    random.seed(0)  # so that a spec does not depend on which one was loaded before it
    signal.signal(signal.SIGALRM, on_alarm)
    real_exit, os._exit = os._exit, on_exit
    signal.setitimer(signal.ITIMER_REAL, _TICK_SECONDS, _TICK_SECONDS)
    try:
        return load_spec(path, on_progress)
    except SpecAborted as error:  # the alarm rang just outside the spec
        raise InputError(f"{path}: {error}") from None
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        os._exit = real_exit
        os.chdir(cwd)
