"""Locks that keep the processes of one host off each other's phones, and the queue for each.

A lease is `flock` on a file, so the kernel frees it however its holder ends. Whoever waits for one keeps a
ticket beside it, locked likewise, and the oldest ticket is served first.
"""

import contextlib
import fcntl
import hashlib
import os
import time
from pathlib import Path

from harness.errors import DeviceError

FOLDER_VARIABLE = "NPU_HARNESS_LEASES"
# Neither TMPDIR nor a cache folder, since those differ from user to user.
_FOLDER = "/tmp/npu-harness-leases"
# A waiter that has not asked for this long is suspended, and is passed over.
_TICKET_SECONDS = 5.0


class Lease:
    """One claimant's view of the lease on one phone. It is for one thread at a time."""

    def __init__(self, phone: str) -> None:
        self._folder = Path(os.environ.get(FOLDER_VARIABLE) or _FOLDER)
        self._path = self._folder / hashlib.sha256(phone.encode()).hexdigest()[:24]
        self._held: int | None = None
        self._ticket: tuple[Path, int] | None = None

    def try_acquire(self) -> bool:
        """Fails if it is held, or if somebody has waited longer. Raises `DeviceError`."""
        try:
            if any(not self._ticket or ticket < self._ticket[0] for ticket in self._queue()):
                return False
            self._held = self._lock(self._path)
        except OSError as error:
            raise self._unusable(error) from None
        if self._held is None:
            return False
        self._leave_queue()
        with contextlib.suppress(OSError):
            os.pwrite(self._held, f"process {os.getpid()} of user {os.getuid()}".ljust(64).encode(), 0)
        return True

    def queue_up(self) -> None:
        """Takes a place in the queue, or keeps it."""
        try:
            if self._ticket:
                os.utime(self._ticket[1])
                return
            path = self._path.with_suffix(f".{time.time_ns():020}-{os.getpid()}")
            if (descriptor := self._lock(path)) is not None:
                self._ticket = path, descriptor
        except OSError as error:
            raise self._unusable(error) from None

    def release(self) -> None:
        """Gives up the lease, or the place in its queue."""
        self._leave_queue()
        if self._held is not None:
            os.close(self._held)
            self._held = None

    @property
    def wanted(self) -> bool:
        return bool(self._queue())

    @property
    def holder(self) -> str:
        try:
            with self._path.open("rb") as file:
                return file.read(64).decode(errors="replace").strip() or "another process"
        except OSError:
            return "another process"

    def _queue(self) -> list[Path]:
        return [ticket for ticket in self._folder.glob(f"{self._path.name}.*") if _is_live(ticket)]

    def _leave_queue(self) -> None:
        if self._ticket:
            (path, descriptor), self._ticket = self._ticket, None
            path.unlink(missing_ok=True)
            os.close(descriptor)

    def _lock(self, path: Path) -> int | None:
        with contextlib.suppress(FileExistsError):
            self._folder.mkdir(parents=True)
            self._folder.chmod(0o1777)
        descriptor = _open_for_all(path)
        if _try_lock(descriptor, fcntl.LOCK_EX):
            return descriptor
        os.close(descriptor)
        return None

    def _unusable(self, error: OSError) -> DeviceError:
        return DeviceError(
            f"cannot keep leases in {self._folder}: {error.strerror}; "
            f"set {FOLDER_VARIABLE} to a folder that every user of these devices can write to"
        )


def _open_for_all(path: Path) -> int:
    # In a sticky folder, Linux refuses O_CREAT on another user's file, whatever its mode.
    with contextlib.suppress(FileExistsError):
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL)
        os.fchmod(descriptor, 0o666)
        return descriptor
    try:
        return os.open(path, os.O_RDWR | os.O_NOFOLLOW)
    except PermissionError:
        return os.open(path, os.O_RDONLY | os.O_NOFOLLOW)


def _try_lock(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _is_live(ticket: Path) -> bool:
    """Also clears away the ticket of a waiter that was killed."""
    with contextlib.suppress(OSError), ticket.open("rb") as file:
        fresh = time.time() - os.fstat(file.fileno()).st_mtime < _TICKET_SECONDS
        if not _try_lock(file.fileno(), fcntl.LOCK_SH):
            return fresh
        if not fresh:
            ticket.unlink()
    return False
