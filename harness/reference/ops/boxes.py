"""The geometry of boxes, and greedy non-maximum suppression (NMS).

All of it is in float32, as in the runtime: a rounding can decide whether a box survives, and a corner
near 0 is the difference of two large numbers.
"""

from collections.abc import Callable, Sequence

import numpy as np

from harness.ir import Array, Tensor, TensorType
from harness.reference.machine import Machine

# From the pending boxes' scores and their IoU with the box just chosen: their new scores, and which stay.
Suppression = Callable[[Array, Array], tuple[Array, Array]]


def single(m: Machine, x: Tensor) -> Array:
    """The real numbers that a tensor stands for, as float32."""
    return m.real(x).astype(np.float32)


def store_all(m: Machine, reals: Sequence[Array], outputs: Sequence[TensorType]) -> list[Tensor]:
    return [m.store(m.from_real(real, out), out) for real, out in zip(reals, outputs, strict=True)]


def exp(x: Array) -> Array:
    """Correctly rounded, which NumPy's float32 `exp` is not."""
    return np.asarray(np.exp(x, dtype=np.float64), np.float32)


def corners(center: Array, size: Array) -> Array:
    return np.concatenate([center - size / 2, center + size / 2], axis=-1)


def extent(boxes: Array) -> Array:
    return np.asarray(boxes[..., 2:] - boxes[..., :2])


def refine(boxes: Array, deltas: Array, image_size: Array) -> Array:
    """Moves and scales boxes by (dx, dy, dw, dh), and keeps them within an image of (height, width)."""
    size, center = extent(boxes), (boxes[..., :2] + boxes[..., 2:]) / 2
    moved = corners(center + deltas[..., :2] * size, exp(deltas[..., 2:]) * size)
    return np.asarray(np.clip(moved, 0, image_size[..., [1, 0, 1, 0]]))


def intersection_over_union(boxes: Array, other: Array) -> Array:
    common = np.minimum(boxes[:, 2:], other[2:]) - np.maximum(boxes[:, :2], other[:2])
    intersection = np.maximum(common, 0).prod(axis=-1)
    return np.asarray(intersection / (extent(boxes).prod(axis=-1) + extent(other).prod() - intersection))


def best_first(scores: Array) -> Array:
    """The order of descending score along the last axis. Equal scores keep their order."""
    return np.argsort(-scores, kind="stable")


def hard(iou_threshold: float) -> Suppression:
    return lambda scores, iou: (scores, ~(iou >= iou_threshold))


def suppress(boxes: Array, scores: Array, pending: Array, rule: Suppression, limit: int | None) -> Array:
    """Chooses among the `pending` indexes, best first. The rule's new scores are written to `scores`."""
    chosen: list[int] = []
    pending = pending.copy()
    while len(pending) and len(chosen) != limit:
        best = scores[pending].argmax()
        chosen.append(pending[best])
        pending[best] = pending[0]
        pending = pending[1:]
        iou = intersection_over_union(boxes[pending], boxes[chosen[-1]])
        scores[pending], stay = rule(scores[pending], iou)
        pending = _close_gaps(pending, stay)
    return np.array(chosen, np.int64)


def _close_gaps(pending: Array, stay: Array) -> Array:
    """Fills each gap from the far end, since the runtime does and the order settles ties of score."""
    count = np.count_nonzero(stay)
    front = pending[:count]
    front[~stay[:count]] = pending[count:][stay[count:]][::-1]
    return front


def suppress_by_class(
    boxes: Array, scores: Array, threshold: float, rule: Suppression, per_class: int | None, limit: int | None
) -> tuple[Array, Array]:
    """NMS in each class of [region, class] but the background: the best regions and their classes."""
    chosen = [
        suppress(boxes[:, c], scores[:, c], np.flatnonzero(scores[:, c] > threshold), rule, per_class)
        for c in range(1, scores.shape[1])
    ]
    regions = np.concatenate(chosen)
    classes = np.repeat(np.arange(1, scores.shape[1]), list(map(len, chosen)))
    best = best_first(scores[regions, classes])[:limit]
    return regions[best], classes[best]
