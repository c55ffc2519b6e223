"""Expanding a sparse tensor."""

import math

import numpy as np

from harness.ir import Array, Tensor
from harness.ir.ops.sparse import Densify, Format, Level
from harness.reference.machine import Machine
from harness.reference.ops import kernel


@kernel(Densify)
def densify(op: Densify, m: Machine) -> Tensor:
    shape = op.output.shape
    places = np.zeros(1, np.int64)  # where each node of the level lies in the flat result, from the root down
    for level in op.levels:
        places = _children(places, level, level.step * math.prod(shape[level.axis + 1 :]))
    values = m.load(op.input)
    dense = np.full(op.output.size, m.blank(op.input) + op.input.zero_point, values.dtype)
    dense[places] = values
    return m.store(dense.reshape(shape), op.output)


def _children(parents: Array, level: Level, stride: int) -> Array:
    if level.format is Format.DENSE:
        return np.add.outer(parents, np.arange(level.size) * stride).ravel()
    if level.segments is None or level.indices is None:  # it lists nothing
        return parents[:0]
    counts = np.diff(level.segments.values)
    return np.asarray(np.repeat(parents, counts) + level.indices.values.astype(np.int64) * stride)
