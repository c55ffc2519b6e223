"""Pools. Those that no operation of ours takes become a reduction over their patches."""

import math
from collections.abc import Sequence

import numpy as np

from harness.formats.onnx.importer.common import counting, flattened, gathered, padded, reshaped
from harness.formats.onnx.importer.context import ImportContext, Results, Value, plain, require
from harness.formats.onnx.importer.registry import imports
from harness.formats.onnx.importer.windows import (
    Axis,
    as_plane,
    from_nhwc,
    patches,
    read_axes,
    tap_table,
    to_nhwc,
)
from harness.ir import TensorType
from harness.ir.attributes import Activation
from harness.ir.signature import I64


def _axes(s: ImportContext) -> list[Axis]:
    if not s.has("kernel_shape"):  # a global pool
        return [Axis(extent, 1, extent) for extent in s.input(0).shape[2:]]
    return read_axes(s, s.integers("kernel_shape"))


def _is_planar(axes: Sequence[Axis]) -> bool:
    return len(axes) <= 2 and all(axis.dilation == 1 for axis in axes)


def _planar(operation: str, x: Value, axes: Sequence[Axis], out: TensorType | None = None) -> Value:
    s, (rows, columns) = x.context, as_plane(axes)
    padding = columns.before, columns.overhang, rows.before, rows.overhang
    window = *padding, columns.stride, rows.stride, columns.size, rows.size
    return from_nhwc(s.emit(operation, to_nhwc(x), *window, Activation.NONE, out=out), s.out.shape)


@imports("MaxPool", "GlobalMaxPool", quantized=True)
def max_pool(s: ImportContext) -> Results:
    x, axes = s.input(0), _axes(s)
    if _is_planar(axes) and s.output(1) is None:
        return _planar("MAX_POOL_2D", x, axes)
    places, inside = tap_table(s, axes)
    require(inside.any(0).all(), "one of its windows holds only padding")
    taps = gathered(flattened(x, 2), 2, places)
    y = reshaped(s.emit("REDUCE_MAX", taps, [2], False), *s.out.shape)
    if s.output(1) is None:
        return y
    image = x.shape[2:]
    if s.flag("storage_order"):
        require(len(image) <= 2, "it counts the places of a volume by columns")
        places = np.ravel_multi_index(np.unravel_index(places, image), image, order="F")
    # The winning tap gives a place in the table, which gives one in the image.
    count = places.shape[1]
    winners = s.helper("ARGMAX", taps, 2, out=plain(I64)) * count + counting(s, I64, count)
    found = s.helper("GATHER", s.constant(plain(I64), places.ravel()), 0, winners)
    planes = reshaped(counting(s, I64, x.shape[0] * x.shape[1]), *x.shape[:2], 1)
    return y, reshaped(found + planes * math.prod(image), *s.out.shape)


@imports("AveragePool", "GlobalAveragePool", quantized=True)
def average_pool(s: ImportContext) -> Value:
    x, axes = s.input(0), _axes(s)
    if not _is_planar(axes):
        s.widen()
        x = s.input(0)
    if s.flag("count_include_pad"):  # but what `ceil_mode` adds is not counted
        is_disputed = any(axis.dilation > 1 and axis.overhang > axis.after for axis in axes)
        require(not is_disputed, "ONNX's tests and ONNX Runtime count its padding in different ways")
        x = padded(x, [(axis.before, axis.after) for axis in axes])
        axes = [a._replace(extent=n, before=0, after=0) for a, n in zip(axes, x.shape[2:], strict=True)]
    if _is_planar(axes):
        return _planar("AVERAGE_POOL_2D", x, axes, s.out)
    counts = tap_table(s, axes)[1].sum(0)
    require(counts.all(), "one of its windows holds only padding")
    return reshaped(s.emit("REDUCE_SUM", patches(x, axes), [2], False) / counts, *s.out.shape)


@imports("LpPool", "GlobalLpPool")
def lp_pool(s: ImportContext) -> Value:
    s.widen()
    p = s.integer("p", 2)
    sums = s.emit("REDUCE_SUM", patches(s.input(0).apply("ABS").apply("POW", p), _axes(s)), [2], False)
    return reshaped(sums.apply("POW", 1 / p), *s.out.shape)
