"""A job as the runner reads it."""

import secrets
import struct
from collections.abc import Iterator, Sequence

from harness.backends.runner.poison import poisons
from harness.backends.runner.wire import MAX_PAYLOAD, blob, words
from harness.ir import OPERATION_CODES, Graph, Job, Lifetime, Operand
from harness.ir.modes import Mode

_SOURCE_NONE, _SOURCE_VALUE, _SOURCE_SHARED, _SOURCE_GRAPH = range(4)
_SOURCES = {
    Lifetime.CONSTANT: _SOURCE_VALUE,
    Lifetime.OMITTED: _SOURCE_VALUE,
    Lifetime.SHARED_CONSTANT: _SOURCE_SHARED,
    Lifetime.SUBGRAPH: _SOURCE_GRAPH,
}
_ALIGNMENT = 64
# In the order of `enum mode` in nnapi.h. The other modes differ from sync in their graphs alone.
_MODES = (Mode.SYNC, Mode.ASYNC, Mode.BURST, Mode.FENCED, Mode.CACHED, Mode.REUSED, Mode.DEVICE_MEMORY)
_TOKEN_SIZE = 32


class Unencodable(Exception):
    """NNAPI's calls cannot express this job."""


def encode_job(job: Job) -> bytes:
    order = _finishing_order(job.graphs)
    shared = sum(
        -(-len(operand.data) // _ALIGNMENT) * _ALIGNMENT
        for number in order
        for operand in job.graphs[number].operands
        if operand.lifetime is Lifetime.SHARED_CONSTANT and operand.data
    )
    parts = [*(part for number in order for part in _graph(job.graphs[number], order)), *_plan(job)]
    returned = sum(job.capacities) * (1 + len(job.more_inputs)) * rounds_per_set(job)
    if max(sum(map(len, parts)), returned, shared) > MAX_PAYLOAD // 2:
        raise Unencodable(f"its tensors are over the runner's limit of {MAX_PAYLOAD // 2 >> 20} MiB")
    return b"".join([struct.pack("<III", job.relaxed, shared, len(order)), *parts])


def rounds_per_set(job: Job) -> int:
    """How many times the runner computes each input set, and returns its outputs."""
    return 2 if job.mode is Mode.REUSED else 1


def _plan(job: Job) -> Iterator[bytes]:
    main = job.graphs[0]
    inputs, outputs = (
        [main.operands[i] for i in ends if i < len(main.operands)] for ends in (main.inputs, main.outputs)
    )
    yield struct.pack("<I", _MODES.index(job.mode) if job.mode in _MODES else 0)
    # A driver may keep a cache of its own by token, where an earlier model's would give wrong outputs.
    yield blob(secrets.token_bytes(_TOKEN_SIZE) if job.mode is Mode.CACHED else b"")
    yield words(job.capacities) + poisons(output.type.kind for output in outputs)
    yield struct.pack("<II", len(inputs), 1 + len(job.more_inputs))
    for number, values in enumerate(([operand.data for operand in inputs], *job.more_inputs), 1):
        if len(values) != len(inputs):
            raise Unencodable(f"input set {number} has {len(values)} values for {len(inputs)} inputs")
        yield from (blob(value or b"") for value in values)


def _finishing_order(graphs: Sequence[Graph]) -> dict[int, int]:
    """Each graph's place on the wire. NNAPI wants a graph finished before another refers to it."""
    order: dict[int, int] = {}

    def visit(number: int, parents: tuple[int, ...]) -> None:
        if number in parents or not 0 <= number < len(graphs):
            raise Unencodable(f"it refers to graph {number}, which is missing or contains itself")
        if number not in order:
            for operand in graphs[number].operands:
                if operand.lifetime is Lifetime.SUBGRAPH:
                    visit(operand.graph or 0, (*parents, number))
            order[number] = len(order)

    visit(0, ())
    return order


def _graph(graph: Graph, order: dict[int, int]) -> Iterator[bytes]:
    yield struct.pack("<I", len(graph.operands))
    for operand in graph.operands:
        yield from _operand(operand, order)
    yield struct.pack("<I", len(graph.operations))
    for op in graph.operations:
        if op.type not in OPERATION_CODES:
            raise Unencodable(f"NNAPI has no operation {op.type}")
        yield struct.pack("<I", OPERATION_CODES[op.type]) + words(op.inputs) + words(op.outputs)
    yield words(graph.inputs) + words(graph.outputs)


def _operand(operand: Operand, order: dict[int, int]) -> tuple[bytes, bytes]:
    t = operand.type
    value = (operand.lifetime.is_constant and operand.data) or b""
    source = _SOURCES.get(operand.lifetime, _SOURCE_NONE)
    if source == _SOURCE_SHARED and not value:
        source = _SOURCE_VALUE  # (NULL, 0)
    described = struct.pack(
        f"<IfiI{len(t.shape)}IiI{len(t.channel_scales)}fII",
        *(t.kind.code, t.scale, t.zero_point, len(t.shape), *t.shape),
        *(t.channel_axis or 0, len(t.channel_scales), *t.channel_scales),
        *(source, order[operand.graph or 0] if source == _SOURCE_GRAPH else 0),
    )
    return described, blob(value)
