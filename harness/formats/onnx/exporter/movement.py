"""Operations that copy elements to new places."""

import math
from typing import Any

from harness.formats.onnx.builder import Builder
from harness.formats.onnx.exporter import lowering
from harness.formats.onnx.helpers import joined_shape, permuted, reshape, reverse
from harness.ir import Tensor
from harness.ir.axes import as_written
from harness.ir.ops.movement import ChannelShuffle, Concatenation, Pack, Reverse, Split, Tile, Transpose


@lowering(Concatenation, any_extent=True)
def concatenation(op: Concatenation, g: Builder) -> Tensor:
    out = op.output.with_shape(joined_shape(g, op.inputs, op.axis))
    return g.emit("Concat", op.inputs, out, axis=as_written(op.axis))


@lowering(Pack)
def pack(op: Pack, g: Builder) -> Tensor:
    shape = (*op.output.shape[: op.axis], 1, *op.output.shape[op.axis + 1 :])
    axis = as_written(op.axis)
    parts = [g.helper("Unsqueeze", [x], x.type.with_shape(shape), axes=[axis]) for x in op.inputs]
    return g.helper("Concat", parts, op.output, axis=axis)


@lowering(Split)
def split(op: Split, g: Builder) -> list[Tensor]:
    extents = [out.shape[op.axis] for out in op.outputs]
    return g.emit_many("Split", [op.input], op.outputs, axis=as_written(op.axis), split=extents)


@lowering(Tile)
def tile(op: Tile, g: Builder) -> Tensor:
    return g.emit("Tile", [op.input], op.output, repeats=op.multiples.values)


@lowering(Transpose, any_extent=True)
def transpose_(op: Transpose, g: Builder) -> Tensor:
    order = op.permutation.values.tolist() if op.permutation else list(reversed(range(op.input.rank)))
    attributes: dict[str, Any] = {"perm": order} if order else {}
    return g.emit("Transpose", [op.input], op.output, **attributes)


@lowering(Reverse)
def reverse_(op: Reverse, g: Builder) -> Tensor:
    return reverse(g, op.input, op.axis.values.item())


@lowering(ChannelShuffle)
def channel_shuffle(op: ChannelShuffle, g: Builder) -> Tensor:
    shape = op.input.shape
    before, after = math.prod(shape[: op.axis]), math.prod(shape[op.axis + 1 :])
    groups = reshape(g, op.input, (before, op.groups, shape[op.axis] // op.groups, after))
    order = (0, 2, 1, 3)
    return reshape(g, g.helper("Transpose", [groups], permuted(groups.type, order), perm=order), shape)
