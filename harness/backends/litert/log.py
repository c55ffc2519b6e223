"""What LiteRT only logs: its calls return a status and no text."""

import re
import textwrap
from dataclasses import dataclass

_ADAPTER = re.compile(r"Selected adapter: (.*?), arch=.*adapterType=(.*)")
# Progress, chatter, what is said only once in a process, and the titles that `Backend.log_of` adds.
_NOISE = re.compile(
    r"INFO|VERBOSE|I\d{4} |--- |=== |at |third_party/|Warning: max"
    r"|.*only supports static-sized|.*Logging before InitGoogle|.* [IDV] \S+ *: "
)
# A severity, or logcat's or abseil's header, and a place in LiteRT's source.
_PREFIX = re.compile(
    r"^(?:ERROR: |WARNING: |[EWF]\d{4} [^\]]*\] |[\d :.-]+ [EWF] \S+ *: |└ )|(?:ERROR: )?\[\S+:\d+\]"
)
_LONGEST = 600


@dataclass(frozen=True)
class Adapter:
    """The device behind WebGPU."""

    name: str
    is_software: bool


def find_adapter(log: str) -> Adapter | None:
    found = _ADAPTER.search(log)
    return Adapter(found[1], "CPU" in found[2]) if found else None


def complaints(log: str) -> str:
    """The warnings and errors on one line, each once, and with nothing that differs from run to run."""
    lines = (line.strip() for line in log.splitlines())
    said = (_PREFIX.sub("", line).strip() for line in lines if not _NOISE.match(line))
    return textwrap.shorten(" ".join(dict.fromkeys(filter(None, said))), _LONGEST)
