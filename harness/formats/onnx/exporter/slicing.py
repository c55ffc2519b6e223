"""Operations that cut a box out of a tensor, or add a border to it."""

from collections.abc import Sequence

import numpy as np

from harness.formats.onnx.builder import Builder, integers
from harness.formats.onnx.exporter import lowering
from harness.formats.onnx.helpers import cast, pads, reshape
from harness.ir import Tensor, TensorType
from harness.ir.ops.padding import Mirror, MirrorPad, Pad, PadV2
from harness.ir.ops.slicing import Slice, StridedSlice
from harness.ir.signature import I64
from harness.ir.types import ValueUnknown

_END = 2**31 - 1  # ONNX clamps an end to the extent


@lowering(Slice, any_extent=True)
def slice_(op: Slice, g: Builder) -> Tensor:
    if op.begin.known and op.size.known:
        boxes = zip(op.begin.values.tolist(), op.size.values.tolist(), strict=True)
        ranges = [range(start, _END if size < 0 else start + size) for start, size in boxes]
        return _box(g, op.input, ranges, op.output)
    if not op.output.is_complete:
        raise ValueUnknown
    begin = cast(g, op.begin, I64)
    return g.emit(
        "Slice", [op.input, begin, g.helper("Add", [begin, integers(op.output.shape)], begin.type)], op.output
    )


@lowering(StridedSlice)
def strided_slice(op: StridedSlice, g: Builder) -> Tensor:
    if op.slices is None:
        raise ValueUnknown
    ranges = [range(extent)[each] for extent, each in zip(op.input.shape, op.slices, strict=True)]
    box = _box(g, op.input, ranges, op.output.with_shape(tuple(map(len, ranges))))
    return reshape(g, box, op.output.shape)


def _box(g: Builder, x: Tensor, ranges: Sequence[range], out: TensorType) -> Tensor:
    if not ranges:
        return g.helper("Identity", [x], out)
    ranges = [each or range(0) for each in ranges]
    # A range that runs down to the first element stops at -1, which to ONNX is the last.
    ends = [
        each.stop if each.stop >= 0 else -extent - 1 for each, extent in zip(ranges, x.shape, strict=True)
    ]
    starts, steps = [each.start for each in ranges], [each.step for each in ranges]
    return g.emit("Slice", [x], out, starts=starts, ends=ends, axes=list(range(x.rank)), steps=steps)


@lowering(Pad, PadV2)
def pad(op: Pad | PadV2, g: Builder) -> Tensor:
    x = op.input
    if not x.rank:
        return g.helper("Identity", [x], op.output)
    inputs = [x, integers(pads(op.paddings.values.tolist()))]
    if isinstance(op, PadV2):
        inputs.append(Tensor(x.type.with_shape(()), np.asarray(op.value, x.kind.dtype)))
    return g.emit("Pad", inputs, op.output)


@lowering(MirrorPad)
def mirror_pad(op: MirrorPad, g: Builder) -> Tensor:
    x, paddings = op.input, op.paddings.values.tolist()
    if not x.rank:
        return g.helper("Identity", [x], op.output)
    if op.mode is Mirror.REFLECT or not np.any(paddings):
        return g.emit("Pad", [x], op.output, pads=pads(paddings), mode="reflect")
    if np.max(paddings) == 1:
        return g.emit("Pad", [x], op.output, pads=pads(paddings), mode="edge")
    for axis, pair in enumerate(paddings):  # Pad has no mode that mirrors the border element too
        if any(pair):
            places = np.pad(np.arange(x.shape[axis]), pair, "symmetric")
            out = x.type.with_shape((*x.shape[:axis], len(places), *x.shape[axis + 1 :]))
            x = g.helper("Gather", [x, integers(places)], out, axis=axis)
    return x
