"""Ends a command and removes its files once the harness has gone, however that ended.

It runs as a script, with the standard library alone. Each line of its input is the id of the command that
is running, or is empty for none.
"""

import contextlib
import os
import shutil
import signal
import sys
from pathlib import Path


def kill_session(leader: int) -> None:
    """Also reaches descendants with a group of their own, as `timeout` makes, where there is a `/proc`."""
    found: set[int] = set()
    while more := _offspring(leader, found):
        found |= more
        for pid in more:  # so that it starts no more while the rest are found
            _send(pid, signal.SIGSTOP)
    for pid in found:
        _send(pid, signal.SIGKILL)
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)


def _offspring(session: int, known: set[int]) -> set[int]:
    """The other processes that are in the session, or are children of these."""
    found = set()
    with contextlib.suppress(FileNotFoundError):
        for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):  # noqa: PTH208 (it is done for each case)
            with contextlib.suppress(OSError):
                if os.getsid(pid) == session or (known and _parent(pid) in known):
                    found.add(pid)
    return found - known


def _parent(pid: int) -> int:
    return int(Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[1])


def _send(pid: int, number: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.kill(pid, number)


def _watch(folder: str) -> None:
    running = ""
    for line in sys.stdin:
        running = line.strip()
    if running:
        kill_session(int(running))
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _watch(sys.argv[1])
