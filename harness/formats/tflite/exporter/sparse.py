"""DENSIFY. TFLite's operator of that name only unpacks a constant, so the model walks the tree itself."""

import math

import numpy as np

from harness.formats.tflite.builder import Builder, Inexpressible, NotInTFLite, constant, integers
from harness.formats.tflite.exporter import lowering
from harness.formats.tflite.helpers import (
    concatenate,
    crop,
    fused,
    reshape,
)
from harness.formats.tflite.model import OptionTable
from harness.ir import Tensor, TensorType
from harness.ir.ops.sparse import Densify, Format, Level
from harness.ir.signature import I32, U16


@lowering(Densify)
def densify(op: Densify, g: Builder) -> Tensor:
    x, shape = op.input, op.output.shape
    if x.kind is U16:
        raise NotInTFLite("TFLite has no operator that moves uint16 elements as DENSIFY does")
    if not op.levels:
        raise Inexpressible("the format of DENSIFY's input is computed at run time")
    (count,) = x.shape
    zero = constant(x.type, [x.zero_point])
    if not count:
        return g.stand_in("BROADCAST_TO", [zero, integers(shape)], op.output)
    places = integers([0])  # of each node of a level in the flat result
    for level in op.levels:
        places = _children(g, places, level, level.step * math.prod(shape[level.axis + 1 :]))
    # Every element of the result reads a stored value, or the 0 that follows them.
    inputs = [places, integers([op.output.size]), integers(range(count)), integers(count)]
    flat = g.helper("SPARSE_TO_DENSE", inputs, _vector(op.output.size), OptionTable("SparseToDenseOptions"))
    operands = [concatenate(g, [x, zero], 0), reshape(g, flat, shape)]
    return g.stand_in("GATHER", operands, op.output, OptionTable("GatherOptions"))


def _vector(length: int) -> TensorType:
    return TensorType(I32, (length,))


def _children(g: Builder, parents: Tensor, level: Level, stride: int) -> Tensor:
    (count,) = parents.shape
    if level.format is Format.DENSE or level.segments is None or level.indices is None:
        operands = [reshape(g, parents, (count, 1)), integers(np.arange(level.size) * stride)]
        grid = g.helper("ADD", operands, TensorType(I32, (count, level.size)), fused("AddOptions"))
        return reshape(g, grid, (count * level.size,))
    out = _vector(level.indices.shape[0])
    owners = _owners(g, level.segments, out.size)
    starts = g.helper("GATHER", [parents, owners], out, OptionTable("GatherOptions"))
    offsets = g.helper("MUL", [level.indices, integers([stride])], out, fused("MulOptions"))
    return g.helper("ADD", [starts, offsets], out, fused("AddOptions"))


def _owners(g: Builder, segments: Tensor, nodes: int) -> Tensor:
    """Each node's parent, which is the number of segments that end at or before it."""
    parents = segments.shape[0] - 1
    ends = reshape(g, crop(g, segments, [1], (parents,)), (parents, 1))
    marks = g.helper(
        "SCATTER_ND", [ends, integers(np.ones(parents)), integers([nodes + 1])], _vector(nodes + 1)
    )
    totals = g.helper("CUMSUM", [marks, integers(0)], marks.type, OptionTable("CumsumOptions"))
    return crop(g, totals, [0], (nodes,))
