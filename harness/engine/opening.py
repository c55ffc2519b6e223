"""Opens one column by its name, for the front ends that work on a single device."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from harness.backends.base import Backend
from harness.backends.registry import create_backend
from harness.devices.config import DeviceEntry, load_config
from harness.engine.column import open_any
from harness.errors import DeviceError


@contextlib.contextmanager
def open_column(name: str, config: Path | None) -> Iterator[tuple[DeviceEntry, str, Backend]]:
    """`name` is an entry that gives one column, or a column such as `phone/google-edgetpu`."""
    known = load_config(config)
    (entry,) = known.select([name if name in known.entries else name.partition("/")[0]])
    targets = create_backend(entry).targets(entry.name)
    chosen = [target for target in targets if name in (entry.name, target.column)]
    if len(chosen) != 1:
        raise DeviceError(f"{name}: name one of {', '.join(target.column for target in targets)}")
    with contextlib.closing(open_any(chosen[0])) as backend:
        yield entry, chosen[0].column, backend
