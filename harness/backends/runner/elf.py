"""Tells from a shared library's headers whether a runner could load it."""

import struct
from pathlib import Path
from typing import BinaryIO

from harness.backends.runner.build import ABIS

# By ELF's numbers. Any other machine, such as Hexagon, is a coprocessor that loads the file itself.
_CPUS = {3: "x86", 40: "32-bit Arm", 62: "x86-64", 183: "64-bit Arm"}
_SYSTEMS = {b"libc.so": "Android", b"libc.so.6": "Linux"}
_SHARED_OBJECT = 3
_LOAD, _DYNAMIC = 1, 2
_NEEDED, _STRINGS = 1, 5


def mismatch(file: Path, abi: str) -> str:
    """What the library is built for, if that is not the ABI. Empty too for a file that is no library."""
    with file.open("rb") as content:
        header = content.read(64)
        if len(header) < 64 or not header.startswith((b"\x7fELF\1\1", b"\x7fELF\2\1")):
            return ""
        kind, machine = struct.unpack_from("<HH", header, 16)
        if kind != _SHARED_OBJECT or machine not in _CPUS or abi not in ABIS:
            return ""
        try:
            system = next((_SYSTEMS[name] for name in _needed(content, header) if name in _SYSTEMS), "")
        except (struct.error, LookupError, OSError, OverflowError, ValueError):  # the linker will say more
            system = ""
    wanted = "Android" if ABIS[abi].android_linker else "Linux"
    if machine == ABIS[abi].machine and system in ("", wanted):
        return ""
    return f"{_CPUS[machine]} {system}".strip()


def _needed(content: BinaryIO, header: bytes) -> list[bytes]:
    def read(offset: int, size: int) -> bytes:
        content.seek(offset)
        return content.read(min(size, 1 << 20))

    # The table of segments; a segment's kind, offset, address and size; a dynamic entry.
    layouts = ("<28xI12xH", "<III4xI12x", "<II") if header[4] == 1 else ("<32xQ16xH", "<I4xQQ8xQ16x", "<QQ")
    table, count = struct.unpack_from(layouts[0], header)
    segments = list(struct.iter_unpack(layouts[1], read(table, count * struct.calcsize(layouts[1]))))
    dynamic = b"".join(read(offset, size) for kind, offset, _, size in segments if kind == _DYNAMIC)
    entries = list(struct.iter_unpack(layouts[2], dynamic))
    address = dict(entries)[_STRINGS]
    (strings,) = (
        offset + address - start
        for kind, offset, start, size in segments
        if kind == _LOAD and start <= address < start + size
    )
    return [read(strings + value, 16).partition(b"\0")[0] for tag, value in entries if tag == _NEEDED]
