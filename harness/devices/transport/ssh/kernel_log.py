"""A board's kernel log, for the record of a failure.

The kernel knows nothing of cases, and the runner may be some cases ahead of the one that is being judged. So
a failure gets the lines that are new, and also those that the failures just before it got.
"""

import threading
from collections import deque
from collections.abc import Callable

from harness import clock

_LINES = 200
_SHARED_SECONDS = 5.0
_SCRIPT = f"""
log=$(dmesg 2>&1) || {{ echo "$log"; exit 1; }}
printf '%s\\n' "$log" | tail -n {_LINES}
"""


class KernelLog:
    def __init__(self, run: Callable[[str], tuple[int, str]]) -> None:
        self._run = run
        self._lock = threading.Lock()
        self._seen: list[str] | None = None
        self._recent: deque[tuple[float, str]] = deque(maxlen=_LINES)

    def start(self) -> None:
        """Passes over what was logged before the run."""
        if self._seen is None:
            self.read()
            self._recent.clear()

    def read(self) -> str:
        with self._lock:
            code, output = self._run(_SCRIPT)
            if code:
                self._seen = []
                advice = "log in as root, or set kernel.dmesg_restrict=0 on the board"
                return f"(it cannot be read: {output.strip()}; {advice})"
            now, lines = clock.now(), output.strip().splitlines()
            self._recent += ((now, line) for line in _after(self._seen or [], lines))
            self._seen = lines
            return "\n".join(line for moment, line in self._recent if now - moment < _SHARED_SECONDS)


def _after(seen: list[str], lines: list[str]) -> list[str]:
    """Both are the end of the log, at two times."""
    overlap = next(n for n in range(len(seen), -1, -1) if seen[len(seen) - n :] == lines[:n])
    return lines[overlap:]
