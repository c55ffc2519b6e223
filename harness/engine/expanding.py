"""Gets a spec's cases in a worker: from the cache, or by running it under a deadline and a watch."""

import os
import random
import signal
from pathlib import Path
from typing import NoReturn

from harness.engine.cache.entries import Expansion
from harness.engine.cache.store import Cache
from harness.engine.cache.watch import watching
from harness.engine.worker import take_output
from harness.errors import InputError
from harness.ir import Case


def overdue(seconds: float) -> str:
    return f"it did not finish within {seconds:g} s; look for an endless loop, or raise --spec-timeout"


def expand(path: Path, seconds: float, cache: Cache | None) -> tuple[Expansion, int]:
    """Also returns the bytes that this added to the cache. Raises `InputError`."""
    if cache and (known := cache.get(path)):
        return known, 0
    cwd = Path.cwd()
    random.seed(0)  # so that a spec does not depend on which one was loaded before it
    with watching() as ledger:
        cases = _run(path, seconds)
    os.chdir(cwd)
    # What has changed since was written by the spec itself, or edited while it ran.
    steady = [read for read in ledger.reads.values() if read.holds()]
    expansion = Expansion(cases, take_output(2), steady)
    is_pinned = not ledger.unpinned and len(steady) == len(ledger.reads)
    return expansion, cache.put(path, expansion) if cache and is_pinned else 0


def _run(path: Path, seconds: float) -> list[Case]:
    from harness.dsl import SpecAborted, load_spec

    def on_alarm(*_: object) -> NoReturn:
        raise SpecAborted(overdue(seconds))

    def on_exit(status: int) -> NoReturn:
        raise SpecAborted(f"it called os._exit({status})")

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
