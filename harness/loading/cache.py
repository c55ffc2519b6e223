"""The user's cache of downloads, where each folder is whole or absent."""

import contextlib
import fcntl
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from harness.errors import HarnessError

_STAGING = ".partial-"

Say = Callable[[str], None]


@contextlib.contextmanager
def cache_of(suite: str) -> Iterator[Path]:
    """Turns a failure to write there into a `HarnessError`."""
    configured = Path(os.environ.get("XDG_CACHE_HOME", ""))
    home = (configured if configured.is_absolute() else Path.home() / ".cache") / "npu-harness" / suite
    try:
        yield home
    except OSError as error:
        raise HarnessError(
            f"cannot write to {home}: {error.strerror}; XDG_CACHE_HOME moves the cache"
        ) from None


@contextlib.contextmanager
def staging(home: Path, say: Say) -> Iterator[Path]:
    """An empty folder beside the finished ones, for one download at a time."""
    home.mkdir(parents=True, exist_ok=True)
    with (home / ".lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say("Waiting for another download to end")
            fcntl.flock(lock, fcntl.LOCK_EX)
        for abandoned in home.glob(f"{_STAGING}*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        with tempfile.TemporaryDirectory(prefix=_STAGING, dir=home, ignore_cleanup_errors=True) as folder:
            yield Path(folder)
