"""An entry's bytes: a SHA-256 of the rest, then MessagePack. Cases share their operands in it."""

import hashlib
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from harness.engine.cache.reads import Read
from harness.ir import Case, Graph, Operand, Operation

_CHECKSUM_BYTES = hashlib.sha256().digest_size


class Expansion(msgspec.Struct, frozen=True):
    """What a spec gave and printed, and what it read for that."""

    cases: list[Case]
    output: str = ""
    reads: Sequence[Read] = ()


class _Graph(msgspec.Struct, array_like=True):
    operands: list[int]
    operations: tuple[Operation, ...]
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]


class _Entry(msgspec.Struct, array_like=True):
    reads: list[Read]
    output: str
    buffers: list[bytes | None]
    operands: list[tuple[Operand, int]]  # without its data, which is that buffer
    cases: list[tuple[Case, list[_Graph]]]  # without its graphs, which are those


_DECODER = msgspec.msgpack.Decoder(_Entry)


def encoded(name: str, expansion: Expansion) -> bytes | None:
    """None if it holds what MessagePack cannot, such as a name that is not Unicode, or is too large."""
    distinct = {id(x): x for case in expansion.cases for graph in case.graphs for x in graph.operands}
    numbers = {identity: number for number, identity in enumerate(distinct)}
    buffers: dict[bytes | None, int] = {}
    operands = [(replace(x, data=None), buffers.setdefault(x.data, len(buffers))) for x in distinct.values()]

    def packed(graph: Graph) -> _Graph:
        return _Graph([numbers[id(x)] for x in graph.operands], graph.operations, graph.inputs, graph.outputs)

    cases = [(replace(case, graphs=()), list(map(packed, case.graphs))) for case in expansion.cases]
    try:
        body = msgspec.msgpack.encode(
            _Entry(list(expansion.reads), expansion.output, list(buffers), operands, cases)
        )
        return _checksum(name, body) + body
    except (TypeError, OverflowError, UnicodeError, MemoryError):
        return None


def decoded(name: str, content: bytes) -> Expansion | None:
    """None if it is damaged, or was written under another name."""
    body = memoryview(content)[_CHECKSUM_BYTES:]
    if content[:_CHECKSUM_BYTES] != _checksum(name, body):
        return None
    try:
        entry = _DECODER.decode(body)
        operands = [replace(x, data=entry.buffers[number]) for x, number in entry.operands]

        def whole(graph: _Graph) -> Graph:
            own = tuple(map(operands.__getitem__, graph.operands))
            return Graph(own, graph.operations, graph.inputs, graph.outputs)

        cases = [replace(case, graphs=tuple(map(whole, graphs))) for case, graphs in entry.cases]
    except (msgspec.DecodeError, UnicodeError, IndexError):
        return None
    return Expansion(cases, entry.output, entry.reads)


def _checksum(name: str, body: bytes | memoryview) -> bytes:
    digest = hashlib.sha256(name.encode())
    digest.update(body)
    return digest.digest()
