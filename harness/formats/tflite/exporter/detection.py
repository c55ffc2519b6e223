"""The stages of an object detector that TFLite can run."""

import numpy as np

from harness.formats.tflite.builder import Builder, NotInTFLite, constant
from harness.formats.tflite.exporter import lowering
from harness.formats.tflite.helpers import (
    cast,
    concatenate,
    crop,
    fused,
    gather,
    pad,
    refuse_float16,
    reshape,
)
from harness.formats.tflite.model import CUSTOM, OptionTable
from harness.ir import Tensor, TensorType
from harness.ir.ops.detection import AxisAlignedBboxTransform, DetectionPostprocessing
from harness.ir.signature import BOOL8, F32, I32, U16


@lowering(AxisAlignedBboxTransform)
def axis_aligned_bbox_transform(op: AxisAlignedBboxTransform, g: Builder) -> Tensor:
    if op.boxes.kind is U16:
        raise NotInTFLite(f"TFLite has no operator for {op.name}, and no uint16 arithmetic to express it in")
    count, columns = op.deltas.shape
    half = constant(op.output, [0.5])

    def combine(a: Tensor, operator: str, b: Tensor) -> Tensor:
        out = a.type.with_shape(np.broadcast_shapes(a.shape, b.shape))
        options = fused(f"{operator.title()}Options") if operator in ("ADD", "SUB", "MUL") else None
        return g.stand_in(operator, [a, b], out, options)

    def pairs(x: Tensor, per_box: int) -> list[Tensor]:
        x = reshape(g, x, (count, per_box, 4))
        return [crop(g, x, (0, 0, first), (count, per_box, 2)) for first in (0, 2)]

    (start, end), (shift, growth) = pairs(op.boxes, 1), pairs(op.deltas, columns // 4)
    size, middle = combine(end, "SUB", start), combine(combine(start, "ADD", end), "MUL", half)
    center = combine(middle, "ADD", combine(shift, "MUL", size))
    reach = combine(combine(g.stand_in("EXP", [growth], growth.type), "MUL", size), "MUL", half)
    corners = concatenate(g, [combine(center, side, reach) for side in ("SUB", "ADD")], 2)

    edges = gather(g, op.image_sizes, np.array([1, 0, 1, 0]), 1)
    limit = g.helper("GATHER", [edges, op.batches], op.boxes.type, OptionTable("GatherOptions"))
    inside = combine(g.stand_in("RELU", [corners], corners.type), "MINIMUM", reshape(g, limit, (count, 1, 4)))
    return reshape(g, inside, op.output.shape)


@lowering(DetectionPostprocessing)
def detection_postprocessing(op: DetectionPostprocessing, g: Builder) -> list[Tensor]:
    """TFLite's custom operator, once for each image."""
    refuse_float16(op, op.scores)
    if not 0 < op.iou_threshold <= 1:
        raise NotInTFLite("TFLite's detection operator needs an IoU threshold above 0 and up to 1")
    found = [_detect(op, g, image) for image in range(op.scores.shape[0])]
    results = [concatenate(g, parts, 0) for parts in zip(*found, strict=True)]
    return [
        pad(g, x, [(0, wanted - extent) for wanted, extent in zip(out.shape, x.shape, strict=True)])
        for x, out in zip(results, op.outputs, strict=True)
    ]


def _detect(op: DetectionPostprocessing, g: Builder, image: int) -> list[Tensor]:
    """One image's scores, boxes, classes and count."""
    per_box = 1 if op.regular_nms else min(op.classes_per_detection, op.scores.shape[2] - 1)
    slots = op.max_detections * per_box
    row = TensorType(F32, (1, slots))
    inputs = [*(crop(g, x, (image, 0, 0), (1, *x.shape[1:])) for x in (op.deltas, op.scores)), op.anchors]
    outs = [row.with_shape((1, slots, 4)), row, row, row.with_shape((1,))]
    options = _detection_options(op, per_box)
    boxes, classes, scores, count = g.emit_many("TFLite_Detection_PostProcess", inputs, outs, options)
    if per_box > 1:  # TFLite counts boxes, and NNAPI slots
        count = g.helper("MUL", [count, constant(row, [per_box])], count.type, fused("MulOptions"))
    if op.background_in_labels:
        classes = g.helper("ADD", [classes, constant(row, [1])], row, fused("AddOptions"))
    # TFLite may leave the other slots unwritten.
    used = g.helper("LESS", [constant(row, [range(slots)]), count], TensorType(BOOL8, row.shape))

    def cleared(x: Tensor) -> Tensor:
        mask = reshape(g, used, row.shape + (1,) * (x.rank - 2))
        return g.helper("SELECT_V2", [mask, x, constant(row, [0])], x.type)

    whole = TensorType(I32)
    return [cleared(scores), cleared(boxes), cast(g, cleared(classes), whole), cast(g, count, whole)]


def _detection_options(op: DetectionPostprocessing, per_box: int) -> OptionTable:
    # A value exactly at a threshold falls on the other side in TFLite, so each moves to the next float.
    score = np.nextafter(np.float32(op.score_threshold), np.float32("inf"))
    iou = np.nextafter(np.float32(op.iou_threshold), np.float32(0))
    fields = {
        "max_detections": op.max_detections,
        "max_classes_per_detection": per_box,
        "detections_per_class": op.detections_per_class if op.regular_nms else 1,
        "use_regular_nms": op.regular_nms,
        "nms_score_threshold": float(score),
        "nms_iou_threshold": float(iou),
        "num_classes": op.scores.shape[2] - 1,
        **{f"{axis}_scale": scale for axis, scale in zip("yxhw", op.delta_scales, strict=True)},
    }
    return OptionTable(CUSTOM, fields)
