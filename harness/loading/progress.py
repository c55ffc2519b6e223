"""Shows life while a model loads, which can take minutes."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator

_FIRST_SECONDS, _PERIOD_SECONDS = 2.0, 10.0


@contextlib.contextmanager
def showing_progress(name: str, announce: Callable[[str], None] | None) -> Iterator[None]:
    over, started = threading.Event(), time.monotonic()

    def tell(announce: Callable[[str], None]) -> None:
        pause = _FIRST_SECONDS
        while not over.wait(pause):
            announce(f"Loading {name} and computing its expected values: {time.monotonic() - started:.0f} s")
            pause = _PERIOD_SECONDS

    if announce:
        threading.Thread(target=tell, args=[announce], daemon=True).start()
    try:
        yield
    finally:
        over.set()
