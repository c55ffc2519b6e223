"""A clock for deadlines, which stands still while this process does, as under SIGSTOP or in a paused VM."""

import os
import threading
import time

_TICK_SECONDS = 0.25
_LONGEST_GAP_SECONDS = 1.0  # a longer one between ticks means that nothing here could run

_lock = threading.Lock()
_last: float | None = None
_elapsed = 0.0


def now() -> float:
    global _last, _elapsed
    with _lock:
        moment = time.monotonic()
        if _last is None:
            threading.Thread(target=_tick, daemon=True).start()
        else:
            _elapsed += min(moment - _last, _LONGEST_GAP_SECONDS)
        _last = moment
        return _elapsed


def _tick() -> None:
    while True:
        time.sleep(_TICK_SECONDS)
        now()


def _forget_parent() -> None:
    global _lock, _last
    _lock, _last = threading.Lock(), None


os.register_at_fork(after_in_child=_forget_parent)
