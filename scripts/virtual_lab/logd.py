"""Writes to the phone's log from Python, in the layout of native/log.h."""

import os
import time
from pathlib import Path

STATE = Path("/dev/lab")


def log(priority: str, tag: str, text: str, buffer: str = "main") -> None:
    now, pid = time.time(), os.getpid()
    stamp = f"{time.strftime('%m-%d %H:%M:%S', time.gmtime(now))}.{int(now % 1 * 1000):03}"
    lines = (f"{buffer} {stamp} {pid:5} {pid:5} {priority} {tag:8}: {line}\n" for line in text.splitlines())
    with (STATE / "log").open("ab", buffering=0) as file:
        file.write("".join(lines).encode())
