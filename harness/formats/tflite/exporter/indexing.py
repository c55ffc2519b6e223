"""Operations that read or write a tensor at given places."""

import math

import numpy as np

from harness.formats.tflite.builder import Builder, NotInTFLite, constant, integers
from harness.formats.tflite.exporter import lowering
from harness.formats.tflite.formulas import Value, real, truths
from harness.formats.tflite.helpers import broadcast_beyond, cast, concatenate, reshape
from harness.formats.tflite.versions import SINCE, takes
from harness.ir import Shape, Tensor, TensorType
from harness.ir.ops.indexing import Combine, DynamicUpdateSlice, GatherElements, GatherNd, ScatterNd
from harness.ir.signature import I32, I64, U8, U16

SINCE.update(
    DYNAMIC_UPDATE_SLICE={2: takes("int64", at=2), 3: takes("float16"), 4: takes("int16")},
    GATHER_ND={3: takes("int16"), 5: takes("bool")},
    UNSORTED_SEGMENT_MAX={},
    UNSORTED_SEGMENT_MIN={},
    UNSORTED_SEGMENT_PROD={},
)

_BY_SEGMENT = {
    Combine.MUL: ("UNSORTED_SEGMENT_PROD", "MUL"),
    Combine.MAX: ("UNSORTED_SEGMENT_MAX", "MAXIMUM"),
    Combine.MIN: ("UNSORTED_SEGMENT_MIN", "MINIMUM"),
}


def _from_start(g: Builder, indices: Tensor, extents: Shape) -> Tensor:
    """TFLite takes no index that counts from the end."""
    if g.is_constant(indices):
        return constant(indices.type, indices.values % extents)
    operands = broadcast_beyond(g, [indices, constant(indices.type, extents)], indices.shape, 4)
    return g.helper("FLOOR_MOD", operands, indices.type)


def _places(like: Tensor, shape: Shape, axes: slice) -> list[Tensor]:
    """For each of these axes, a column of where each element of the shape lies along it."""
    return [constant(like.type, each.reshape(-1, 1)) for each in np.indices(shape)[axes]]


def _refuse_uint16(op: GatherNd | GatherElements) -> None:
    if op.input.kind is U16:
        raise NotInTFLite("TFLite has no uint16 form of GATHER_ND")


@lowering(GatherNd)
def gather_nd(op: GatherNd, g: Builder) -> Tensor:
    """TFLite's has no batch axes, so each row of indices starts with its own batch."""
    _refuse_uint16(op)
    x, (*outer, depth), shared = op.input, op.indices.shape, op.batch_dims
    indices = _from_start(g, op.indices, x.shape[shared : shared + depth])
    if not shared:
        return g.emit(op.name, [x, indices], op.output)
    columns = [
        *_places(indices, tuple(outer), np.s_[:shared]),
        reshape(g, indices, (math.prod(outer), depth)),
    ]
    out = op.output.with_shape((math.prod(outer), *x.shape[shared + depth :]))
    return reshape(g, g.emit(op.name, [x, concatenate(g, columns, 1)], out), op.output.shape)


@lowering(GatherElements)
def gather_elements(op: GatherElements, g: Builder) -> Tensor:
    _refuse_uint16(op)
    count, columns = op.indices.type.size, _places(op.indices, op.indices.shape, np.s_[:])
    columns[op.axis] = _from_start(g, reshape(g, op.indices, (count, 1)), (op.input.shape[op.axis],))
    picked = g.stand_in("GATHER_ND", [op.input, concatenate(g, columns, 1)], op.output.with_shape((count,)))
    return reshape(g, picked, op.output.shape)


@lowering(ScatterNd)
def scatter_nd(op: ScatterNd, g: Builder) -> Tensor:
    """TFLite's adds the updates into zeros."""
    x, (*outer, depth) = real(g, op.input), op.indices.shape
    extents, inner, count = x.shape[:depth], x.shape[depth:], math.prod(outer)
    rows = _from_start(g, reshape(g, cast(g, op.indices, TensorType(I32)), (count, depth)), extents)
    updates = real(g, op.updates).reshape(count, *inner).tensor

    def scattered(values: Tensor) -> Value:
        shape = (*extents, *values.shape[1:])
        return Value(g, g.emit(op.name, [rows, values, integers(shape)], values.type.with_shape(shape)))

    if op.reduction is Combine.ADD:
        is_zero = g.is_constant(x.tensor) and not x.tensor.values.any()
        return (scattered(updates) if is_zero else x + scattered(updates)).stored(op.output)
    if op.reduction is Combine.REPLACE:
        hit = scattered(truths(g, np.ones((count, *[1] * len(inner)))).tensor)
        return scattered(updates).where(hit, x).stored(op.output)
    by_segment, combine = _BY_SEGMENT[op.reduction]
    if op.input.kind is I64:
        raise NotInTFLite(f"TFLite has no int64 form of {by_segment}")
    strides = np.array([math.prod(extents[axis + 1 :]) for axis in range(depth)])
    segments = (Value(g, rows) * strides).reduce("SUM", [1]).reshape(count).tensor
    out = updates.type.with_shape((math.prod(extents), *inner))
    combined = Value(g, g.stand_in(by_segment, [updates, segments, integers(out.shape[0])], out))
    return x.apply(combine, combined.reshape(*x.shape)).stored(op.output)


@lowering(DynamicUpdateSlice)
def dynamic_update_slice(op: DynamicUpdateSlice, g: Builder) -> Tensor:
    if op.input.kind not in (U8, U16):
        return g.emit(op.name, [op.input, op.update, op.starts], op.output)
    x, update = real(g, op.input).tensor, real(g, op.update).tensor
    return Value(g, g.emit(op.name, [x, update, op.starts], x.type)).stored(op.output)
