"""Operations that reshape, join, reorder or pad."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from harness.formats.graphdef.builder import MOST_AXES, NodeBuilder, View
from harness.formats.graphdef.gathering import gathered
from harness.formats.graphdef.node import BadNode, NodeDef, quoted
from harness.formats.graphdef.ops import converts
from harness.ir import Array, Shape
from harness.ir.attributes import Pair
from harness.ir.ops.padding import Mirror
from harness.ir.signature import F16, I32


def forward(axis: int, rank: int) -> int:
    """An axis that may count from the end, as one that counts from the start."""
    if not -rank <= axis < rank:
        raise BadNode(f"it names axis {axis} of a tensor with {rank} axes")
    return axis % rank


def is_plain(x: View) -> bool:
    """Whether NNAPI's older operations take a tensor as it is."""
    return x.kind is not I32 and 1 <= x.rank <= MOST_AXES


@converts("Reshape")
def reshape(b: NodeBuilder, node: NodeDef, x: View, shape: View) -> View:
    asked = b.integers(shape, "shape")
    given = math.prod(n for n in asked if n != -1)
    extents = tuple(x.size // max(given, 1) if n == -1 else n for n in asked)
    if asked.count(-1) > 1 or min(extents, default=0) < 0 or math.prod(extents) != x.size:
        raise BadNode(f"it cannot give the shape {asked} to a tensor of shape {list(x.shape)}")
    return b.reshape(x, extents) if x.size else x.view(extents)


@converts("ExpandDims")
def expand_dims(b: NodeBuilder, node: NodeDef, x: View, axis: View) -> View:
    at = forward(b.integers(axis, "axis", 1)[0], x.rank + 1)
    shape = (*x.shape[:at], 1, *x.shape[at:])
    return b.emit("EXPAND_DIMS", x, at) if 0 < x.rank < MOST_AXES else b.reshape(x, shape)


@converts("Squeeze")
def squeeze(b: NodeBuilder, node: NodeDef, x: View) -> View:
    ones = {axis for axis, n in enumerate(x.shape) if n == 1}
    axes = {forward(axis, x.rank) for axis in node.integers("squeeze_dims", ())} or ones
    if wide := axes - ones:
        raise BadNode(f"it drops axis {min(wide)} of {list(x.shape)}, but only an extent of 1 can be dropped")
    shape = tuple(n for axis, n in enumerate(x.shape) if axis not in axes)
    return b.emit("SQUEEZE", x, sorted(axes)).view(shape) if axes and is_plain(x) else b.reshape(x, shape)


@converts("ConcatV2")
def concat(b: NodeBuilder, node: NodeDef, first: View, second: View, *rest: View) -> View:
    parts = [first, second, *rest]
    axis = parts.pop()
    at = forward(b.integers(axis, "axis", 1)[0], first.rank)
    _check_alike(node, parts, lambda x: (x.rank, *x.shape[:at], *x.shape[at + 1 :]))
    shape = (*first.shape[:at], sum(x.shape[at] for x in parts), *first.shape[at + 1 :])
    parts = [x for x in parts if x.size]
    if len(parts) < 2:
        return b.reshape(parts[0], shape) if parts else first.view(shape)
    if first.kind is I32:
        return gathered(b, lambda *places: np.concatenate(places, at), shape, *parts)
    if is_plain(first):
        return b.emit("CONCATENATION", *parts, at)
    return b.emit("CONCATENATION", *(x.around(at) for x in parts), 1).view(shape)


@converts("Pack")
def pack(b: NodeBuilder, node: NodeDef, first: View, *rest: View) -> View:
    parts, at = (first, *rest), forward(node.integer("axis", 0), first.rank + 1)
    _check_alike(node, parts, lambda x: x.shape)
    before, after = first.shape[:at], first.shape[at:]
    if 0 < first.rank < MOST_AXES:
        return b.emit("PACK", at, *parts)
    rows = (x.view((math.prod(before), math.prod(after)) if x.rank else (1,)) for x in parts)
    return b.emit("PACK", 1, *rows).view((*before, len(parts), *after))


@converts("Transpose")
def transpose(b: NodeBuilder, node: NodeDef, x: View, permutation: View) -> View:
    listed = b.integers(permutation, "permutation", x.rank)
    axes = [forward(axis, x.rank) for axis in listed]
    if len(set(axes)) != x.rank:
        raise BadNode(f"its permutation {listed} must name each axis once")
    if is_plain(x):
        return b.emit("TRANSPOSE", x, axes)
    shape = tuple(x.shape[axis] for axis in axes)
    runs = _runs(x.shape, axes)
    merged = x.view([math.prod(x.shape[axis] for axis in run) for run in sorted(runs)] or [1])
    if is_plain(merged):
        return b.emit("TRANSPOSE", merged, [sorted(runs).index(run) for run in runs] or [0]).view(shape)
    return gathered(b, lambda places: places.transpose(axes), shape, x)


@converts("Pad")
def pad(b: NodeBuilder, node: NodeDef, x: View, paddings: View) -> View:
    rows = _paddings(b, x, paddings)
    return _filled(b, x, rows, x.like(0)) if x.kind is I32 else _padded(b, "PAD", x, rows)


@converts("PadV2")
def pad_v2(b: NodeBuilder, node: NodeDef, x: View, paddings: View, value: View) -> View:
    rows = _paddings(b, x, paddings)
    if value.size != 1 or value.kind is not x.kind:
        raise BadNode(f"its value, {quoted(value.name)}, must be a scalar of the type that it pads")
    if x.kind is I32 or not b.is_constant(value):
        return _filled(b, x, rows, value)
    fill = b.scalar(value, "value")
    return _padded(b, "PAD_V2", x, rows, np.float16(fill) if x.kind is F16 else fill)


@converts("MirrorPad")
def mirror_pad(b: NodeBuilder, node: NodeDef, x: View, paddings: View) -> View:
    mode = Mirror[node.choice("mode", [each.name for each in Mirror])]
    return _padded(b, "MIRROR_PAD", x, _paddings(b, x, paddings), mode)


def _check_alike(node: NodeDef, parts: Sequence[View], outline: Callable[[View], Shape]) -> None:
    if (count := node.integer("N", len(parts))) != len(parts):
        raise BadNode(f'attribute "N" is {count}, but it joins {len(parts)} tensors')
    for x in parts:
        if x.kind is not parts[0].kind or outline(x) != outline(parts[0]):
            first, other = (f"{quoted(v.name)} ({v.kind}{list(v.shape)})" for v in (parts[0], x))
            raise BadNode(f"it cannot join {first} and {other}")


def _runs(shape: Shape, axes: Sequence[int]) -> list[list[int]]:
    """A permutation's stretches of axes that stay neighbours. Axes of extent 1 do not matter."""
    wide = [axis for axis in axes if shape[axis] != 1]
    following = dict(zip(sorted(wide), sorted(wide)[1:], strict=False))
    runs: list[list[int]] = []
    for axis in wide:
        if runs and following.get(runs[-1][-1]) == axis:
            runs[-1].append(axis)
        else:
            runs.append([axis])
    return runs


def _paddings(b: NodeBuilder, x: View, paddings: View) -> list[Pair]:
    if paddings.shape != (x.rank, 2):
        raise BadNode(f"its paddings have shape {list(paddings.shape)}, but must have {[x.rank, 2]}")
    flat = b.integers(paddings, "list of paddings")
    if min(flat, default=0) < 0:
        raise BadNode(f"its paddings hold {min(flat)}, but must not be negative")
    return list(zip(flat[::2], flat[1::2], strict=True))


def _padded(b: NodeBuilder, operation: str, x: View, rows: list[Pair], *settings: float | np.float16) -> View:
    if x.rank <= MOST_AXES:
        result = b.emit(operation, x, rows or [(0, 0)], *settings)
        return result if x.rank else result.view(())
    for axis in [axis for axis, row in enumerate(rows) if any(row)] or [0]:
        shape = (*x.shape[:axis], x.shape[axis] + sum(rows[axis]), *x.shape[axis + 1 :])
        x = b.emit(operation, x.around(axis), [(0, 0), rows[axis], (0, 0)], *settings).view(shape)
    return x


def _filled(b: NodeBuilder, x: View, rows: list[Pair], value: View) -> View:
    def move(places: Array, fill: Array) -> Array:
        return np.pad(places, rows, constant_values=fill.item()) if rows else places

    return gathered(b, move, tuple(n + sum(row) for n, row in zip(x.shape, rows, strict=True)), x, value)
