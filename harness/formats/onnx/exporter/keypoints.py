"""The peak of a heatmap, found to a fraction of a pixel by fitting a quadratic to its neighbours."""

from collections.abc import Sequence

import numpy as np

from harness.formats.onnx.boxes import halves
from harness.formats.onnx.builder import Builder
from harness.formats.onnx.exporter import lowering
from harness.formats.onnx.formulas import Value, join
from harness.formats.onnx.helpers import to_nchw
from harness.ir import Tensor
from harness.ir.ops.detection import HeatmapMaxKeypoint
from harness.ir.signature import F16

_LONGEST_STEP = 1.5  # pixels


@lowering(HeatmapMaxKeypoint)
def heatmap_max_keypoint(op: HeatmapMaxKeypoint, g: Builder) -> list[Tensor]:
    heatmaps = Value(g, to_nchw(g, op.heatmaps, op.layout))
    count, keypoints, size, _ = heatmaps.shape
    flat = heatmaps.reshape(count, keypoints, size * size)
    peak = flat.argmax(2)

    # For each pixel, the places of the 3 by 3 around it, mirrored at the border, and its own centre.
    places = np.pad(np.arange(size * size).reshape(size, size), 1, "reflect")
    around = peak.like(np.lib.stride_tricks.sliding_window_view(places, (3, 3)).reshape(-1, 9)).take(peak)
    centers = flat.like(np.indices((size, size))[::-1].reshape(2, -1).T + 0.5).take(peak)
    grid = flat.apply("GatherElements", around, shape=around.shape, axis=2)
    score, step = _summit(
        [grid.cut(2, i, i + 1) for i in range(9)], 1e-3 if op.heatmaps.kind is F16 else 1e-5
    )

    low, high = halves(Value(g, op.boxes).reshape(count, 1, 4))
    positions = low + (centers + step) / size * (high - low)
    return [score.reshape(count, keypoints).stored(op.outputs[0]), positions.stored(op.outputs[1])]


def _summit(grid: Sequence[Value], epsilon: float) -> tuple[Value, Value]:
    """One Newton step from the middle: the value there, and the step as (x, y)."""
    top_left, top, top_right, left, middle, right, bottom_left, bottom, bottom_right = grid
    fx, fy = (right - left) * 0.5, (bottom - top) * 0.5
    fxx, fyy = left - middle * 2 + right, top - middle * 2 + bottom
    fxy = (bottom_right - bottom_left - top_right + top_left) * 0.25

    determinant = fxx * fyy - fxy * fxy
    is_singular = determinant.apply("Abs").below(fxx * fyy * epsilon + epsilon)
    step = join([fxy * fy - fyy * fx, fxy * fx - fxx * fy], 2) / determinant
    step = step.like(0).where(is_singular, step)
    longest = step.apply("Abs").reduce("ReduceMax", 2, keep=True).apply("Max", _LONGEST_STEP)
    step *= step.like(_LONGEST_STEP) / longest

    dx, dy = step.cut(2, 0, 1), step.cut(2, 1, 2)
    curvature = (fxx * dx + fxy * dy) * dx + (fxy * dx + fyy * dy) * dy
    return middle + fx * dx + fy * dy + curvature * 0.5, step
