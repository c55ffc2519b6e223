"""Frames and their payloads. `docs/runner.md` defines the protocol; `src/wire.c` is the runner's side."""

import functools
import struct
import zlib
from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

from harness.devices.stream import LinkError

MAGIC = b"NPUH"
VERSION = 1
MAX_PAYLOAD = 1 << 30

_HEADER = struct.Struct("<4sHHIII")  # magic, version, kind, request id, length, payload checksum
_WORD = struct.Struct("<I")
_HEADER_SIZE = _HEADER.size + _WORD.size  # the header's own checksum ends it
_SOUND_CRC = zlib.crc32(_WORD.pack(zlib.crc32(b"")))  # that of any bytes followed by their own
_PADDING = (b"", bytes(3), bytes(2), bytes(1))
_SHORT = "a reply from the runner is shorter than it says"


class Kind(IntEnum):
    OPEN = 1
    JOB = 2
    CANARY = 3
    PHASE = 16
    LOG = 17
    REPLY = 18
    LAST_REPLY = 19
    DIED = 20
    DEADLINE = 21
    FATAL = 22


class Frame(NamedTuple):
    kind: int
    request: int
    payload: bytes


def encode_header(kind: int, request: int, length: int, checksum: int) -> bytes:
    header = _HEADER.pack(MAGIC, VERSION, kind, request, length, checksum)
    return header + _WORD.pack(zlib.crc32(header))


def encode_frame(kind: int, request: int, payload: bytes) -> bytes:
    return encode_header(kind, request, len(payload), zlib.crc32(payload)) + payload


class FrameDecoder:
    """Finds frames in a stream, passing over noise between them, such as a linker's warnings."""

    def __init__(self) -> None:
        self._buffer = bytearray()

    @property
    def inside_frame(self) -> bool:
        return self._buffer.startswith(MAGIC)

    def feed(self, data: bytes) -> None:
        self._buffer += data

    def take(self) -> Frame | None:
        """The next frame, if it has all arrived. Raises `LinkError` for a damaged one."""
        buffer = self._buffer
        if not buffer.startswith(MAGIC):
            start = buffer.find(MAGIC)
            del buffer[: start if start >= 0 else 1 - len(MAGIC)]
        if len(buffer) < _HEADER_SIZE:
            return None
        _, version, kind, request, length, checksum = _HEADER.unpack_from(buffer)
        if length > MAX_PAYLOAD or version != VERSION or zlib.crc32(buffer[:_HEADER_SIZE]) != _SOUND_CRC:
            raise LinkError("a frame from the runner has a damaged header")
        if len(buffer) < (end := _HEADER_SIZE + length):
            return None
        payload = bytes(buffer[_HEADER_SIZE:end])
        del buffer[:end]
        if zlib.crc32(payload) != checksum:
            raise LinkError("a frame from the runner has a damaged payload")
        return Frame(kind, request, payload)


@functools.lru_cache(maxsize=256)
def _layout(count: int) -> struct.Struct:
    return struct.Struct(f"<{count}I")


def words(values: Sequence[int]) -> bytes:
    return _layout(len(values) + 1).pack(len(values), *values)


def blob(data: bytes) -> bytes:
    return _WORD.pack(len(data)) + data + _PADDING[len(data) % 4]


def text(value: str) -> bytes:
    return blob(value.encode(errors="surrogateescape") + b"\0")


def pairs(values: Mapping[str, str]) -> bytes:
    return _WORD.pack(len(values)) + b"".join(text(key) + text(value) for key, value in values.items())


class PayloadReader:
    def __init__(self, payload: bytes) -> None:
        self._payload = payload
        self._at = 0

    def word(self) -> int:
        try:
            value: int = _WORD.unpack_from(self._payload, self._at)[0]
        except struct.error:
            raise LinkError(_SHORT) from None
        self._at += 4
        return value

    def several(self, count: int) -> tuple[int, ...]:
        """Words with no count before them."""
        return _layout(count).unpack_from(self._payload, self._skip(4 * count))

    def words(self) -> tuple[int, ...]:
        return self.several(self.word())

    def blob(self) -> bytes:
        size = self.word()
        start = self._skip(size + -size % 4)
        return self._payload[start : start + size]

    def text(self) -> str:
        return self.blob()[:-1].decode(errors="replace")

    def _skip(self, size: int) -> int:
        start = self._at
        self._at += size
        if self._at > len(self._payload):
            raise LinkError(_SHORT)
        return start
