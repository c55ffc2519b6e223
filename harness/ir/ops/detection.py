"""The stages of an object detector: refining boxes, choosing among them, and finding keypoints."""

from enum import IntEnum
from typing import Self

import numpy as np

from harness.ir.attributes import Layout, check_filled, read_positive
from harness.ir.ops.boxes import (
    check_batches,
    check_corners,
    check_pixel_scale,
    pixel_output,
    read_batches,
    read_pixels,
)
from harness.ir.signature import (
    FLOAT,
    I16,
    I32,
    QUANT8,
    U16,
    Reader,
    Signature,
)
from harness.ir.traits import Arithmetic, direct
from harness.ir.types import Array, Tensor, TensorType


class AxisAlignedBboxTransform(Signature, name="AXIS_ALIGNED_BBOX_TRANSFORM"):
    kinds = (*FLOAT, U16)
    traits = direct(Arithmetic.BOXES)
    coordinates = ((0, U16), (3, U16), (-1, U16))

    boxes: Tensor  # [boxes, 4]
    deltas: Tensor  # [boxes, classes * (dx, dy, dw, dh)]
    batches: Tensor
    image_sizes: Tensor  # [images, (height, width)]
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        boxes = r.tensor("boxes", cls.kinds, 2)
        count = boxes.shape[0]
        check_pixel_scale(r, boxes)
        r.shaped(boxes, count, 4)
        check_corners(r, boxes)
        deltas = r.tensor("deltas", QUANT8 if boxes.kind is U16 else boxes.kind, 2)
        r.shaped(deltas, count, 4 * max(deltas.shape[1] // 4, 1))
        batches = read_batches(r, count)
        image_sizes = read_pixels(r, "image sizes", boxes.kind)
        r.shaped(image_sizes, max(image_sizes.shape[0], 1), 2)
        check_batches(r, batches, image_sizes.shape[0])
        return cls(boxes, deltas, batches, image_sizes, pixel_output(r, boxes.kind, deltas.shape))


class Decay(IntEnum):
    """How a chosen box lowers the scores of the boxes that it overlaps."""

    HARD = 0
    LINEAR = 1
    GAUSSIAN = 2


class BoxWithNmsLimit(Signature, name="BOX_WITH_NMS_LIMIT"):
    kinds = FLOAT + QUANT8
    traits = direct(Arithmetic.BOXES)
    coordinates = ((1, U16), (-3, U16))

    scores: Tensor  # [regions, classes]; class 0 is the background
    boxes: Tensor  # [regions, classes * 4]
    batches: Tensor
    score_threshold: float
    limit: int | None  # for each image
    decay: Decay
    iou_threshold: float
    sigma: float
    nms_score_threshold: float
    outputs: tuple[TensorType, ...]  # scores, boxes, classes, batch indexes

    @classmethod
    def read(cls, r: Reader) -> Self:
        scores = r.tensor("scores", cls.kinds, 2)
        count, classes = scores.shape
        _check_classes(r, scores)
        boxes = read_pixels(r, "boxes", scores.kind)
        r.shaped(boxes, count, 4 * classes)
        batches = read_batches(r, count)
        if batches.known:
            # The runtime examines only as many of an image's boxes as the image has regions.
            firsts = [rows[:1] * classes + np.arange(len(rows)) for rows in rows_by_image(batches.values)]
            check_corners(r, boxes, np.concatenate(firsts))
        return cls(
            scores,
            boxes,
            batches,
            r.real("score threshold", scores),
            _read_limit(r, "most detections", least=0),
            r.choice("NMS kernel", Decay),
            r.real("IoU threshold", scores),
            r.real("sigma", scores),
            r.real("NMS score threshold", scores),
            (*_chosen_outputs(r, scores), r.output(I32, None), r.output(I32, None)),
        )


class GenerateProposals(Signature, name="GENERATE_PROPOSALS"):
    kinds = FLOAT + QUANT8
    traits = direct(Arithmetic.BOXES)
    coordinates = ((2, I16), (3, U16), (-2, U16))

    scores: Tensor  # [images, height, width, anchors]
    deltas: Tensor  # [images, height, width, anchors * (dx, dy, dw, dh)]
    anchors: Tensor  # [anchors, 4]
    image_sizes: Tensor  # [images, (height, width)]
    stride: tuple[float, float]  # (height, width)
    pre_nms_limit: int | None
    post_nms_limit: int | None
    iou_threshold: float
    min_size: float
    layout: Layout
    outputs: tuple[TensorType, ...]  # scores, boxes, batch indexes

    @classmethod
    def read(cls, r: Reader) -> Self:
        scores = r.tensor("scores", cls.kinds, 4)
        check_filled(r, scores)
        op = cls(
            scores,
            r.tensor("deltas", scores.kind, 4),
            read_pixels(r, "anchors", scores.kind, I16),
            read_pixels(r, "image sizes", scores.kind),
            (r.real("height stride", scores), r.real("width stride", scores)),
            _read_limit(r, "most boxes before NMS", least=1),
            # NNAPI documents 0 as no limit here too, but the runtime then returns no box.
            _read_limit(r, "most boxes after NMS", least=0),
            r.real("IoU threshold", scores),
            r.real("least size", scores),
            Layout(r.flag("layout")),
            (*_chosen_outputs(r, scores), r.output(I32, None)),
        )
        images, height, width, anchors = op.layout.split(scores.shape)
        r.shaped(op.deltas, *op.layout.join(images, height, width, 4 * anchors))
        r.shaped(op.anchors, anchors, 4)
        r.shaped(op.image_sizes, images, 2)
        check_corners(r, op.anchors)
        return op


class DetectionPostprocessing(Signature, name="DETECTION_POSTPROCESSING"):
    """Unlike the other operations, this one puts y before x."""

    kinds = FLOAT
    traits = direct(Arithmetic.BOXES)

    scores: Tensor  # [images, anchors, classes]; class 0 is the background
    deltas: Tensor  # [images, anchors, (dy, dx, dh, dw, ...)]
    anchors: Tensor  # [anchors, (y, x, height, width)]
    delta_scales: tuple[float, ...]
    regular_nms: bool  # suppress within each class, and not once by each anchor's best score
    max_detections: int
    classes_per_detection: int  # without regular NMS
    detections_per_class: int  # with regular NMS
    score_threshold: float
    iou_threshold: float
    background_in_labels: bool
    outputs: tuple[TensorType, ...]  # scores, boxes, classes, counts

    @classmethod
    def read(cls, r: Reader) -> Self:
        scores = r.tensor("scores", cls.kinds, 3)
        images, count, _ = scores.shape
        check_filled(r, scores)
        _check_classes(r, scores)
        deltas = r.tensor("deltas", scores.kind, 3)
        r.shaped(deltas, images, count, max(deltas.shape[2], 4))
        anchors = r.tensor("anchors", scores.kind, 2)
        r.shaped(anchors, count, 4)
        scales = tuple(read_positive(r, f"{delta} scale", scores) for delta in ("dy", "dx", "dh", "dw"))
        regular = r.flag("regular NMS")
        most = r.integer("most detections", 1)
        classes = r.integer("classes per detection", None if regular else 1)
        per_class = r.integer("detections per class", 1 if regular else None)
        slots = images, most if regular else most * classes
        return cls(
            scores,
            deltas,
            anchors,
            scales,
            regular,
            most,
            classes,
            per_class,
            _read_threshold(r, "score threshold", scores),
            _read_threshold(r, "IoU threshold", scores),
            r.flag("background in labels"),
            (
                r.output(scores.kind, slots),
                r.output(scores.kind, (*slots, 4)),
                r.output(I32, slots),
                r.output(I32, [images]),
            ),
        )


class HeatmapMaxKeypoint(Signature, name="HEATMAP_MAX_KEYPOINT"):
    kinds = FLOAT + QUANT8
    traits = direct(Arithmetic.BOXES)
    coordinates = ((1, U16), (-1, U16))

    heatmaps: Tensor  # [boxes, size, size, keypoints]
    boxes: Tensor
    layout: Layout
    outputs: tuple[TensorType, ...]  # scores, (x, y) positions

    @classmethod
    def read(cls, r: Reader) -> Self:
        heatmaps = r.tensor("heatmaps", cls.kinds, 4)
        check_filled(r, heatmaps)
        boxes = read_pixels(r, "boxes", heatmaps.kind)
        layout = Layout(r.flag("layout"))
        count, height, width, keypoints = layout.split(heatmaps.shape)
        r.require(height == width >= 2, f"is {(height, width)} pixels, not a square of 2 or more", heatmaps)
        r.shaped(boxes, count, 4)
        check_corners(r, boxes)
        scores = r.output(heatmaps.kind, (count, keypoints))
        return cls(heatmaps, boxes, layout, (scores, pixel_output(r, heatmaps.kind, (count, keypoints, 2))))


def rows_by_image(batches: Array) -> list[Array]:
    """The row numbers of each run of equal batch indexes. No rows count as one empty run."""
    return np.split(np.arange(len(batches)), np.flatnonzero(np.diff(batches)) + 1)


def _check_classes(r: Reader, scores: Tensor) -> None:
    r.require(scores.shape[-1] > 1, "needs a class besides the background", scores)


def _read_limit(r: Reader, role: str, least: int) -> int | None:
    """A count, where any value below `least` stands for no limit."""
    limit = r.integer(role)
    return limit if limit >= least else None


def _read_threshold(r: Reader, role: str, like: Tensor) -> float:
    value = r.real(role, like)
    r.require(value >= 0, f"is {value:g}, but must be at least 0", role)
    return value


def _chosen_outputs(r: Reader, scores: Tensor) -> tuple[TensorType, TensorType]:
    return r.output_like(scores, None), pixel_output(r, scores.kind, None)
