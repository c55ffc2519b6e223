"""Operations that read or write a tensor at given places."""

import numpy as np

from harness.formats.onnx.builder import Builder, integers
from harness.formats.onnx.exporter import lowering
from harness.formats.onnx.formulas import Value
from harness.formats.onnx.helpers import cast
from harness.ir import Tensor
from harness.ir.axes import as_written
from harness.ir.ops.indexing import Combine, DynamicUpdateSlice, GatherElements, GatherNd, ScatterNd
from harness.ir.signature import I64

_EXTREMA = 18  # the opset that added them to ScatterND's reductions


def as_int64(g: Builder, x: Tensor) -> Tensor:
    """A constant is converted here and now."""
    return integers(x.values) if g.is_constant(x) else cast(g, x, I64)


@lowering(GatherNd)
def gather_nd(op: GatherNd, g: Builder) -> Tensor:
    attributes = {"batch_dims": op.batch_dims} if op.batch_dims else {}
    return g.emit("GatherND", [op.input, as_int64(g, op.indices)], op.output, **attributes)


@lowering(GatherElements)
def gather_elements(op: GatherElements, g: Builder) -> Tensor:
    return g.emit("GatherElements", [op.input, op.indices], op.output, axis=as_written(op.axis))


@lowering(ScatterNd)
def scatter_nd(op: ScatterNd, g: Builder) -> Tensor:
    inputs = [op.input, as_int64(g, op.indices), op.updates]
    if op.reduction is Combine.REPLACE:
        return g.emit("ScatterND", inputs, op.output)
    since = _EXTREMA if op.reduction in (Combine.MAX, Combine.MIN) else 0
    return g.emit("ScatterND", inputs, op.output, reduction=op.reduction.name.lower(), since=since)


@lowering(DynamicUpdateSlice)
def dynamic_update_slice(op: DynamicUpdateSlice, g: Builder) -> Tensor:
    """A ScatterND, as PyTorch writes an assignment to a slice. The whole last axes need no index."""
    depth = max((axis + 1 for axis, last in enumerate(op.last_starts) if last), default=1)
    offsets, last = np.moveaxis(np.indices(op.update.shape[:depth]), 0, -1), np.array(op.last_starts[:depth])
    if g.is_constant(op.starts):
        indices = integers(offsets + np.clip(op.starts.values[:depth], 0, last))
    else:
        starts = Value(g, as_int64(g, op.starts)).cut(0, 0, depth)
        indices = (starts.apply("Max", 0).apply("Min", last) + offsets).tensor
    return g.helper("ScatterND", [op.input, indices, op.update], op.output)
