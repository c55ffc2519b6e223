"""Operations that bring each region of interest of a feature map to one size.

Positions stay in the runtime's precision, float16 or float32: they decide which pixels are read.
"""

import math

import numpy as np

from harness.ir import Array, Tensor
from harness.ir.ops.roi import RoiAlign, RoiPooling
from harness.reference.machine import Machine
from harness.reference.ops import kernel

# Quantised interpolation rounds each weight to a whole number of these.
_WEIGHT_UNIT = np.float32(1 / 255)


@kernel(RoiAlign)
def roi_align(op: RoiAlign, m: Machine) -> Tensor:
    images = m.to_nhwc(m.centered(op.input), op.layout)
    spans = op.regions.on_feature_map(m.real(op.regions.boxes))
    result = np.empty(op.layout.split(op.output.shape), images.dtype)
    for region, batch in enumerate(op.regions.batches.values):
        result[region] = _align(op, m, images[batch], spans[region])
    return m.store(m.from_nhwc(result, op.layout), op.output)


def _align(op: RoiAlign, m: Machine, image: Array, spans: Array) -> Array:
    """Each bin's mean of its bilinear samples: [bin y, bin x, channel]."""
    (y, y_weights), (x, x_weights) = (
        _neighbours(
            _sample_positions(spans[axis], op.regions.bins[axis], op.samples[axis]), image.shape[axis]
        )
        for axis in range(2)
    )
    # The axes are [bin y, bin x, sample y, sample x, neighbour y, neighbour x], then they merge in pairs.
    rows, columns = np.s_[:, None, :, None, :, None], np.s_[None, :, None, :, None, :]
    count = y.shape[1] * x.shape[1]
    pixels = image[y[rows], x[columns]].reshape(*op.regions.bins, count, 4, -1)
    weights = (y_weights[rows] * x_weights[columns]).reshape(*op.regions.bins, count, 4, 1)
    if op.input.kind.is_quantized:
        total = m.sum(m.round(weights / _WEIGHT_UNIT) * pixels, (2, 3))
        return m.from_accumulator(total, op.input.scale * float(_WEIGHT_UNIT) / count, op.output)
    samples = m.running_sum(weights * pixels.astype(weights.dtype), 3)
    return m.divide(m.running_sum(samples, 2), count)


def _sample_positions(span: Array, bins: int, samples: int) -> Array:
    """[bin, sample] along one axis. A region counts as at least one pixel wide."""
    real, (start, end) = span.dtype.type, span
    bin_size = max(end - start, real(1)) / real(bins)
    samples = samples or max(math.ceil(bin_size), 1)
    spacing = bin_size / real(samples)
    first = start + bin_size * np.arange(bins).astype(real) + spacing / real(2)
    return np.asarray(first[:, None] + spacing * np.arange(samples).astype(real))


def _neighbours(positions: Array, extent: int) -> tuple[Array, Array]:
    """The pixel on either side of each position, and their weights, along a new last axis."""
    fraction, whole = np.modf(np.fmin(positions, positions.dtype.type(extent - 1)))
    pixels = np.clip(whole.astype(np.int64)[..., None] + [0, 1], 0, extent - 1)
    return pixels, np.stack([1 - fraction, fraction], axis=-1)


@kernel(RoiPooling)
def roi_pooling(op: RoiPooling, m: Machine) -> Tensor:
    images = m.to_nhwc(m.centered(op.input), op.layout)
    spans = op.regions.on_feature_map(m.real(op.regions.boxes))
    result = np.empty(op.layout.split(op.output.shape), images.dtype)
    for region, batch in enumerate(op.regions.batches.values):
        pooled = images[batch]
        for axis, bins in enumerate(op.regions.bins):
            pooled = _bin_maxima(m, pooled, axis, *_bin_edges(m, spans[region, axis], bins))
        result[region] = pooled
    return m.store(m.from_nhwc(result, op.layout) + op.output.zero_point, op.output)


def _bin_edges(m: Machine, span: Array, bins: int) -> tuple[Array, Array]:
    """Where each bin starts and stops along one axis. A region includes the pixel at its far edge."""
    real, (first, last) = span.dtype.type, m.round(span)
    edges = real(first) + real(last - first + 1) / real(bins) * np.arange(bins + 1).astype(real)
    return m.round(np.floor(edges[:-1])), m.round(np.ceil(edges[1:]))


def _bin_maxima(m: Machine, image: Array, axis: int, starts: Array, stops: Array) -> Array:
    """An empty bin, such as one past the edge of the image, gives 0."""
    padded = m.pad(image.swapaxes(0, axis), [(0, 1), (0, 0), (0, 0)], 0)  # so that every stop is an index
    limits = np.minimum(np.stack([starts, stops], axis=1), image.shape[axis])
    # Starts and stops alternate, so every other reduction is a bin.
    maxima = np.maximum.reduceat(padded, limits.ravel())[::2]
    maxima[limits[:, 0] >= limits[:, 1]] = 0
    return np.asarray(maxima.swapaxes(0, axis))
