"""Operations that copy elements to new places."""

import math

from harness.formats.tflite.builder import Builder, constant, integers
from harness.formats.tflite.exporter import lowering
from harness.formats.tflite.helpers import (
    emit_ranked,
    emit_unless_empty,
    int32,
    requantize,
    reshape,
)
from harness.formats.tflite.model import OptionTable
from harness.ir import Tensor
from harness.ir.axes import as_written
from harness.ir.ops.movement import ChannelShuffle, Concatenation, Pack, Reverse, Split, Tile, Transpose
from harness.ir.ops.padding import MirrorPad, Pad, PadV2
from harness.ir.ops.slicing import Slice, StridedSlice
from harness.ir.signature import U8


@lowering(Concatenation)
def concatenation(op: Concatenation, g: Builder) -> Tensor:
    # The kernel rescales uint8 alone.
    parts = [x if x.kind is U8 else requantize(g, x, op.output) for x in op.inputs]
    options = OptionTable("ConcatenationOptions", {"Axis": as_written(op.axis)})
    return g.emit(op.name, parts, op.output, options)


@lowering(Pack)
def pack(op: Pack, g: Builder) -> Tensor:
    options = OptionTable("PackOptions", {"ValuesCount": len(op.inputs), "Axis": as_written(op.axis)})
    return g.emit(op.name, op.inputs, op.output, options)


@lowering(Split)
def split(op: Split, g: Builder) -> list[Tensor]:
    options = OptionTable("SplitOptions", {"NumSplits": len(op.outputs)})
    return g.emit_many(op.name, [integers(as_written(op.axis)), op.input], op.outputs, options)


@lowering(Tile)
def tile(op: Tile, g: Builder) -> Tensor:
    return g.emit(op.name, [op.input, op.multiples], op.output)


@lowering(Transpose)
def permute(op: Transpose, g: Builder) -> Tensor:
    order = integers(range(op.input.rank)[::-1]) if op.permutation is None else op.permutation
    return emit_unless_empty(g, op.name, [op.input, int32(g, order)], op.output)


@lowering(Reverse)
def flip(op: Reverse, g: Builder) -> Tensor:
    return emit_unless_empty(g, "REVERSE_V2", [op.input, int32(g, op.axis)], op.output)


@lowering(ChannelShuffle)
def channel_shuffle(op: ChannelShuffle, g: Builder) -> Tensor:
    shape = op.input.shape
    if 0 in shape:  # TFLite 2.14's TRANSPOSE would divide by zero
        return g.stand_in("RESHAPE", [op.input, integers(shape)], op.output)
    before, after = math.prod(shape[: op.axis]), math.prod(shape[op.axis + 1 :])
    size = shape[op.axis] // op.groups
    grouped = reshape(g, op.input, (before, op.groups, size, after))
    out = op.output.with_shape((before, size, op.groups, after))
    return reshape(g, g.stand_in("TRANSPOSE", [grouped, integers([0, 2, 1, 3])], out), shape)


@lowering(Pad)
def pad_with_zero(op: Pad, g: Builder) -> Tensor:
    return g.emit(op.name, [op.input, op.paddings], op.output)


@lowering(PadV2)
def pad_with_value(op: PadV2, g: Builder) -> Tensor:
    return g.emit("PADV2", [op.input, op.paddings, constant(op.output, op.value)], op.output)


@lowering(MirrorPad)
def mirror_pad(op: MirrorPad, g: Builder) -> Tensor:
    return g.emit(
        op.name, [op.input, op.paddings], op.output, OptionTable("MirrorPadOptions", {"Mode": op.mode})
    )


@lowering(Slice)
def slice_(op: Slice, g: Builder) -> Tensor:
    return g.emit(op.name, [op.input, op.begin, op.size], op.output)


@lowering(StridedSlice)
def strided_slice(op: StridedSlice, g: Builder) -> Tensor:
    every = (1 << op.input.rank) - 1
    masks = {"BeginMask": op.begin_mask, "EndMask": op.end_mask, "ShrinkAxisMask": op.shrink_axis_mask}
    options = OptionTable("StridedSliceOptions", {name: mask & every for name, mask in masks.items()})
    inputs = [op.input, *(int32(g, x) for x in (op.begin, op.end, op.strides))]
    return emit_ranked(g, op.name, inputs, op.output, options, scalar=op.shrink_axis_mask & every == every)
