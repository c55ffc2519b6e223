"""A board's kernel log, for the record of a failure.

The kernel knows nothing of cases, and the runner may be some cases ahead of the one that is being judged. So
a failure gets the lines that are new, and also those that the failures just before it got.
"""

import threading
from collections import deque

from harness import clock
from harness.devices.transport.ssh.connection import Connection

_LINES = 200
_SHARED_SECONDS = 5.0
# Where dmesg is for root alone, the journal may be open to the user's group.
_SCRIPT = f"""
if log=$(dmesg 2>&1); then printf '%s\\n' "$log" | tail -n {_LINES}
else journalctl -kq -n {_LINES} -o short-monotonic | grep . || {{ echo "$log"; exit 1; }}
fi
"""


class KernelLog:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._seen: list[str] | None = None
        self._recent: deque[tuple[float, str]] = deque(maxlen=_LINES)

    def start(self, connection: Connection) -> None:
        """Passes over what was logged before the run."""
        if self._seen is None:
            self.read(connection)
            self._recent.clear()

    def read(self, connection: Connection) -> str:
        with self._lock:
            code, output = connection.run(_SCRIPT)
            if code:
                self._seen = []
                advice = "log in as root, or set kernel.dmesg_restrict=0 on the board"
                return f"(it cannot be read: {output.strip()}; {advice})"
            now, lines = clock.now(), output.strip().splitlines()
            self._recent += ((now, line) for line in _after(self._seen or [], lines))
            self._seen = lines
            shown = [line for moment, line in self._recent if now - moment < _SHARED_SECONDS]
            return "\n".join(shown) or "(nothing new)"


def _after(seen: list[str], lines: list[str]) -> list[str]:
    """Both are the end of the log, at two times."""
    overlap = next(n for n in range(len(seen), -1, -1) if seen[len(seen) - n :] == lines[:n])
    return lines[overlap:]
