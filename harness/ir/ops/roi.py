"""Operations that bring each region of interest of a feature map to one size."""

from typing import Self

import numpy as np

from harness.ir.attributes import Layout, Pair, check_filled, check_scratch, read_positive
from harness.ir.ops.boxes import PIXEL_SCALE, check_batches, check_corners, read_batches, read_pixels
from harness.ir.record import Record
from harness.ir.signature import (
    F16,
    F32,
    FLOAT,
    QUANT8,
    U16,
    Reader,
    Signature,
)
from harness.ir.traits import Arithmetic, Feature, direct
from harness.ir.types import Array, Shape, Tensor, TensorType


class Regions(Record):
    """Boxes in the coordinates of the original images. Pairs are (height, width)."""

    boxes: Tensor
    batches: Tensor
    bins: Pair  # the size of the result
    stride: tuple[float, float]  # pixels of the original image in one of the feature map

    @classmethod
    def read(cls, r: Reader, x: Tensor) -> Self:
        check_filled(r, x)
        boxes = read_pixels(r, "regions", x.kind)
        r.shaped(boxes, boxes.shape[0], 4)
        check_corners(r, boxes)
        batches = read_batches(r, boxes.shape[0])
        check_batches(r, batches, x.shape[0])
        bins = r.integer("output height", 1), r.integer("output width", 1)
        stride = read_positive(r, "height stride", x), read_positive(r, "width stride", x)
        return cls(boxes, batches, bins, stride)

    def on_feature_map(self, real_boxes: Array) -> Array:
        """[region, (y, x), (start, end)], in the precision in which the runtime places its samples."""
        precision = (F16 if self.boxes.kind is F16 else F32).dtype
        with np.errstate(all="ignore"):
            factor = np.reciprocal(np.array(self.stride, np.float32)).astype(precision)
            return np.asarray(real_boxes.astype(precision)[:, [[1, 3], [0, 2]]] * factor[:, None])

    def result_shape(self, r: Reader, x: Tensor, layout: Layout) -> Shape:
        """Also requires that every region lies on the feature map."""
        _, height, width, channels = layout.split(x.shape)
        if self.boxes.known:
            spans = self.on_feature_map(self.boxes.values * (PIXEL_SCALE if x.kind.is_quantized else 1))
            inside = (spans >= 0) & (spans <= np.array([[height], [width]]))
            r.require(inside.all(), f"reaches outside the {(height, width)} feature map", self.boxes)
        return layout.join(self.boxes.shape[0], *self.bins, channels)


class RoiAlign(Signature, name="ROI_ALIGN"):
    kinds = FLOAT + QUANT8
    traits = direct(Arithmetic.DOT, Feature.VECTORIZED)
    coordinates = ((1, U16),)

    input: Tensor
    regions: Regions
    samples: Pair  # in each bin; 0 asks for about one a pixel
    layout: Layout
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        x = r.tensor("input", cls.kinds, 4)
        regions = Regions.read(r, x)
        samples = r.integer("height samples", 0), r.integer("width samples", 0)
        layout = Layout(r.flag("layout"))
        output = r.output(x.kind, regions.result_shape(r, x, layout))

        _, *image, channels = layout.split(x.shape)
        grid = [
            bins * n or max(bins, side) for bins, n, side in zip(regions.bins, samples, image, strict=True)
        ]
        check_scratch("ROI_ALIGN's samples", x, *grid, 4, channels)
        return cls(x, regions, samples, layout, output)


class RoiPooling(Signature, name="ROI_POOLING"):
    kinds = FLOAT + QUANT8
    traits = direct(Arithmetic.BOXES, Feature.VECTORIZED)
    coordinates = ((1, U16),)

    input: Tensor
    regions: Regions
    layout: Layout
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        x = r.tensor("input", cls.kinds, 4)
        regions = Regions.read(r, x)
        check_filled(r, regions.boxes)
        layout = Layout(r.flag("layout"))
        return cls(x, regions, layout, r.output_like(x, regions.result_shape(r, x, layout)))
