"""The custom operator that ends TensorFlow's object detectors."""

import numpy as np

from harness.formats.tflite.import_context import ImportContext, NoCounterpart, Value, integers
from harness.formats.tflite.importer import imports
from harness.formats.tflite.importer.common import REAL, dequantized, ranked
from harness.ir import TensorType
from harness.ir.signature import I32

DETECTION = "TFLite_Detection_PostProcess"
_DETECTIONS_PER_CLASS = 100  # TFLite's default


@imports(DETECTION)
def detection(s: ImportContext) -> list[Value]:
    # Files often declare no shapes for the results, and those are needed even without a counterpart.
    slots = max(s.integer("max_detections"), 1) * max(s.integer("max_classes_per_detection"), 1)
    if len(s.outputs) == 4:
        s.outputs = [REAL.with_shape(shape) for shape in ((1, slots, 4), (1, slots), (1, slots), (1,))]
    if s.input(1).kind.is_quantized:
        raise NoCounterpart("its scores are quantised, so many are equal, and NNAPI orders those differently")
    deltas, scores, anchors = (dequantized(s, s.input(position)) for position in range(3))
    if ranked(scores, 3).shape[2] == s.integer("num_classes"):  # NNAPI always has a background
        scores = s.helper("PAD", [scores, integers([[0, 0], [0, 0], [1, 0]])], REAL)
    if s.integer("max_classes_per_detection") != 1:
        raise NoCounterpart("it gives several classes for each box")
    limits = s.integer("max_detections"), 1, s.integer("detections_per_class", _DETECTIONS_PER_CLASS)
    # A value exactly at a threshold falls on the other side in NNAPI, so each moves to the next float.
    least_score = max(_next(s.real("nms_score_threshold"), -np.inf), 0.0)
    most_overlap = _next(s.real("nms_iou_threshold"), np.inf)
    scales = [s.real(f"{axis}_scale") for axis in "yxhw"]
    form = [s.flag("use_regular_nms"), *limits, least_score, most_overlap, False]
    outs = [REAL, REAL, TensorType(I32), TensorType(I32)]
    best, boxes, *counted = s.emit_many(
        "DETECTION_POSTPROCESSING", [scores, deltas, anchors, *scales, *form], outs
    )
    classes, count = (s.helper("CAST", [x], REAL) for x in counted)
    return [boxes, classes, best, count]


def _next(value: float, toward: float) -> float:
    return float(np.nextafter(np.float32(value), np.float32(toward)))
