"""The stages of an object detector that refine boxes and choose among them."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from harness.ir import Array, Tensor, TensorType
from harness.ir.ops.detection import (
    AxisAlignedBboxTransform,
    BoxWithNmsLimit,
    Decay,
    DetectionPostprocessing,
    GenerateProposals,
    rows_by_image,
)
from harness.reference.machine import Machine
from harness.reference.ops import kernel
from harness.reference.ops.boxes import (
    best_first,
    corners,
    exp,
    extent,
    hard,
    refine,
    single,
    store_all,
    suppress,
    suppress_by_class,
)


@kernel(AxisAlignedBboxTransform)
def axis_aligned_bbox_transform(op: AxisAlignedBboxTransform, m: Machine) -> list[Tensor]:
    count, columns = op.deltas.shape
    deltas = single(m, op.deltas).reshape(count, columns // 4, 4)
    image_sizes = single(m, op.image_sizes)[op.batches.values]
    refined = refine(single(m, op.boxes)[:, None], deltas, image_sizes[:, None])
    return store_all(m, [refined.reshape(count, columns)], [op.output])


@kernel(BoxWithNmsLimit)
def box_with_nms_limit(op: BoxWithNmsLimit, m: Machine) -> list[Tensor]:
    all_scores = single(m, op.scores)
    all_boxes = single(m, op.boxes).reshape(*all_scores.shape, 4)
    rule = partial(_soften, op)
    found = []
    for rows in rows_by_image(op.batches.values):
        scores, boxes, batches = all_scores[rows], all_boxes[rows], op.batches.values[rows]
        regions, classes = suppress_by_class(boxes, scores, op.score_threshold, rule, op.limit, op.limit)
        by_class = np.argsort(classes, kind="stable")
        regions, classes = regions[by_class], classes[by_class]
        found.append((scores[regions, classes], boxes[regions, classes], classes, batches[regions]))
    return _store_joined(m, found, op.outputs)


def _soften(op: BoxWithNmsLimit, scores: Array, iou: Array) -> tuple[Array, Array]:
    if op.decay is Decay.GAUSSIAN:
        scores = scores * exp(-iou * iou / op.sigma)
    else:
        factor = 1 - iou if op.decay is Decay.LINEAR else 0
        scores = np.where(iou < op.iou_threshold, scores, scores * factor)
    return scores, ~(scores < op.nms_score_threshold)


@kernel(GenerateProposals)
def generate_proposals(op: GenerateProposals, m: Machine) -> list[Tensor]:
    all_scores, all_deltas = (m.to_nhwc(single(m, x), op.layout) for x in (op.scores, op.deltas))
    y, x = (np.indices(all_scores.shape[1:3]) * np.reshape(op.stride, (2, 1, 1))).astype(np.float32)
    anchors = (np.stack([x, y, x, y], axis=-1)[:, :, None] + single(m, op.anchors)).reshape(-1, 4)
    found = []
    for batch, image_size in enumerate(single(m, op.image_sizes)):
        scores = all_scores[batch].ravel()
        boxes = refine(anchors, all_deltas[batch].reshape(-1, 4), image_size)
        pending = np.arange(len(scores))
        if op.pre_nms_limit and op.pre_nms_limit < len(scores):
            pending = best_first(scores)[: op.pre_nms_limit]
        size = extent(boxes)
        sound = np.all((size > op.min_size) & (boxes[:, :2] + size / 2 < image_size[::-1]), axis=1)
        chosen = suppress(boxes, scores, pending[sound[pending]], hard(op.iou_threshold), op.post_nms_limit)
        found.append((scores[chosen], boxes[chosen], np.full(len(chosen), batch)))
    return _store_joined(m, found, op.outputs)


@kernel(DetectionPostprocessing)
def detection_postprocessing(op: DetectionPostprocessing, m: Machine) -> list[Tensor]:
    center, size = np.split(single(m, op.anchors), 2, axis=1)
    deltas, scales = single(m, op.deltas), np.array(op.delta_scales, np.float32)
    all_boxes = corners(
        center + size * deltas[..., :2] / scales[:2], size * exp(deltas[..., 2:4] / scales[2:])
    )

    results = best_scores, best_boxes, labels, counts = [np.zeros(out.shape) for out in op.outputs]
    for batch, (scores, boxes) in enumerate(zip(single(m, op.scores), all_boxes, strict=True)):
        anchors, classes = _detect(op, scores, boxes)
        counts[batch] = count = len(anchors)
        best_scores[batch, :count] = scores[anchors, classes]
        best_boxes[batch, :count] = boxes[anchors]
        labels[batch, :count] = classes if op.background_in_labels else classes - 1
    return store_all(m, results, op.outputs)


def _detect(op: DetectionPostprocessing, scores: Array, boxes: Array) -> tuple[Array, Array]:
    """The anchor and the class of each detection in one image."""
    rule = hard(op.iou_threshold)
    if op.regular_nms:
        boxes = np.broadcast_to(boxes[:, None], (*scores.shape, 4))
        return suppress_by_class(
            boxes, scores, op.score_threshold, rule, op.detections_per_class, op.max_detections
        )
    best = scores[:, 1:].max(axis=1)
    anchors = suppress(boxes, best, np.flatnonzero(best > op.score_threshold), rule, op.max_detections)
    classes = 1 + best_first(scores[anchors, 1:])[:, : op.classes_per_detection]
    return anchors.repeat(classes.shape[1]), classes.ravel()


def _store_joined(
    m: Machine, found: Sequence[Sequence[Array]], outputs: Sequence[TensorType]
) -> list[Tensor]:
    """Stores each image's results after those of the image before."""
    return store_all(m, [np.concatenate(parts) for parts in zip(*found, strict=True)], outputs)
