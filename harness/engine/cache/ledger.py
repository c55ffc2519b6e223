"""The account that is kept while one spec runs."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from harness import limits
from harness.engine.cache.reads import IRREGULAR, Kind, Read, observe

_HASHED_BYTES = 256 * limits.MIB


class Ledger:
    def __init__(self) -> None:
        self.reads: dict[tuple[Kind, str], Read] = {}
        self.unpinned = ""  # the first thing that the spec did whose result could differ another time
        self.is_paused = False

    def note(self, kind: Kind, subject: object = "") -> None:
        """Called before the spec gets its answer, so that a change in between is seen afterwards."""
        if self.is_paused or not isinstance(subject, str | bytes | os.PathLike):
            return  # a descriptor was noted when it was opened
        name = os.fsdecode(subject)
        if kind is Kind.CONTENT and self._is_huge(name):  # hashing it could use up the spec's deadline
            self.unpin(f"it opened {name}, which is over {limits.in_mib(_HASHED_BYTES)}")
        elif (kind, name) not in self.reads:
            with self.paused():
                read = self.reads[kind, name] = observe(kind, name)
            if read.state == IRREGULAR:
                self.unpin(f"it opened {name}, which is {IRREGULAR}")

    def unpin(self, reason: str) -> None:
        if not self.is_paused:
            self.unpinned = self.unpinned or reason

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """For work that is not the spec's."""
        before, self.is_paused = self.is_paused, True
        try:
            yield
        finally:
            self.is_paused = before

    def _is_huge(self, name: str) -> bool:
        with self.paused(), contextlib.suppress(OSError, ValueError):
            return Path(name).stat().st_size > _HASHED_BYTES
        return False
