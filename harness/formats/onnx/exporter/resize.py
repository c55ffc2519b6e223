"""Resizing images."""

from typing import Any

import numpy as np

from harness.formats.onnx.builder import Builder, integers
from harness.formats.onnx.exporter import lowering
from harness.formats.onnx.helpers import cut, from_nchw, nchw_type, to_nchw
from harness.ir import Array, Tensor
from harness.ir.attributes import Sampling
from harness.ir.ops.resize import Resize, ResizeBilinear, ResizeNearestNeighbor
from harness.reference.machine import Machine

_COORDINATES = {
    Sampling.ORIGIN: "asymmetric",
    Sampling.ALIGN_CORNERS: "align_corners",
    Sampling.HALF_PIXEL: "half_pixel",
}


@lowering(ResizeBilinear, any_extent=True)
def resize_bilinear(op: ResizeBilinear, g: Builder) -> Tensor:
    return _resize(op, g, mode="linear")


@lowering(ResizeNearestNeighbor, any_extent=True)
def resize_nearest_neighbor(op: ResizeNearestNeighbor, g: Builder) -> Tensor:
    axes = list(zip(op.layout.split(op.input.shape)[1:3], op.size, strict=True))
    places = [np.minimum(Machine().sample_positions(a, b, op.sampling, nearest=True), a - 1) for a, b in axes]
    if all(
        np.array_equal(found, _exact_places(*axis, op.sampling))
        for found, axis in zip(places, axes, strict=True)
    ):
        rounding = "floor" if op.sampling is Sampling.ORIGIN else "round_prefer_ceil"
        return _resize(op, g, mode="nearest", nearest_mode=rounding)
    # At these sizes float32 rounding makes NNAPI copy a pixel that a correct Resize would not.
    x = op.input
    for axis, found in zip(op.layout.split((0, 1, 2, 3))[1:3], places, strict=True):
        out = x.type.with_shape((*x.shape[:axis], len(found), *x.shape[axis + 1 :]))
        x = g.helper("Gather", [x, integers(found)], out, axis=axis)
    return x


def _exact_places(extent: int, size: int, sampling: Sampling) -> Array:
    """The pixels that Resize copies along one axis, without rounding errors."""
    steps = np.arange(size)
    if sampling is Sampling.HALF_PIXEL:
        return (2 * steps + 1) * extent // (2 * size)
    if sampling is Sampling.ALIGN_CORNERS and size > 1:
        return (2 * steps * (extent - 1) + size - 1) // (2 * (size - 1))
    return steps * extent // size


def _resize(op: Resize, g: Builder, **attributes: Any) -> Tensor:
    x, out = to_nchw(g, op.input, op.layout), nchw_type(op.output, op.layout)
    for axis in (2, 3):
        if op.sampling is Sampling.ALIGN_CORNERS and out.shape[axis] == 1:
            x = cut(g, x, axis, 0, 1)  # NNAPI takes the first pixel, where ONNX's formula divides by 0
    attributes["coordinate_transformation_mode"] = _COORDINATES[op.sampling]
    sizes = out.shape
    if x in g.unsized:
        sizes, attributes["axes"] = op.size, (2, 3)
    return from_nchw(g, g.emit("Resize", [x, None, None, integers(sizes)], out, **attributes), op.layout)
