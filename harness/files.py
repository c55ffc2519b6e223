"""Reads the files that a user gives: their bytes under a size limit, and those bytes as text."""

import codecs
import os
import tempfile
from pathlib import Path
from typing import BinaryIO

import webencodings

from harness import limits
from harness.errors import DeviceError, InputError


class UnreadableFile(InputError):
    """Its message starts with the file's path."""


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        if path.stat().st_size <= limit:
            with path.open("rb") as file:
                content = file.read() if path.is_file() else file.read(limit + 1)  # a pipe has no size
            if len(content) <= limit:
                return content
    except OSError as error:
        raise UnreadableFile(f"{path}: cannot read it: {error.strerror}") from None
    raise UnreadableFile(f"{path}: it is over the limit of {limits.in_mib(limit)}")


def decode_text(path: Path, content: bytes, encoding: str = "utf-8", errors: str = "strict") -> str:
    """The text with plain newlines. A byte order mark overrides `encoding`."""
    try:
        text, _ = webencodings.decode(
            content, webencodings.Encoding(encoding, codecs.lookup(encoding)), errors
        )
    except UnicodeDecodeError as error:
        if error.encoding.startswith("utf-16"):  # the mark named the encoding, so only this character is lost
            return decode_text(path, content, errors="replace")
        line = error.object.count(b"\n", 0, error.start) + 1
        problem = f"byte 0x{error.object[error.start]:02x} is not {error.encoding.upper()}"
        raise UnreadableFile(f"{path}:{line}: {problem}; save it as UTF-8") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, limit: int, errors: str = "strict") -> str:
    return decode_text(path, read_bytes(path, limit), errors=errors)


def temporary_file() -> BinaryIO:
    try:
        return tempfile.TemporaryFile()
    except OSError as error:
        raise no_temporary_space(error) from None


def no_temporary_space(error: OSError) -> DeviceError:
    folder = tempfile.tempdir or os.environ.get("TMPDIR", "/tmp")
    return DeviceError(
        f"cannot write to the temporary folder {folder}: {error.strerror}; make room, or set TMPDIR"
    )


def as_text(name: str) -> str:
    """A file's name as valid Unicode, whatever bytes it has."""
    return os.fsencode(name).decode(errors="backslashreplace")
