"""The geometry of boxes, and lists of boxes whose length only the run settles."""

import numpy as np

from harness.formats.onnx.builder import Builder, constant, integers
from harness.formats.onnx.formulas import Value, join
from harness.formats.onnx.model import NotInOnnx
from harness.ir import Tensor, TensorType
from harness.ir.signature import F32, I64


def halves(boxes: Value) -> tuple[Value, Value]:
    """The first two of each four coordinates, and the last two."""
    last = len(boxes.shape) - 1
    return boxes.cut(last, 0, 2), boxes.cut(last, 2, 4)


def corners(center: Value, size: Value) -> Value:
    half = size * 0.5
    return join([center - half, center + half], len(size.shape) - 1)


def refine(boxes: Value, deltas: Value, image_size: Value) -> Value:
    """Moves and scales boxes by (dx, dy, dw, dh), and keeps them within an image of (height, width)."""
    (low, high), (shift, growth) = halves(boxes), halves(deltas)
    size = high - low
    moved = corners((low + high) * 0.5 + shift * size, growth.apply("Exp") * size)
    return moved.apply("Relu").apply(
        "Min", image_size.take(np.array([1, 0, 1, 0]), len(image_size.shape) - 1)
    )


def suppress(boxes: Value, scores: Value, limit: int, iou: float, least_score: float | None = None) -> Value:
    """NonMaxSuppression: a row of (batch, class, box) for each survivor. It takes only float32."""
    if not iou > 0:
        raise NotInOnnx("ONNX's NonMaxSuppression never suppresses a box that does not overlap")
    g = boxes.g
    # NNAPI also suppresses at the threshold itself.
    threshold = min(float(np.nextafter(np.float32(iou), np.float32(0))), 1)
    inputs = [boxes.cast(F32).tensor, scores.cast(F32).tensor, integers(limit), constant(F32, threshold)]
    if least_score is not None:
        inputs.append(constant(F32, least_score))
    return _unsized(g, g.helper("NonMaxSuppression", inputs, TensorType(I64, (0, 3))))


def kept(rows: Value, condition: Value) -> Value:
    return _unsized(rows.g, rows.apply("Compress", condition, shape=(0, *rows.shape[1:]), axis=0).tensor)


def length(vector: Value) -> Value:
    return vector.apply("Shape", kind=I64, shape=(1,))


def repeated(value: int, like: Value) -> Value:
    """A vector as long as another."""
    return _unsized(
        like.g, like.g.helper("Expand", [integers(value), length(like).tensor], TensorType(I64, (0,)))
    )


def ranking(vector: Value, limit: int | None = None, largest: bool = True) -> Value:
    """The places of the first values in sorted order. Equal ones keep their order."""
    g, count = vector.g, length(vector)
    if limit is not None:
        count = count.where(count.below(limit), limit)
    outs = [TensorType(vector.kind, (0,)), TensorType(I64, (0,))]
    _, places = g.emit_many("TopK", [vector.tensor, count.tensor], outs, helper=True, largest=int(largest))
    return _unsized(g, places)


def _unsized(g: Builder, x: Tensor) -> Value:
    g.unsized.add(x)
    return Value(g, x)
