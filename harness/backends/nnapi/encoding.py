"""A job as the runner reads it."""

import functools
import secrets
import struct
from collections.abc import Sequence

from harness.backends.runner.poison import poisons
from harness.backends.runner.wire import MAX_PAYLOAD, blob, words
from harness.ir import OPERATION_CODES, Graph, Job, Lifetime, Operand
from harness.ir.modes import Mode

_SOURCE_NONE, _SOURCE_VALUE, _SOURCE_SHARED, _SOURCE_GRAPH = range(4)
# Where an operand's value comes from, and whether its data is that value.
_SOURCES = {
    Lifetime.CONSTANT: (_SOURCE_VALUE, True),
    Lifetime.OMITTED: (_SOURCE_VALUE, False),
    Lifetime.SHARED_CONSTANT: (_SOURCE_SHARED, True),
    Lifetime.SUBGRAPH: (_SOURCE_GRAPH, False),
}
_SUBGRAPH = Lifetime.SUBGRAPH
_ALIGNMENT = 64
# In the order of `enum mode` in nnapi.h. The other modes differ from sync in their graphs alone.
_MODES = {
    mode: number
    for number, mode in enumerate(
        (Mode.SYNC, Mode.ASYNC, Mode.BURST, Mode.FENCED, Mode.CACHED, Mode.REUSED, Mode.DEVICE_MEMORY)
    )
}
_TOKEN_SIZE = 32
_WORD = struct.Struct("<I")
_NO_VALUE = blob(b"")


class Unencodable(Exception):
    """The runner's protocol cannot express this job."""


def encode_job(job: Job) -> bytes:
    order = _finishing_order(job.graphs)
    parts = [b""]
    shared = 0
    for number in order:
        shared += _put_operands(parts, job.graphs[number].operands, order)
        _put_operations(parts, job.graphs[number])
    _put_plan(parts, job)
    returned = sum(job.capacities) * (1 + len(job.more_inputs)) * rounds_per_set(job)
    if max(sum(map(len, parts)), returned, shared) > MAX_PAYLOAD // 2:
        raise Unencodable(f"its tensors are over the runner's limit of {MAX_PAYLOAD // 2 >> 20} MiB")
    parts[0] = struct.pack("<III", job.relaxed, shared, len(order))
    return b"".join(parts)


def rounds_per_set(job: Job) -> int:
    """How many times the runner computes each input set, and returns its outputs."""
    return 2 if job.mode is Mode.REUSED else 1


def _put_plan(parts: list[bytes], job: Job) -> None:
    main = job.graphs[0]
    operands = main.operands
    inputs = [operands[i].data for i in main.inputs if i < len(operands)]
    parts += (
        _WORD.pack(_MODES.get(job.mode, 0)),
        # A driver may keep a cache of its own by token, where an earlier model's would give wrong outputs.
        blob(secrets.token_bytes(_TOKEN_SIZE) if job.mode is Mode.CACHED else b""),
        words(job.capacities),
        poisons([operands[i].type.kind for i in main.outputs if i < len(operands)]),
        struct.pack("<II", len(inputs), 1 + len(job.more_inputs)),
    )
    for number, values in enumerate((inputs, *job.more_inputs), 1):
        if len(values) != len(inputs):
            raise Unencodable(f"input set {number} has {len(values)} values for {len(inputs)} inputs")
        parts += [blob(value or b"") for value in values]


def _finishing_order(graphs: Sequence[Graph]) -> dict[int, int]:
    """Each graph's place on the wire. NNAPI wants a graph finished before another refers to it."""
    order: dict[int, int] = {}
    _visit(graphs, 0, (), order)
    return order


def _visit(graphs: Sequence[Graph], number: int, parents: tuple[int, ...], order: dict[int, int]) -> None:
    if number in parents or not 0 <= number < len(graphs):
        raise Unencodable(f"it refers to graph {number}, which is missing or contains itself")
    if number not in order:
        for operand in graphs[number].operands:
            if operand.lifetime is _SUBGRAPH:
                _visit(graphs, operand.graph or 0, (*parents, number), order)
        order[number] = len(order)


def _put_operations(parts: list[bytes], graph: Graph) -> None:
    parts.append(_WORD.pack(len(graph.operations)))
    for op in graph.operations:
        parts += _WORD.pack(OPERATION_CODES[op.type]), words(op.inputs), words(op.outputs)
    parts += words(graph.inputs), words(graph.outputs)


def _put_operands(parts: list[bytes], operands: Sequence[Operand], order: dict[int, int]) -> int:
    """Returns how much shared memory their values need."""
    shared = 0
    parts.append(_WORD.pack(len(operands)))
    for operand in operands:
        t, shape, scales = operand.type, operand.type.shape, operand.type.channel_scales
        source, has_value = _SOURCES.get(operand.lifetime, (_SOURCE_NONE, False))
        value = (has_value and operand.data) or b""
        if source == _SOURCE_SHARED:
            shared += len(value) + -len(value) % _ALIGNMENT
            source = source if value else _SOURCE_VALUE  # (NULL, 0)
        graph = order[operand.graph or 0] if source == _SOURCE_GRAPH else 0
        described = _operand_layout(len(shape), len(scales)).pack(
            t.kind.code, t.scale, t.zero_point, len(shape), *shape,
            t.channel_axis or 0, len(scales), *scales, source, graph,
        )  # fmt: skip
        parts += described, blob(value) if value else _NO_VALUE
    return shared


@functools.lru_cache(maxsize=256)
def _operand_layout(rank: int, channels: int) -> struct.Struct:
    return struct.Struct(f"<IfiI{rank}IiI{channels}fII")
