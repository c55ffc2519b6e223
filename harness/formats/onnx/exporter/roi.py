"""Operations that bring each region of interest of a feature map to one size."""

import numpy as np

from harness.formats.onnx.builder import Builder, real_type
from harness.formats.onnx.exporter import lowering
from harness.formats.onnx.formulas import Value, join
from harness.formats.onnx.helpers import cast, from_nchw, nchw_type, to_nchw
from harness.formats.onnx.model import NotInOnnx
from harness.ir import Tensor, TensorType
from harness.ir.ops.roi import Regions, RoiAlign, RoiPooling
from harness.ir.signature import I64


@lowering(RoiAlign, any_extent=True)
def roi_align(op: RoiAlign, g: Builder) -> Tensor:
    x, out = to_nchw(g, op.input, op.layout), nchw_type(op.output, op.layout)
    boxes, scale = _boxes(g, op.regions)
    batches = cast(g, op.regions.batches, I64)
    # A region counts as a pixel wide at least, so it can overhang. NNAPI reads the edge there, and ONNX 0.
    larger = x.type.with_shape((*x.shape[:2], x.shape[2] + 1, x.shape[3] + 1))
    x = g.helper("Pad", [x], larger, pads=[0] * 6 + [1, 1], mode="edge")

    def aligned(result: TensorType, samples: int) -> Tensor:
        return g.emit(
            "RoiAlign",
            [x, boxes, batches],
            result,
            coordinate_transformation_mode="output_half_pixel",
            output_height=result.shape[2],
            output_width=result.shape[3],
            sampling_ratio=samples,
            spatial_scale=scale,
        )

    rows, columns = op.samples
    if rows == columns:
        return from_nchw(g, aligned(out, rows), op.layout)
    if not rows or not columns:
        raise NotInOnnx(
            "ONNX's RoiAlign cannot fix the samples along one axis and adapt those along the other"
        )
    # RoiAlign has one count of samples for both axes, so each sample gets a bin, and a pool averages them.
    fine = real_type(out).with_shape((*out.shape[:2], out.shape[2] * rows, out.shape[3] * columns))
    means = g.helper("AveragePool", [aligned(fine, 1)], out, kernel_shape=op.samples, strides=op.samples)
    return from_nchw(g, means, op.layout)


@lowering(RoiPooling)
def roi_pooling(op: RoiPooling, g: Builder) -> Tensor:
    x, out = to_nchw(g, op.input, op.layout), nchw_type(op.output, op.layout)
    boxes, scale = _boxes(g, op.regions)
    corners = Value(g, boxes)
    batches = Value(g, op.regions.batches).reshape(boxes.shape[0], 1).cast(corners.kind)
    regions = join([batches, corners], 1).tensor
    result = g.emit("MaxRoiPool", [x, regions], out, pooled_shape=op.regions.bins, spatial_scale=scale)
    return from_nchw(g, result, op.layout)


def _boxes(g: Builder, regions: Regions) -> tuple[Tensor, float]:
    """With the `spatial_scale` that brings them to the feature map. ONNX has one for both axes."""
    y, x = (1 / stride for stride in regions.stride)
    if x == y:
        return regions.boxes, x
    return (Value(g, regions.boxes) * np.array([x, y, x, y])).tensor, 1.0
