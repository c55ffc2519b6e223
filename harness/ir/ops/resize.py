"""Resizing images."""

import math
from typing import ClassVar, Self

from harness.ir.attributes import Layout, Pair, Sampling, image_shape, read_pair, read_positive
from harness.ir.signature import (
    QUANTIZED,
    REAL,
    Reader,
    Signature,
)
from harness.ir.traits import Arithmetic, Feature, accumulating, direct
from harness.ir.types import DataType, Tensor, TensorType, float32


class Resize(Signature):
    kinds = REAL + QUANTIZED
    _input_counts: ClassVar[tuple[int, ...]]

    input: Tensor
    size: Pair  # of the result, whether it was given as such or as two factors
    layout: Layout
    sampling: Sampling
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        r.arity(*cls._input_counts)
        x = r.tensor("input", cls.kinds, 4)
        by_size = r.kind_at(1) is DataType.INT32
        size = read_pair(r, "output") if by_size else None
        factors = [] if by_size else [read_positive(r, f"{side} scale", x) for side in ("width", "height")]
        layout = Layout.read(r)
        sampling = _read_sampling(r)

        batches, height, width, channels = image_shape(r, x, layout)
        if size is None:
            size = (
                _scaled(r, height, factors[1], "height scale"),
                _scaled(r, width, factors[0], "width scale"),
            )
        return cls(x, size, layout, sampling, cls._output(r, x, layout.join(batches, *size, channels)))


class ResizeBilinear(Resize, name="RESIZE_BILINEAR"):
    traits = accumulating(Arithmetic.OTHER, Feature.VECTORIZED | Feature.INTERPOLATES)
    _input_counts = (3, 4, 5, 6)


class ResizeNearestNeighbor(Resize, name="RESIZE_NEAREST_NEIGHBOR"):
    traits = direct(Arithmetic.MOVE, Feature.VECTORIZED)
    _input_counts = (4, 5, 6)


def _read_sampling(r: Reader) -> Sampling:
    align_corners = r.remaining and r.flag("align corners")
    if r.remaining and r.flag("half pixel centers"):
        r.require(not align_corners, "cannot be set together with align corners", "half pixel centers")
        return Sampling.HALF_PIXEL
    return Sampling.ALIGN_CORNERS if align_corners else Sampling.ORIGIN


def _scaled(r: Reader, extent: int, factor: float, role: str) -> int:
    scaled = float32(extent * factor)
    r.require(1 <= scaled < math.inf, f"is {factor:g}, which turns {extent} pixels into {scaled:g}", role)
    return math.floor(scaled)
