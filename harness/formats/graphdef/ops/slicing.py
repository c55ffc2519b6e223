"""StridedSlice, whose masks spell a NumPy index."""

from dataclasses import dataclass, field

import numpy as np

from harness.formats.graphdef.builder import MOST_AXES, NodeBuilder, View
from harness.formats.graphdef.gathering import gathered
from harness.formats.graphdef.node import BadNode, NodeDef
from harness.formats.graphdef.ops import converts
from harness.ir import Shape
from harness.ir.signature import I32

_WHOLE = slice(None, None, 1)


@dataclass
class _Index:
    """A slice for each axis of the input, the axes that are then dropped, and the result's shape."""

    source: Shape
    slices: list[slice] = field(default_factory=list)
    dropped: list[int] = field(default_factory=list)
    shape: list[int] = field(default_factory=list)

    def keep(self, cut: slice) -> None:
        self.shape.append(len(range(self.source[len(self.slices)])[cut]))
        self.slices.append(cut)

    def pick(self, position: int, stride: int) -> None:
        axis = len(self.slices)
        extent = self.source[axis]
        if not -extent <= position < extent:
            raise BadNode(f"it takes element {position} of axis {axis}, which has {extent}")
        if stride < 0:
            raise BadNode(f"it drops axis {axis}, whose stride must then be positive")
        self.dropped.append(axis)
        self.slices.append(slice(position % extent, position % extent + 1, 1))


@converts("StridedSlice")
def strided_slice(b: NodeBuilder, node: NodeDef, x: View, begin: View, end: View, strides: View) -> View:
    starts = b.integers(begin, "begin")
    stops, steps = b.integers(end, "end", len(starts)), b.integers(strides, "list of strides", len(starts))
    index = _read_index(node, x.shape, list(zip(starts, stops, steps, strict=True)))
    shape = tuple(index.shape)
    if 0 in shape:
        return x.like(np.empty(0)).view(shape)
    if x.kind is I32:
        return gathered(b, lambda places: places[(*index.slices, ...)], shape, x)
    if x.rank <= MOST_AXES:
        return _slice(b, x.view(x.shape or (1,)), index.slices or [_WHOLE], index.dropped).view(shape)
    for axis in [axis for axis, cut in enumerate(index.slices) if cut != _WHOLE] or [0]:
        cut = _slice(b, x.around(axis), [_WHOLE, index.slices[axis], _WHOLE], [])
        x = cut.view((*x.shape[:axis], cut.shape[1], *x.shape[axis + 1 :]))
    return x.view(shape)


def _read_index(node: NodeDef, shape: Shape, entries: list[tuple[int, int, int]]) -> _Index:
    """Bit i of each mask is about entry i. After an ellipsis or a new axis, that is no longer axis i."""
    open_start, open_stop, ellipses, new_axes, picks = (
        {i for i in range(len(entries)) if node.integer(f"{name}_mask", 0) >> i & 1}
        for name in ("begin", "end", "ellipsis", "new_axis", "shrink_axis")
    )
    if len(ellipses) > 1:
        raise BadNode("its ellipsis_mask gives more than one ellipsis")
    unnamed = len(shape) - (len(entries) - len(ellipses | new_axes))
    if unnamed < 0:
        raise BadNode(f"it slices {len(shape) - unnamed} axes of a tensor that has {len(shape)}")
    index = _Index(shape)
    for i, (start, stop, step) in enumerate(entries):
        if i in ellipses:
            for _ in range(unnamed):
                index.keep(_WHOLE)
        elif i in new_axes:
            index.shape.append(1)
        elif not step:
            raise BadNode("its strides must not hold 0")
        elif i in picks:
            index.pick(start, step)
        else:
            index.keep(slice(None if i in open_start else start, None if i in open_stop else stop, step))
    while len(index.slices) < len(shape):
        index.keep(_WHOLE)
    return index


def _slice(b: NodeBuilder, x: View, slices: list[slice], dropped: list[int]) -> View:
    def within(bounds: list[int | None]) -> list[int]:
        """Beyond the axis every number means the same, and a large one overflows in a runtime."""
        return [min(max(bound or 0, -n - 1), n) for bound, n in zip(bounds, x.shape, strict=True)]

    def mask(bounds: list[int | None]) -> int:
        return sum(1 << axis for axis, bound in enumerate(bounds) if bound is None)

    starts, stops, steps = ([getattr(cut, part) for cut in slices] for part in ("start", "stop", "step"))
    masks = mask(starts), mask(stops), sum(1 << axis for axis in dropped)
    return b.emit("STRIDED_SLICE", x, within(starts), within(stops), within(steps), *masks)
