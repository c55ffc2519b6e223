"""The operands that region and detection operations share. A box is [x1, y1, x2, y2]."""

import numpy as np

from harness.ir.signature import I32, U16, Reader
from harness.ir.types import Array, DataType, Shape, Tensor, TensorType

# Quantised coordinates are always in eighths of a pixel.
PIXEL_SCALE = 0.125


def read_pixels(r: Reader, role: str, data: DataType, quantized: DataType = U16) -> Tensor:
    """A matrix of coordinates, of the type that goes with data of this type."""
    pixels = r.tensor(role, quantized if data.is_quantized else data, 2)
    check_pixel_scale(r, pixels)
    return pixels


def check_pixel_scale(r: Reader, pixels: Tensor) -> None:
    if pixels.kind.is_quantized:
        r.quantized(pixels, PIXEL_SCALE, 0)


def pixel_output(r: Reader, data: DataType, shape: Shape | None) -> TensorType:
    return r.output_quantized(U16, shape, PIXEL_SCALE, 0) if data.is_quantized else r.output(data, shape)


def check_corners(r: Reader, boxes: Tensor, examined: Array | slice = slice(None)) -> None:
    """Requires that no box, of those examined, ends before it starts."""
    if boxes.known:
        corners = boxes.values.reshape(-1, 4)[examined]
        wrong = corners[~np.all(corners[:, :2] <= corners[:, 2:], axis=1)]
        if len(wrong):
            r.fail(f"holds the box {wrong[0].tolist()}, but a box needs x1 <= x2 and y1 <= y2", boxes)


def read_batches(r: Reader, boxes: int) -> Tensor:
    """For each box, the index of its image."""
    batches = r.tensor("batch indexes", I32, 1)
    r.shaped(batches, boxes)
    r.require(not batches.known or (batches.values >= 0).all(), "must not be negative", batches)
    return batches


def check_batches(r: Reader, batches: Tensor, images: int) -> None:
    if batches.known and (highest := batches.values.max(initial=0)) >= images:
        r.fail(f"holds {highest}, but the last image is {images - 1}", batches)
