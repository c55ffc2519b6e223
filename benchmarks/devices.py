"""What the harness costs beside a device: the lab's phones and boards, and AOSP's runtime under qemu."""

from collections.abc import Iterator

from benchmarks import emulated, lab
from benchmarks.commands import as_installed
from benchmarks.rows import Row, Settings

_ROWS = {
    "lab": lab.small_cases,
    "ssh": lab.small_cases_over_ssh,
    "emulated": emulated.corpus,
    "phones": lab.rack,
}


def measure(settings: Settings) -> Iterator[Row]:
    with as_installed(settings.scratch):
        rows = [row(settings) for name, row in _ROWS.items() if settings.wants(name)]
    yield from rows
