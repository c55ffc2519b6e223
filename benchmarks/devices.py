"""What the harness costs beside a device: the lab's phones, and AOSP's runtime under qemu."""

from collections.abc import Iterator

from benchmarks import emulated, phones
from benchmarks.commands import as_installed
from benchmarks.rows import Row, Settings

_ROWS = {"lab": phones.small_cases, "emulated": emulated.corpus, "phones": phones.rack}


def measure(settings: Settings) -> Iterator[Row]:
    with as_installed(settings.scratch):
        rows = [row(settings) for name, row in _ROWS.items() if settings.wants(name)]
    yield from rows
