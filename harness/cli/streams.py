"""Keeps a command going when nobody can read what it prints."""

import contextlib
import io
import os
import sys
from collections.abc import Iterator
from typing import Any, TextIO


class _Tolerant:
    """After its first failed write, what it is given goes nowhere."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
        except OSError:
            silence(self._stream.fileno())
        return len(text)

    def flush(self) -> None:
        try:
            self._stream.flush()
        except OSError:
            silence(self._stream.fileno())


def silence(descriptor: int) -> None:
    if (nowhere := os.open(os.devnull, os.O_RDWR)) != descriptor:
        os.dup2(nowhere, descriptor)
        os.close(nowhere)


@contextlib.contextmanager
def standard_streams(output_is_the_work: bool) -> Iterator[None]:
    """Where the work is files and an exit code, a closed pipe or a full log must cost neither."""
    for descriptor in range(3):
        try:
            os.fstat(descriptor)
        except OSError:  # as after `>&-`; the next file that is opened would take its place
            silence(descriptor)
    before = sys.stdout, sys.stderr
    out, err = (stream or io.StringIO() for stream in before)
    for stream in (out, err):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    sys.stdout, sys.stderr = out if output_is_the_work else _Tolerant(out), _Tolerant(err)
    try:
        yield
    finally:
        sys.stdout, sys.stderr = before
