"""Operations that bring each region of interest of a feature map to one size."""

import numpy as np

from harness.formats.onnx.builder import Builder, Inputs, integers, real_type
from harness.formats.onnx.exporter import lowering
from harness.formats.onnx.formulas import Value, join
from harness.formats.onnx.helpers import cast, from_nchw, nchw_type, to_nchw
from harness.formats.onnx.model import NotExported
from harness.ir import Tensor, TensorType
from harness.ir.attributes import Pair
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
    rows, columns = op.samples
    if rows == columns:
        return from_nchw(g, _aligned(g, [x, boxes, batches], out, rows, scale), op.layout)
    if not rows or not columns:
        x, boxes = _adapted(
            Value(g, x), Value(g, boxes) * scale, batches, op.samples.index(0), op.regions.bins
        )
        batches, scale, rows, columns = integers(np.arange(x.shape[0])), 1.0, rows or 1, columns or 1
    # RoiAlign has one count of samples for both axes, so each sample gets a bin, and a pool averages them.
    fine = real_type(out).with_shape((*out.shape[:2], out.shape[2] * rows, out.shape[3] * columns))
    samples = _aligned(g, [x, boxes, batches], fine, 1, scale)
    means = g.helper("AveragePool", [samples], out, kernel_shape=(rows, columns), strides=(rows, columns))
    return from_nchw(g, means, op.layout)


def _aligned(g: Builder, inputs: Inputs, out: TensorType, samples: int, scale: float) -> Tensor:
    return g.emit(
        "RoiAlign",
        inputs,
        out,
        coordinate_transformation_mode="output_half_pixel",
        output_height=out.shape[2],
        output_width=out.shape[3],
        sampling_ratio=samples,
        spatial_scale=scale,
    )


def _adapted(x: Value, boxes: Value, batches: Tensor, axis: int, bins: Pair) -> tuple[Tensor, Tensor]:
    """Samples the one axis whose count adapts. Gives an image for each region, and its box in that."""
    g = x.g
    if boxes.tensor in g.unsized:
        raise NotExported("ROI_ALIGN adapts its samples along one axis, and only the run counts its regions")
    height, width = (bins[each] if each == axis else x.shape[2 + each] for each in (0, 1))
    # A box of these corners has a sample on each pixel, so it copies an axis as it is.
    whole = np.array([0, 0, width, height]) - 0.5
    along = np.array([axis, 1 - axis] * 2)  # corners are (x, y), and axes (y, x)
    first, second = (boxes * mask + whole * (1 - mask) for mask in (along, 1 - along))
    out = TensorType(x.kind, (boxes.shape[0], x.shape[1], height, width))
    return _aligned(g, [x.tensor, first.tensor, batches], out, 0, 1.0), second.tensor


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
