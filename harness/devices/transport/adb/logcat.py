"""Follows a phone's log, so that a failure can keep its own part."""

import contextlib
import threading

from harness.devices.stream import LinkError, Stream

# Unfiltered, since drivers log from processes of their own and under any tag.
COMMAND = "logcat -b main -b crash -v threadtime -T 1"

_BYTES_KEPT = 8 << 20
_LINES_PER_CASE = 2_000
_PATIENCE_SECONDS = 2.0
# Until a failure asks for its part, the log is read this seldom, so that it does not interrupt every case.
_PAUSE_SECONDS = 0.05
_BUSY_BYTES = 1 << 15  # after a read this large, more is probably waiting


class Logcat:
    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._log = bytearray()
        self._wanted = threading.Event()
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
            self._wanted.set()
            lines = self._grew.wait_for(lambda: self._find(marker), patience)
            self._wanted.clear()
            self._worth_waiting = bool(lines)
        return "\n".join(lines) if lines else "(logcat did not show this case's markers)"

    def close(self) -> None:
        self._stream.close()

    def _find(self, marker: str) -> list[str]:
        log = self._log
        if (end := log.rfind(f": end {marker}\n".encode())) < 0:
            return []
        begin = max(log.rfind(f": begin {marker}\n".encode(), 0, end), 0)
        part = log[log.rfind(b"\n", 0, begin) + 1 : log.index(b"\n", end)]
        lines = part.rsplit(b"\n", _LINES_PER_CASE)[-_LINES_PER_CASE:]
        return [line.decode(errors="replace").rstrip() for line in lines]

    def _follow(self) -> None:
        with contextlib.suppress(LinkError):
            while True:
                data = self._stream.receive(60)
                with self._grew:
                    self._log += data.replace(b"\r", b"")
                    del self._log[:-_BYTES_KEPT]
                    self._grew.notify_all()
                if len(data) < _BUSY_BYTES:
                    self._wanted.wait(_PAUSE_SECONDS)
