"""Operators that copy elements to places that are known before the model runs."""

import itertools

import numpy as np

from harness.formats.onnx.importer.common import (
    NHWC,
    counting,
    gathered,
    moved,
    padded,
    ranked,
    reshaped,
    sliced,
    where,
)
from harness.formats.onnx.importer.context import ImportContext, Results, Value, require
from harness.formats.onnx.importer.registry import imports
from harness.ir.ops.padding import Mirror
from harness.ir.signature import I32, I64


@imports("Transpose", quantized=True)
def transpose(s: ImportContext) -> Value:
    x = s.input(0)
    return s.emit("TRANSPOSE", x, s.integers("perm", range(x.rank)[::-1])) if x.rank else x


@imports("Concat", quantized=True)
def concat(s: ImportContext) -> Value:
    return s.emit("CONCATENATION", *s.every_input(), s.axis(s.input(0).rank), out=s.out)


@imports("Split", parameters=[1], quantized=True)
def split(s: ImportContext) -> Results:
    x, count = s.input(0), len(s.outputs)
    axis = s.axis(x.rank)
    extent = x.shape[axis]
    size = -(-extent // count)
    sizes = s.integers("split", [min(size, max(extent - part * size, 0)) for part in range(count)], at=1)
    require(sum(sizes) == extent and min(sizes) >= 0, f"its parts are {sizes}, of {extent} elements")
    if sizes == [size] * count and all(s.outputs):
        return s.emit_many("SPLIT", [x, axis, count], [None] * count)
    return [sliced(x, axis, end - n, n) for n, end in zip(sizes, itertools.accumulate(sizes), strict=True)]


@imports("Tile", parameters=[1], quantized=True)
def tile(s: ImportContext) -> Value:
    return s.emit("TILE", s.input(0), s.integers("repeats", at=1))


@imports("Slice", parameters=[1, 2, 3, 4], quantized=True)
def slice_box(s: ImportContext) -> Value:
    x, starts, ends = s.input(0), s.integers("starts", at=1), s.integers("ends", at=2)
    axes, steps = s.axes(x.rank, at=3) or range(len(starts)), s.integers("steps", [1] * len(starts), at=4)
    taken = [range(extent) for extent in x.shape]
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        # Unlike Python, ONNX moves a start that is before the first element onto it.
        found = taken[axis][max(start, -x.shape[axis]) : end : step]
        taken[axis] = found if len(found) > 1 else range(found[0], found[0] + 1) if found else range(0)
    begin, strides = [each.start for each in taken], [each.step for each in taken]
    if set(strides) <= {1}:
        return s.emit("SLICE", x, begin, [len(each) for each in taken])
    end_mask = sum(1 << axis for axis, each in enumerate(taken) if each.stop < 0)
    return s.emit("STRIDED_SLICE", x, begin, [each.stop for each in taken], strides, 0, end_mask, 0)


@imports("Pad", parameters=[1, 2, 3], quantized=True)
def pad(s: ImportContext) -> Value:
    x, amounts = s.input(0), s.integers("pads", at=1)
    axes, mode = (
        s.axes(x.rank, at=3) or range(x.rank),
        s.choice("mode", "constant", "reflect", "edge", "wrap"),
    )
    pads = [(0, 0)] * x.rank
    for axis, before, after in zip(axes, amounts[: len(axes)], amounts[len(axes) :], strict=True):
        left = x.shape[axis] + min(before, 0) + min(after, 0)
        require(left >= 0, "it crops more than there is")
        x, pads[axis] = sliced(x, axis, max(-before, 0), left), (max(before, 0), max(after, 0))
    if mode == "constant":
        return _pad_with_value(s, x, pads)
    if mode == "reflect" and all(max(pair) < extent for pair, extent in zip(pads, x.shape, strict=True)):
        return s.emit("MIRROR_PAD", x, pads, Mirror.REFLECT)
    for axis, pair in enumerate(pads):
        if any(pair):
            s.reserve(x.shape[axis] + sum(pair))
            x = gathered(x, axis, np.pad(np.arange(x.shape[axis]), pair, mode))  # type: ignore[call-overload]
    return x


def _pad_with_value(s: ImportContext, x: Value, pads: list[tuple[int, int]]) -> Value:
    given = s.optional(2)
    value = 0 if given and not given.size else s.real("value", at=2)
    if not value:
        return s.emit("PAD", x, pads)
    if x.kind.is_quantized:
        value = np.clip(np.rint(value / x.type.scale) + x.type.zero_point, *x.kind.bounds)
    return s.emit("PAD_V2", x, pads, value if x.kind.is_float else int(value))


@imports("CenterCropPad", parameters=[1], quantized=True)
def center_crop_pad(s: ImportContext) -> Value:
    x, pads = s.input(0), []
    for axis, (extent, size) in enumerate(zip(x.shape, s.out.shape, strict=True)):
        x = sliced(x, axis, max(extent - size, 0) // 2, min(extent, size))
        added = max(size - extent, 0)
        pads.append((added // 2, added - added // 2))
    return padded(x, pads)


@imports("DepthToSpace", quantized=True)
def depth_to_space(s: ImportContext) -> Value:
    x, block = ranked(s.input(0), 4), s.integer("blocksize")
    if s.choice("mode", "DCR", "CRD") == "CRD":
        x = _regrouped(x, x.shape[1] // block**2)
    return moved(s.emit("DEPTH_TO_SPACE", moved(x, 1, 3), block, NHWC), 3, 1)


@imports("SpaceToDepth", quantized=True)
def space_to_depth(s: ImportContext) -> Value:
    x, block = ranked(s.input(0), 4), s.integer("blocksize")
    y = moved(s.emit("SPACE_TO_DEPTH", moved(x, 1, 3), block, NHWC), 3, 1)
    return _regrouped(y, block**2) if s.choice("mode", "DCR", "CRD") == "CRD" else y


def _regrouped(x: Value, groups: int) -> Value:
    """Channels that count as [groups, members], as ones that count as [members, groups]."""
    return x.context.helper("CHANNEL_SHUFFLE", x, groups, 1)


@imports("Trilu")
def trilu(s: ImportContext) -> Value:
    x, k = s.input(0), s.optional(1)
    kind = I64 if k else I32
    diagonal = counting(s, kind, x.shape[-1]) - counting(s, kind, x.shape[-2], 1)
    kept = diagonal.compare(
        "GREATER_EQUAL" if s.flag("upper", True) else "LESS_EQUAL", reshaped(k) if k else 0
    )
    return where(kept, x, 0)
