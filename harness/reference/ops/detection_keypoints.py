"""The peak of a heatmap, found to a fraction of a pixel by fitting a quadratic to its neighbours."""

import numpy as np

from harness.ir import Array, Tensor
from harness.ir.ops.detection import HeatmapMaxKeypoint
from harness.ir.signature import F16
from harness.reference.machine import Machine
from harness.reference.ops import kernel
from harness.reference.ops.boxes import extent, single, store_all

_LONGEST_STEP = 1.5  # pixels


@kernel(HeatmapMaxKeypoint)
def heatmap_max_keypoint(op: HeatmapMaxKeypoint, m: Machine) -> list[Tensor]:
    heatmaps = m.to_nhwc(single(m, op.heatmaps), op.layout)
    count, size, _, keypoints = heatmaps.shape
    y, x = np.divmod(heatmaps.reshape(count, -1, keypoints).argmax(axis=1), size)

    mirrored = np.array([1, *range(size), size - 2])
    dy, dx, box, keypoint = np.ogrid[:3, :3, :count, :keypoints]
    grid = heatmaps[box, mirrored[y + dy], mirrored[x + dx], keypoint]
    scores, step = _summit(grid, epsilon=1e-3 if op.heatmaps.kind is F16 else 1e-5)

    boxes = single(m, op.boxes)[:, None]
    relative = (np.stack([x, y], axis=-1).astype(np.float32) + step + 0.5) / size
    return store_all(m, [scores, boxes[..., :2] + relative * extent(boxes)], op.outputs)


def _summit(f: Array, epsilon: float) -> tuple[Array, Array]:
    """One Newton step from the middle of [3, 3, ...] values: the value there, and the step as (x, y)."""
    fx, fy = (f[1, 2] - f[1, 0]) / 2, (f[2, 1] - f[0, 1]) / 2
    fxx, fyy = f[1, 0] - 2 * f[1, 1] + f[1, 2], f[0, 1] - 2 * f[1, 1] + f[2, 1]
    fxy = (f[2, 2] - f[2, 0] - f[0, 2] + f[0, 0]) / 4

    determinant = fxx * fyy - fxy * fxy
    singular = np.abs(determinant) < epsilon + epsilon * (fxx * fyy)
    step = np.where(singular, 0, np.stack([fxy * fy - fyy * fx, fxy * fx - fxx * fy]) / determinant)
    dx, dy = step * np.minimum(_LONGEST_STEP / np.abs(step).max(axis=0), 1)

    curvature = (fxx * dx + fxy * dy) * dx + (fxy * dx + fyy * dy) * dy
    return f[1, 1] + fx * dx + fy * dy + curvature / 2, np.stack([dx, dy], axis=-1)
