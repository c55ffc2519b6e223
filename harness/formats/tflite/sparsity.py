"""Unpacks a constant that a file stores as a sparse tensor."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from harness.errors import InputError
from harness.ir import Array, Shape


class Dimension(NamedTuple):
    """One axis of the traversal. It is dense, or lists the `indices` of each row between two `segments`."""

    size: int
    segments: Array | None = None
    indices: Array | None = None


class Sparsity(NamedTuple):
    """Axes beyond the tensor's own run within a block. `blocked` names the axis that each of them divides."""

    order: Sequence[int]
    blocked: Sequence[int]
    levels: Sequence[Dimension]


def densified(stored: Array, shape: Shape, sparsity: Sparsity) -> Array:
    """Raises `InputError` if the parts do not fit each other."""
    places = np.zeros(1, np.int64)
    for level, (extent, stride) in zip(sparsity.levels, _walk(shape, sparsity), strict=True):
        if level.segments is None or level.indices is None:
            places = (places[:, None] + np.arange(extent) * stride).ravel()
            continue
        counts: Array = np.diff(level.segments.astype(np.int64))
        indices = level.indices.astype(np.int64)
        _require(len(counts) == len(places) and ((counts >= 0) & (counts <= extent)).all(), "segments")
        _require(counts.sum() == len(indices) and ((indices >= 0) & (indices < extent)).all(), "indices")
        places = np.repeat(places, counts) + indices * stride
    _require(len(places) == len(stored), "values")
    dense = np.zeros(math.prod(shape), stored.dtype)
    dense[places] = stored
    return dense


def _walk(shape: Shape, sparsity: Sparsity) -> list[tuple[int, int]]:
    """The extent of each level, and its stride in the dense tensor."""
    order, blocked, levels = sparsity
    _require(sorted(order) == list(range(len(shape) + len(blocked))) and len(levels) == len(order), "axes")
    _require(all(shape), "axes")
    axes = [(extent, math.prod(shape[axis + 1 :])) for axis, extent in enumerate(shape)]
    for inner, axis in enumerate(blocked, len(shape)):
        block = levels[order.index(inner)].size
        _require(0 <= axis < len(shape) and block > 0 and axes[axis][0] % block == 0, "blocks")
        extent, stride = axes[axis]
        axes[axis] = extent // block, stride * block
        axes.append((block, stride))
    return [axes[axis] for axis in order]


def _require(condition: object, part: str) -> None:
    if not condition:
        raise InputError(f"is sparse, with {part} that do not fit its shape")
