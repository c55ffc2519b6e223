"""Sampling an image at points that a tensor gives."""

import itertools
import math
from functools import reduce

import numpy as np

from harness.formats.onnx.importer.common import clipped, flattened, matmul, moved, parts, reshaped, where
from harness.formats.onnx.importer.context import ImportContext, Value, require
from harness.formats.onnx.importer.registry import imports
from harness.formats.onnx.importer.resize import cubic_pieces
from harness.ir.signature import I32


@imports("GridSample")
def grid_sample(s: ImportContext) -> Value:
    s.widen()
    x, grid = s.input(0), s.input(1)
    batches, _, *image = x.shape
    require(x.kind.is_float and x.size, "its input is empty, or no float")
    points = reshaped(grid, batches, math.prod(grid.shape[1:-1]), len(image))
    # The grid gives the last axis first.
    taps = [_taps(u, extent) for u, extent in zip(parts(points, 2, len(image))[::-1], image, strict=True)]
    pixels, terms = moved(flattened(x, 2), 1, 2), []
    for corner in itertools.product(*taps):
        place, weight = corner[0]
        for (index, share), extent in zip(corner[1:], image[1:], strict=True):
            place, weight = place * extent + index, weight * share
        terms.append(s.emit("GATHER_ND", pixels, place, 1) * weight)
    return reshaped(moved(reduce(Value.__add__, terms), 2, 1), *s.out.shape)


def _taps(u: Value, extent: int) -> list[tuple[Value, Value]]:
    """The index and the weight of each neighbour along one axis, of coordinates from -1 to 1."""
    s = u.context
    mode = s.choice("mode", "linear", "nearest", "cubic", "bilinear", "bicubic").removeprefix("bi")
    padding = s.choice("padding_mode", "zeros", "border", "reflection")
    low, width = (0.0, extent - 1) if s.flag("align_corners") else (-0.5, extent)
    position = (u + 1) / 2 * width + low

    def padded(x: Value) -> Value:
        if padding == "reflection" and width:
            x = (width + low) - ((x - low).apply("FLOOR_MOD", 2 * width) - width).apply("ABS")
        return clipped(x, 0, extent - 1)

    if mode == "nearest":
        found = [((position if padding == "zeros" else padded(position)).apply("ROUND"), u.like(1))]
    else:
        first = position.apply("FLOOR")
        past = position - first
        found = [(first, 1 - past), (first + 1, past)] if mode == "linear" else _cubic(first, past)
    taps = []
    for index, weight in found:
        inside = padded(index)
        taps.append(
            (
                inside.cast(I32),
                where(inside.compare("EQUAL", index), weight, 0) if padding == "zeros" else weight,
            )
        )
    return taps


def _cubic(first: Value, past: Value) -> list[tuple[Value, Value]]:
    def weight(polynomial: list[float], distance: Value) -> Value:
        return reduce(
            lambda value, term: value * distance + term, polynomial[1:], distance.like(polynomial[0])
        )

    near, far = cubic_pieces(-0.75)
    weights = weight(far, past + 1), weight(near, past), weight(near, 1 - past), weight(far, 2 - past)
    return [(first + offset, each) for offset, each in enumerate(weights, -1)]


@imports("AffineGrid", parameters=[1])
def affine_grid(s: ImportContext) -> Value:
    s.widen()
    image = s.out.shape[1:-1]
    s.reserve(*image, len(image) + 1)
    ends = [1 if s.flag("align_corners") else 1 - 1 / extent for extent in image]
    lines = [np.linspace(-end, end, extent) for end, extent in zip(ends, image, strict=True)]
    points = np.stack([*np.meshgrid(*lines, indexing="ij")[::-1], np.ones(image)], -1)
    theta = s.input(0)
    return reshaped(matmul(theta.like(points.reshape(-1, len(image) + 1)), theta, False, True), *s.out.shape)
