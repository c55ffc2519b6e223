"""Follows a phone's log, so that a failure can keep its own part."""

import contextlib
import threading
from collections import deque

from harness.devices.stream import LinkError, Stream

# Unfiltered, since drivers log from processes of their own and under any tag.
COMMAND = "logcat -b main -b crash -v threadtime -T 1"

_LINES_KEPT = 50_000
_LINES_PER_CASE = 2_000
_PATIENCE_SECONDS = 2.0


class Logcat:
    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._lines: deque[str] = deque(maxlen=_LINES_KEPT)
        self._grew = threading.Condition()
        self._worth_waiting = True
        self._follower = threading.Thread(target=self._follow, daemon=True)
        self._follower.start()

    @property
    def following(self) -> bool:
        return self._follower.is_alive()

    def between(self, marker: str) -> str:
        """The lines from `begin MARKER` to `end MARKER`. The log trails the results, so this may wait."""
        with self._grew:
            patience = _PATIENCE_SECONDS if self._worth_waiting else 0
            lines = self._grew.wait_for(lambda: self._find(marker), patience)
            self._worth_waiting = bool(lines)
        return "\n".join(lines) if lines else "(logcat did not show this case's markers)"

    def close(self) -> None:
        self._stream.close()

    def _find(self, marker: str) -> list[str]:
        begin, end = f": begin {marker}", f": end {marker}"
        found: list[str] = []
        for line in reversed(self._lines):
            if found or line.endswith(end):
                found.append(line)
                if line.endswith(begin) or len(found) == _LINES_PER_CASE:
                    break
        return found[::-1]

    def _follow(self) -> None:
        partial = b""
        with contextlib.suppress(LinkError):
            while True:
                *whole, partial = (partial[-65536:] + self._stream.receive(60)).split(b"\n")
                with self._grew:
                    self._lines.extend(line.decode(errors="replace").rstrip() for line in whole)
                    self._grew.notify_all()
