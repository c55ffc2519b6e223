"""Resizing images."""

import numpy as np

from harness.ir import Array, Tensor
from harness.ir.ops.resize import ResizeBilinear, ResizeNearestNeighbor
from harness.reference.machine import Machine
from harness.reference.ops import kernel

# Simple ratios put many quantised results on a tie. They all go up, whichever way float32 noise leans.
_NOISE = 2.0**-12


@kernel(ResizeNearestNeighbor)
def resize_nearest_neighbor(op: ResizeNearestNeighbor, m: Machine) -> Tensor:
    image = m.to_nhwc(m.load(op.input), op.layout)
    y, x = (
        np.minimum(m.sample_positions(extent, size, op.sampling, nearest=True), extent - 1)
        for extent, size in zip(image.shape[1:3], op.size, strict=True)
    )
    return m.store(m.from_nhwc(image[:, y[:, None], x], op.layout), op.output)


@kernel(ResizeBilinear)
def resize_bilinear(op: ResizeBilinear, m: Machine) -> Tensor:
    # Counting from the type's least value makes int8 round exactly as uint8 does.
    lowest = op.output.kind.bounds[0] if op.output.kind.is_quantized else 0
    image = m.to_nhwc(m.load(op.input) - lowest, op.layout).astype(np.float32)
    rows, columns = (
        _neighbours(m.sample_positions(extent, size, op.sampling, nearest=False), extent)
        for extent, size in zip(image.shape[1:3], op.size, strict=True)
    )
    terms = (
        image[:, y[:, None], x] * y_weight[:, None, None] * x_weight[:, None]
        for x, x_weight in columns
        for y, y_weight in rows
    )
    result = np.asarray(sum(terms), np.float64)
    if not op.input.type.is_quantized_like(op.output):
        result = m.from_real((result + lowest - op.input.zero_point) * op.input.scale, op.output)
    elif op.output.kind.is_quantized:
        result = m.round(result + _NOISE) + lowest
    return m.store(m.from_nhwc(result, op.layout), op.output)


def _neighbours(positions: Array, extent: int) -> list[tuple[Array, Array]]:
    """The pixel before each position with its weight, then the pixel after with its weight."""
    before, after = (np.clip(side(positions), 0, extent - 1) for side in (np.floor, np.ceil))
    fraction = positions - before
    return [(before.astype(np.int64), 1 - fraction), (after.astype(np.int64), fraction)]
