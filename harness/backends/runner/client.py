"""The host's end of one running runner."""

import math
import secrets
import struct
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from harness import clock
from harness.backends.runner import build
from harness.backends.runner.wire import Frame, FrameDecoder, Kind, PayloadReader, encode_frame
from harness.devices.config import Deadlines
from harness.devices.stream import LinkError
from harness.devices.transport.base import Transport
from harness.errors import DeviceError, describe_death
from harness.judge.status import Phase

PHASES = tuple(Phase)

# The supervisor enforces the deadlines. If it stays silent this much longer, the link is what is stuck.
_LINK_GRACE_SECONDS = 15.0
# A silence this long is either a slow driver or a stuck link, and a ping tells which.
_PING_SECONDS = 2.0


@dataclass(frozen=True)
class Pending:
    id: int
    deadlines: Deadlines


@dataclass(frozen=True)
class Answer:
    """How a request ended. Unless its kind is REPLY, the worker is gone and queued requests were dropped."""

    kind: int
    payload: bytes
    output: str  # what the worker printed meanwhile
    marker: str
    deadlines: Deadlines

    @property
    def phase(self) -> Phase:
        """For DIED and DEADLINE."""
        return PHASES[PayloadReader(self.payload).word() % len(PHASES)]

    @property
    def casualty(self) -> str | None:
        """What became of the worker, if it did not reply."""
        if self.kind == Kind.DEADLINE:
            key = "execute" if self.phase is Phase.EXECUTE else "compile"
            return f"no answer within {getattr(self.deadlines, key):g} s ({key}_timeout) at {self.phase}"
        if self.kind == Kind.DIED:
            status = int.from_bytes(self.payload[4:8], "little")
            cause = describe_death(-(status & 0x7F) or status >> 8)
            return f"the process that calls the runtime {cause} at {self.phase}"
        return None


def find_runner(transport: Transport, abi: str = "") -> tuple[str, Path]:
    """The named ABI or the transport's best one, and the runner that is built for it."""
    offered = [abi] if abi else transport.abis
    chosen = next((name for name in offered if name in build.ABIS), None)
    if chosen is None:
        raise DeviceError(f"there is no runner for {', '.join(offered)}, only for {', '.join(build.ABIS)}")
    if not build.binary_path(chosen).is_file():
        raise DeviceError(f"the runner for {chosen} is not built; install npu-harness again with pip")
    return chosen, build.binary_path(chosen)


def request_frame(kind: Kind, request: int, arguments: bytes, deadlines: Deadlines) -> bytes:
    milliseconds = struct.pack("<II", round(deadlines.compile * 1000), round(deadlines.execute * 1000))
    return encode_frame(kind, request, milliseconds + arguments)


class RunnerClient:
    """Requests are answered in the order sent. Every method raises `LinkError` if the link fails."""

    def __init__(self, transport: Transport, binary: Path, environment: Mapping[str, str]) -> None:
        self._transport = transport
        self._prefix = secrets.token_hex(4)
        self._stream = transport.start([transport.install(binary), self._prefix], environment)
        self._decoder = FrameDecoder()
        self._last_id = 0

    def send(self, kind: Kind, arguments: bytes, deadlines: Deadlines) -> Pending:
        self._last_id += 1
        self._stream.send(request_frame(kind, self._last_id, arguments, deadlines))
        return Pending(self._last_id, deadlines)

    def wait(self, request: Pending) -> Answer:
        patience = max(request.deadlines.compile, request.deadlines.execute) + _LINK_GRACE_SECONDS
        output = ""
        while True:
            kind, number, payload = self._decoder.take() or self._next_frame(patience)
            if kind == Kind.FATAL:
                raise LinkError(f"the runner gave up: {payload.decode(errors='replace')}")
            if number > request.id:
                raise LinkError("the runner's answer to a request went missing")
            if number < request.id or kind == Kind.PHASE:
                continue
            if kind != Kind.LOG:
                return Answer(kind, payload, output, f"{self._prefix}/{number}", request.deadlines)
            output += payload.decode(errors="replace")

    def close(self) -> None:
        self._stream.close()

    def _next_frame(self, patience: float) -> Frame:
        # Noise must not keep a stuck runner looking alive, but a large frame may take its time.
        first_heard = None
        while (frame := self._decoder.take()) is None:
            only_noise = (
                first_heard is not None
                and not self._decoder.inside_frame
                and clock.now() > first_heard + patience
            )
            if only_noise or not (data := self._receive(patience)):
                raise LinkError(f"the runner was silent for {patience:g} s")
            if first_heard is None:
                first_heard = clock.now()
            self._decoder.feed(data)
        return frame

    def _receive(self, patience: float) -> bytes:
        for _ in range(math.ceil(patience / _PING_SECONDS)):
            if data := self._stream.receive(_PING_SECONDS):
                return data
            self._transport.ping()
        return b""
