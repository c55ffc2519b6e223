"""What a spec has read, in a form that can be looked at again."""

import contextlib
import hashlib
import os
import stat
import sys
from collections.abc import Callable, Iterable
from enum import StrEnum

import msgspec


class Kind(StrEnum):
    CONTENT = "content"
    STATUS = "status"  # whether a path is there, as what, and how large
    LINK = "link"
    LISTING = "listing"
    VARIABLE = "variable"
    FOLDER = "working folder"
    MODULE_PATH = "module path"


class Read(msgspec.Struct, frozen=True, array_like=True):
    """`subject` is a path as the spec gave it, or a variable's name. `state` never gives a value away."""

    kind: Kind
    subject: str
    state: str

    @property
    def is_digest(self) -> bool:
        return len(self.state) == 2 * hashlib.sha256().digest_size

    def holds(self) -> bool:
        return observe(self.kind, self.subject) == self


IRREGULAR = "not a regular file"


def observe(kind: Kind, subject: str = "") -> Read:
    try:
        return Read(kind, subject, _OBSERVERS[kind](subject))
    except (OSError, ValueError) as error:  # a file that is missing is a fact like any other
        return Read(kind, subject, type(error).__name__)


def _content(path: str) -> str:
    if not stat.S_ISREG(os.stat(path).st_mode):  # noqa: PTH116 (Path would drop a final slash)
        return IRREGULAR
    digest = hashlib.sha256()
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123
        while chunk := file.read(1 << 18):
            digest.update(chunk)
    return digest.hexdigest()


def _status(path: str) -> str:
    found = os.stat(path)  # noqa: PTH116
    size = found.st_size if stat.S_ISREG(found.st_mode) else ""
    return f"{found.st_mode:o} {size}"


def _listing(path: str) -> str:
    """In the system's own order, which a spec may follow, and with all that an entry tells for free."""
    with os.scandir(path) as entries:
        return _digest([(entry.name, entry.is_symlink(), _status_if_any(entry.path)) for entry in entries])


def _status_if_any(path: str) -> str:
    with contextlib.suppress(OSError):
        return _status(path)
    return ""


def _digest(values: Iterable[object]) -> str:
    return hashlib.sha256(ascii(list(values)).encode()).hexdigest()


_OBSERVERS: dict[Kind, Callable[[str], str]] = {
    Kind.CONTENT: _content,
    Kind.STATUS: _status,
    Kind.LINK: os.readlink,
    Kind.LISTING: _listing,
    Kind.VARIABLE: lambda name: _digest([os.environ.get(name)]),
    Kind.FOLDER: lambda _: os.getcwd(),  # noqa: PTH109
    Kind.MODULE_PATH: lambda _: _digest(sys.path),
}
