"""Operations that select elements by index, by key or by size."""

import numpy as np

from harness.ir import Array, Tensor, TensorType
from harness.ir.ops.lookup import EmbeddingLookup, Gather, HashtableLookup, TopK
from harness.reference.machine import Machine
from harness.reference.ops import kernel


@kernel(Gather)
def gather(op: Gather, m: Machine) -> Tensor:
    return _take(op.input, op.indices, op.axis, op.output, m)


@kernel(EmbeddingLookup)
def embedding_lookup(op: EmbeddingLookup, m: Machine) -> Tensor:
    return _take(op.values, op.lookups, 0, op.output, m)


def _take(table: Tensor, indices: Tensor, axis: int, out: TensorType, m: Machine) -> Tensor:
    read = m.real if out.kind.is_float else m.load
    if table.type.blocks or table.type.channel_scales:
        return m.store(read(table).take(indices.values, axis), out)
    rows = np.asarray(table.values.take(indices.values, axis))  # first, since a vocabulary is large
    return m.store(read(Tensor(table.type.with_shape(rows.shape, static=True), rows)), out)


@kernel(HashtableLookup)
def hashtable_lookup(op: HashtableLookup, m: Machine) -> tuple[Tensor, Tensor]:
    rows = _bisect(op.keys.values, op.lookups.values)
    hits = op.keys.values[rows] == op.lookups.values
    found = m.load(op.values)[rows]
    found[~hits] = 0  # a stored 0, as in AOSP's runtime, and not the zero point
    return m.store(found, op.output), m.store(hits.astype(np.int64), op.hits)


def _bisect(keys: Array, lookups: Array) -> Array:
    """The row at which a binary search for each lookup ends.

    Of equal keys it finds the one that it probes first, as the runtime does; `searchsorted` would not.
    """
    low, high = np.zeros(lookups.shape, np.int64), np.full(lookups.shape, len(keys))
    for _ in range(len(keys).bit_length()):
        middle = np.minimum((low + high) // 2, len(keys) - 1)
        low = np.where(keys[middle] < lookups, middle + 1, low)
        high = np.where(keys[middle] > lookups, middle, high)
    return np.asarray(middle)


@kernel(TopK)
def topk_v2(op: TopK, m: Machine) -> tuple[Tensor, Tensor]:
    rows = m.load(op.input).reshape(-1, op.input.shape[-1])
    # Reversing a stable sort puts the later of two equal values first.
    indices = np.argsort(rows, kind="stable")[:, ::-1][:, : op.k]
    values = np.take_along_axis(rows, indices, axis=1)
    shape = op.values.shape
    return m.store(values.reshape(shape), op.values), m.store(indices.reshape(shape), op.indices)
