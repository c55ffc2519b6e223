"""Operators that read or write at places which a tensor gives."""

from harness.formats.onnx.importer.common import (
    along,
    broadcast,
    counting,
    from_start,
    joined,
    parts,
    ranked,
    reshaped,
    where,
)
from harness.formats.onnx.importer.context import ImportContext, Value, require
from harness.formats.onnx.importer.registry import imports
from harness.ir.ops.indexing import Combine
from harness.ir.signature import I64


@imports("Gather", quantized=True)
def gather(s: ImportContext) -> Value:
    x = s.input(0)
    axis = s.axis(x.rank)
    out = s.out if s.out.kind.is_float else None  # a quantised table may give floats
    return s.emit("GATHER", x, axis, from_start(s.input(1), x.shape[axis]), out=out)


@imports("GatherElements", quantized=True)
def gather_elements(s: ImportContext) -> Value:
    return s.emit("GATHER_ELEMENTS", s.input(0), s.axis(s.input(0).rank), s.input(1))


@imports("GatherND", quantized=True)
def gather_nd(s: ImportContext) -> Value:
    return s.emit("GATHER_ND", s.input(0), s.input(1), s.integer("batch_dims"))


def _scattered(s: ImportContext, rows: Value, updates: Value) -> Value:
    reduction = s.choice("reduction", "none", "add", "mul", "max", "min")
    combine = Combine.REPLACE if reduction == "none" else Combine[reduction.upper()]
    if combine in (Combine.ADD, Combine.MUL):
        s.widen_integers()
    x = s.input(0)
    return s.emit("SCATTER_ND", x, rows, updates if s.qdq else updates.cast(x.kind), combine, out=s.result)


def _rows(s: ImportContext, indices: Value, axis: int) -> Value:
    """Indices along one axis as whole rows, in which the other axes keep each element's own place."""
    columns = [
        indices if each == axis else counting(s, indices.kind, extent, indices.rank - 1 - each)
        for each, extent in enumerate(indices.shape)
    ]
    return joined([reshaped(broadcast(x, indices.shape), *indices.shape, 1) for x in columns], -1)


@imports("ScatterND", quantized=True)
def scatter_nd(s: ImportContext) -> Value:
    return _scattered(s, s.input(1), s.input(2))


@imports("ScatterElements", "Scatter", quantized=True)
def scatter_elements(s: ImportContext) -> Value:
    rank = s.input(0).rank
    return _scattered(s, _rows(s, ranked(s.input(1), rank), s.axis(rank)), s.input(2))


@imports("TensorScatter", quantized=True)
def tensor_scatter(s: ImportContext) -> Value:
    cache, update, starts = s.input(0), s.input(1), s.optional(2)
    axis = s.axis(cache.rank, -2)
    require(axis, "its sequence runs along the axis of its batches")
    places = counting(s, I64, update.shape[axis])
    if starts:
        places = places + along(starts, 0, axis + 1)
    if s.choice("mode", "linear", "circular") == "circular":
        places = places.apply("FLOOR_MOD", cache.shape[axis])
    return _scattered(s, _rows(s, broadcast(places, update.shape[: axis + 1]), axis), update)


@imports("ReverseSequence", quantized=True)
def reverse_sequence(s: ImportContext) -> Value:
    x = s.input(0)
    time, batch = s.axis(2, 0, "time_axis"), s.axis(2, 1, "batch_axis")
    steps, lengths = counting(s, I64, x.shape[time], x.rank - 1 - time), along(s.input(1), batch, x.rank)
    places = where(steps < lengths, lengths - 1 - steps, steps)
    return s.emit("GATHER_ELEMENTS", x, time, broadcast(places, x.shape))


@imports("OneHot", parameters=[1])
def one_hot(s: ImportContext) -> Value:
    indices = s.input(0).cast(I64)
    axis = s.axis(indices.rank + 1, -1)
    depth = s.out.shape[axis]
    indices = reshaped(indices, *indices.shape[:axis], 1, *indices.shape[axis:])
    indices = where(indices < 0, indices + depth, indices)
    off, on = parts(s.input(2), 0, 2)
    return where(indices.compare("EQUAL", counting(s, I64, depth, indices.rank - 1 - axis)), on, off)
