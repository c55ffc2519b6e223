"""The stages of an object detector that refine boxes and choose among them."""

import math
from collections.abc import Sequence

import numpy as np

from harness.formats.onnx.boxes import corners, halves, kept, length, ranking, refine, repeated, suppress
from harness.formats.onnx.builder import Builder, integers
from harness.formats.onnx.exporter import lowering
from harness.formats.onnx.formulas import Value, join
from harness.formats.onnx.model import NotExported, NotInOnnx
from harness.ir import Tensor, TensorType
from harness.ir.attributes import Layout
from harness.ir.ops.detection import (
    AxisAlignedBboxTransform,
    BoxWithNmsLimit,
    Decay,
    DetectionPostprocessing,
    GenerateProposals,
    rows_by_image,
)
from harness.ir.signature import I64

_CLASS, _BOX = 1, 2  # columns of NonMaxSuppression's result


@lowering(AxisAlignedBboxTransform, any_extent=True)
def axis_aligned_bbox_transform(op: AxisAlignedBboxTransform, g: Builder) -> Tensor:
    count, columns = op.deltas.shape
    boxes = Value(g, op.boxes).reshape(count, 1, 4)
    deltas = Value(g, op.deltas).reshape(count, columns // 4, 4)
    image_sizes = Value(g, op.image_sizes).take(Value(g, op.batches)).reshape(count, 1, 2)
    return refine(boxes, deltas, image_sizes).reshape(count, columns).stored(op.output)


@lowering(BoxWithNmsLimit)
def box_with_nms_limit(op: BoxWithNmsLimit, g: Builder) -> list[Tensor]:
    if op.decay is not Decay.HARD or op.nms_score_threshold <= 0:
        raise NotInOnnx(
            "ONNX's NonMaxSuppression drops the boxes that overlap, and cannot lower their scores"
        )
    count, classes = op.scores.shape
    if not count:
        raise NotExported("BOX_WITH_NMS_LIMIT has no region to choose from")
    # Each class has boxes of its own, so to NonMaxSuppression it is a batch. The first is the background.
    all_scores = Value(g, op.scores).cut(1, 1, classes).transpose(1, 0)
    all_boxes = Value(g, op.boxes).reshape(count, classes, 4).cut(1, 1, classes).transpose(1, 0, 2)
    found = []
    for rows in rows_by_image(op.batches.values):
        scores, boxes = (x.cut(1, int(rows[0]), int(rows[-1]) + 1) for x in (all_scores, all_boxes))
        places = _survivors(op, scores, boxes)
        labels = places / len(rows) + 1
        order = ranking(labels, largest=False)
        places, batch = places.take(order), repeated(int(op.batches.values[rows[0]]), places)
        size = math.prod(scores.shape)
        found.append(
            (
                scores.reshape(size).take(places),
                boxes.reshape(size, 4).take(places),
                labels.take(order),
                batch,
            )
        )
    return _joined(g, found, op.outputs)


def _survivors(op: BoxWithNmsLimit, scores: Value, boxes: Value) -> Value:
    """Their places among the scores of [class, region], best first."""
    classes, count = scores.shape
    limit = count if op.limit is None else op.limit
    chosen = suppress(boxes, scores.reshape(classes, 1, count), limit, op.iou_threshold, op.score_threshold)
    label, region = chosen.take(0, 1), chosen.take(_BOX, 1)
    places, flat = label * count + region, scores.reshape(classes * count)
    if op.nms_score_threshold > op.score_threshold:  # it spares only the best of each class
        is_best = scores.argmax(1).take(label).equals(region)
        places = kept(
            places, flat.take(places).below(op.nms_score_threshold).apply("Not").apply("Or", is_best)
        )
    return places.take(ranking(flat.take(places), op.limit))


@lowering(GenerateProposals)
def generate_proposals(op: GenerateProposals, g: Builder) -> list[Tensor]:
    images, height, width, shapes = op.layout.split(op.scores.shape)
    count, order = height * width * shapes, (0, 2, 3, 1) if op.layout is Layout.NCHW else (0, 1, 2, 3)
    all_scores = Value(g, op.scores).transpose(*order).reshape(images, count)
    deltas = Value(g, op.deltas).transpose(*order).reshape(images, count, 4)
    y, x = np.indices((height, width, 1))[:2] * np.reshape(op.stride, (2, 1, 1, 1))
    anchors = (Value(g, op.anchors) + np.stack([x, y, x, y], axis=-1)).reshape(count, 4)
    image_sizes = Value(g, op.image_sizes).reshape(images, 1, 2)
    all_boxes = refine(anchors, deltas, image_sizes)
    low, high = halves(all_boxes)
    size = high - low
    sound = size.above(op.min_size).apply(
        "And", (low + size * 0.5).below(image_sizes.take(np.array([1, 0]), 2))
    )
    sound = sound.take(0, 2).apply("And", sound.take(1, 2))
    limit = count if op.post_nms_limit is None else op.post_nms_limit
    found = []
    for image in range(images):
        pending = ranking(all_scores.take(image), op.pre_nms_limit)
        pending = kept(pending, sound.take(image).take(pending))
        scores, boxes = (each.take(image).take(pending) for each in (all_scores, all_boxes))
        chosen = suppress(boxes.reshape(1, 0, 4), scores.reshape(1, 1, 0), limit, op.iou_threshold).take(
            _BOX, 1
        )
        found.append((scores.take(chosen), boxes.take(chosen), repeated(image, chosen)))
    return _joined(g, found, op.outputs)


def _joined(g: Builder, found: Sequence[Sequence[Value]], outs: Sequence[TensorType]) -> list[Tensor]:
    """Each image's results after those of the image before."""
    return [join(parts, 0).stored(out) for parts, out in zip(zip(*found, strict=True), outs, strict=True)]


@lowering(DetectionPostprocessing)
def detection_postprocessing(op: DetectionPostprocessing, g: Builder) -> list[Tensor]:
    (images, _, classes), slots = op.scores.shape, op.outputs[0].shape[1]
    center, size = halves(Value(g, op.anchors))
    shift, growth = halves(Value(g, op.deltas))
    scales = np.array(op.delta_scales)
    all_boxes = corners(center + size * shift / scales[:2], size * (growth / scales[2:]).apply("Exp"))
    all_scores = Value(g, op.scores).cut(2, 1, classes)
    found = []
    for image in range(images):
        scores, boxes = all_scores.take(image), all_boxes.take(image)
        best, anchors, labels = (_by_class if op.regular_nms else _by_anchor)(op, scores, boxes)
        lists = best, boxes.take(anchors), labels + 1 if op.background_in_labels else labels
        found.append([*(_in_slots(each, slots) for each in lists), length(best)])
    return _joined(g, found, op.outputs)


def _by_class(op: DetectionPostprocessing, scores: Value, boxes: Value) -> tuple[Value, Value, Value]:
    """The score, the anchor and the class of each detection."""
    count, classes = scores.shape
    rows = scores.transpose(1, 0).reshape(1, classes, count)
    chosen = suppress(
        boxes.reshape(1, count, 4), rows, op.detections_per_class, op.iou_threshold, op.score_threshold
    )
    anchors, labels = chosen.take(_BOX, 1), chosen.take(_CLASS, 1)
    best = scores.reshape(count * classes).take(anchors * classes + labels)
    order = ranking(best, op.max_detections)
    return best.take(order), anchors.take(order), labels.take(order)


def _by_anchor(op: DetectionPostprocessing, scores: Value, boxes: Value) -> tuple[Value, Value, Value]:
    g, (count, classes) = scores.g, scores.shape
    each = min(op.classes_per_detection, classes)
    outs = [scores.tensor.type.with_shape((count, each)), TensorType(I64, (count, each))]
    best, labels = (
        Value(g, x) for x in g.emit_many("TopK", [scores.tensor, integers([each])], outs, helper=True)
    )
    row = best.take(0, 1).reshape(1, 1, count)
    chosen = suppress(
        boxes.reshape(1, count, 4), row, op.max_detections, op.iou_threshold, op.score_threshold
    ).take(_BOX, 1)
    anchors = chosen.reshape(0, 1).apply("Tile", np.array([1, each]), shape=(0, each))
    return best.take(chosen).reshape(0), anchors.reshape(0), labels.take(chosen).reshape(0)


def _in_slots(rows: Value, slots: int) -> Value:
    """One image's part of an output, with zeros in the slots that are left."""
    shape = (slots, *rows.shape[1:])
    padded = join([rows, rows.like(np.zeros(shape))], 0)
    return padded.cut(0, 0, slots).reshape(1, *shape)
