"""Calls from the lab's libneuralnetworks.so to a driver; native/binder.c is the other end.

A message is a 64-bit length, then 32-bit words. Lists and byte strings are led by their lengths.

    request   call, token, relaxed, graphs; to execute, also each input's shape and bytes
              and each output's shape and capacity
    reply     status, effects; then a word per operation (support), a token (compile),
              or microseconds and each output's shape and bytes (execute)
"""

import socket
import struct
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum, IntFlag
from typing import Any, ClassVar

from msgspec.structs import replace

from harness.ir import OPERATION_CODES, DataType, Graph, Job, Lifetime, Operand, Operation, TensorType
from harness.ir.nnapi.codes import ResultCode

LIFETIMES = tuple(
    map(Lifetime, ["temporary", "input", "output", "constant", "shared_constant", "omitted", "subgraph"])
)
_TYPES = {kind.code: kind for kind in DataType}
_OPERATIONS = {code: name for name, code in OPERATION_CODES.items()}
_LENGTH = struct.Struct("<Q")


class Call(IntEnum):
    PING = 0
    VALIDATE = 1
    SUPPORT = 2
    COMPILE = 3
    EXECUTE = 4


class Effect(IntFlag):
    """What the library is to do in its caller's process."""

    NONE = 0
    CRASH_CLIENT = 1
    NOISE = 2


@dataclass(frozen=True)
class Request:
    call: Call
    token: int
    job: Job


@dataclass(frozen=True)
class Reply:
    status: ResultCode = ResultCode.NO_ERROR
    body: bytes = b""


def receive(connection: socket.socket) -> Request:
    """Raises `ConnectionError` if the caller has gone."""
    with connection.makefile("rb") as stream:
        header = stream.read(_LENGTH.size)
        length = int.from_bytes(header, "little")
        if len(header) < _LENGTH.size or len(message := stream.read(length)) < length:
            raise ConnectionError
    return _Reader(message).request()


def send(connection: socket.socket, reply: Reply, effects: Effect) -> None:
    message = words([reply.status, effects]) + reply.body
    connection.sendall(_LENGTH.pack(len(message)) + message)


def words(values: Iterable[int]) -> bytes:
    return b"".join(value.to_bytes(4, "little") for value in values)


def sized(content: bytes) -> bytes:
    return words([len(content)]) + content


class _Reader:
    # The last graphs, and their bytes. A model comes three times in a row: support, compile, execute.
    _last: ClassVar[tuple[bytes, tuple[Graph, ...]] | None] = None

    def __init__(self, message: bytes) -> None:
        self._message = message
        self._position = 0

    def request(self) -> Request:
        call, token, relaxed = self._take("3I")
        graphs = list(self._graphs())
        capacities: tuple[int, ...] = ()
        if call == Call.EXECUTE:
            graphs[0], capacities = self._with_arguments(graphs[0])
        return Request(Call(call), token, Job(tuple(graphs), capacities, bool(relaxed)))

    def _graphs(self) -> tuple[Graph, ...]:
        start, last = self._position, _Reader._last
        if last and self._message.startswith(last[0], start):
            self._position += len(last[0])
            return last[1]
        graphs = tuple(self._graph() for _ in range(self._word()))
        _Reader._last = self._message[start : self._position], graphs
        return graphs

    def _graph(self) -> Graph:
        operands = tuple(map(self._operand, range(self._word())))
        operations = tuple(
            Operation(_OPERATIONS[self._word()], self._list(), self._list()) for _ in range(self._word())
        )
        return Graph(operands, operations, self._list(), self._list())

    def _operand(self, index: int) -> Operand:
        code, lifetime, scale, zero_point, axis, graph = self._take("IIfiII")
        shape, scales = self._list(), self._list("f")
        declared = TensorType(_TYPES[code], shape, scale, zero_point, axis if scales else None, scales)
        return Operand(f"#{index}", declared, LIFETIMES[lifetime], self._bytes(), graph=graph or None)

    def _with_arguments(self, graph: Graph) -> tuple[Graph, tuple[int, ...]]:
        operands = list(graph.operands)
        for i in graph.inputs:
            operands[i] = replace(
                operands[i], type=operands[i].type.with_shape(self._list()), data=self._bytes()
            )
        capacities = []
        for i in graph.outputs:
            operands[i] = replace(operands[i], type=operands[i].type.with_shape(self._list()))
            capacities.append(self._word())
        return replace(graph, operands=tuple(operands)), tuple(capacities)

    def _word(self) -> int:
        return int(self._take("I")[0])

    def _list(self, kind: str = "I") -> tuple[Any, ...]:
        return self._take(f"{self._word()}{kind}")

    def _bytes(self) -> bytes | None:
        return self._list("s")[0] or None

    def _take(self, layout: str) -> tuple[Any, ...]:
        values = struct.unpack_from(f"<{layout}", self._message, self._position)
        self._position += struct.calcsize(f"<{layout}")
        return values
