"""DENSIFY. ONNX's sparse tensors are constants, so the model walks the tree of levels itself."""

import math

import numpy as np

from harness.formats.onnx.builder import Builder, constant
from harness.formats.onnx.exporter import lowering
from harness.formats.onnx.formulas import Value
from harness.formats.onnx.helpers import reshape
from harness.ir import Tensor
from harness.ir.ops.sparse import Densify, Format, Level
from harness.ir.signature import I32
from harness.ir.types import ValueUnknown


@lowering(Densify)
def densify(op: Densify, g: Builder) -> Tensor:
    x, shape = op.input, op.output.shape
    if not op.levels:
        raise ValueUnknown
    blank = Tensor(
        x.type.with_shape((op.output.size,)), np.full(op.output.size, x.zero_point).astype(x.kind.dtype)
    )
    if not x.type.size:
        return reshape(g, blank, shape)
    places = Value(g, constant(I32, [0]))  # of each node of a level in the flat result
    for level in op.levels:
        places = _children(places, level, level.step * math.prod(shape[level.axis + 1 :]))
    return reshape(g, g.helper("ScatterElements", [blank, places.tensor, x], blank.type), shape)


def _children(parents: Value, level: Level, stride: int) -> Value:
    g, (count,) = parents.g, parents.shape
    if level.format is Format.DENSE or level.segments is None or level.indices is None:
        return (parents.reshape(count, 1) + np.arange(level.size) * stride).reshape(count * level.size)
    # A node's parent is the number of segments that end at or before it.
    (nodes,), ends = level.indices.shape, Value(g, level.segments).cut(0, 1, count + 1)
    marks = ends.like(np.zeros(nodes + 1))
    marks = marks.apply("ScatterElements", ends, np.ones(count), shape=marks.shape, reduction="add")
    return parents.take(marks.apply("CumSum", 0).cut(0, 0, nodes)) + Value(g, level.indices) * stride
