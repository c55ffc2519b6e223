"""The stages of an object detector."""

import math

import numpy as np

from harness.generator.data import layout_of
from harness.generator.families.parts import disputed, result, single, tensor
from harness.generator.families.regions import batch_indexes, boxes, coordinates
from harness.generator.families.registry import family
from harness.generator.families.steadiness import steady
from harness.generator.typed import TypedDraw
from harness.ir import Case, Operand, Shape
from harness.ir.signature import FLOAT, I16, I32, QUANT8

# The runtime's std::sort is stable up to this length. Beyond it the order of equal scores is unspecified.
_STABLE_SORT = 30


def _scores(d: TypedDraw, shape: Shape) -> Operand:
    """From 0 to 1."""
    kind, count = d.form.kind, math.prod(shape)
    if count <= _STABLE_SORT and disputed(d, "ties"):
        steps = d.integers(0, 7, shape) * 32
    else:
        steps = d.rng.permutation(240)[:count].reshape(shape)
    if not kind.is_quantized:
        return tensor(kind, steps / 241)
    zero_point = kind.bounds[0] + d.integer(0, 15)
    return tensor(kind, steps + zero_point, d.real(0.8, 1.2) / 241, zero_point)


def _images(d: TypedDraw) -> int:
    return d.number("images", (1,), (2, 3))


def _count(d: TypedDraw) -> int:
    return d.number("boxes", (2, 3, 5), (1,), (8, 11, 16))


def _limit(d: TypedDraw, role: str, most: int) -> int:
    return d.number(role, tuple(range(2, most)), (-1,), (1,), *disputed(d, (0,)))


def _image_sizes(d: TypedDraw, images: int, low: int, high: int) -> Operand:
    return coordinates(d.form.kind, d.integers(low, high, (images, 2)))


@family("AXIS_ALIGNED_BBOX_TRANSFORM", kinds=(*FLOAT, *QUANT8))
def _bbox_transform(d: TypedDraw, operation: str) -> Case:
    kind, count, images = d.form.kind, _count(d), _images(d)
    # A corner near 0 is the difference of two large numbers, so most boxes keep away from there.
    corners = d.pick(boxes(d, [count], 80, 100) + 200, *disputed(d, boxes(d, [count], 300, 400)))
    proposals = coordinates(kind, corners)
    deltas = d.tensor(kind, (count, 4 * d.number("classes", (2, 3, 5), (1,))), 0.6)
    inputs = [proposals, deltas, batch_indexes(d, count, images), _image_sizes(d, images, 220, 400)]
    return single(d, operation, inputs, [result(proposals)])


@family("BOX_WITH_NMS_LIMIT")
def _box_with_nms_limit(d: TypedDraw, operation: str) -> Case:
    count, classes = _count(d), d.number("classes", (3, 4), (2,))
    scores = _scores(d, (count, classes))
    corners = boxes(d, (count, classes), 20, 30) + np.array([0, 0, 25, 15])  # large, so that many overlap
    proposals = coordinates(d.form.kind, corners.reshape(count, -1))
    tensors = [scores, proposals, batch_indexes(d, count, _images(d))]
    scalars = [d.real(0, 0.5), _limit(d, "limit", 11), d.choose("kernel", 0, 1, 2)]
    scalars += [d.real(*bounds) for bounds in ((0.2, 0.7), (0.2, 1), (0.01, 0.4))]
    outputs = [result(scores), result(proposals), result(I32), result(I32)]
    return steady(d, single(d, operation, [*tensors, *scalars], outputs))


@family("GENERATE_PROPOSALS")
def _generate_proposals(d: TypedDraw, operation: str) -> Case:
    kind, layout, images, (height, width) = d.form.kind, layout_of(d), _images(d), d.shape(2, 4)
    count = d.number("anchors", (2, 3, 4), (1,))
    scores = _scores(d, layout.join(images, height, width, count))
    deltas = d.tensor(kind, layout.join(images, height, width, 4 * count), 0.4)
    anchors = coordinates(kind, boxes(d, [count], 10, 10) + np.array([-12, -9, 6, 8]), I16)
    sizes = _image_sizes(d, images, 16, 48)
    scalars = [d.real(2, 10), d.real(2, 10), _limit(d, "limit before NMS", 21), _limit(d, "limit", 11)]
    scalars += [d.real(0.2, 0.8), d.real(0, 10), layout.value]
    outputs = [result(scores), result(sizes), result(I32)]
    return steady(d, single(d, operation, [scores, deltas, anchors, sizes, *scalars], outputs))


@family("DETECTION_POSTPROCESSING")
def _detection_postprocessing(d: TypedDraw, operation: str) -> Case:
    kind, images, count = d.form.kind, _images(d), _count(d)
    scores = _scores(d, (images, count, d.number("classes", (3, 4, 5), (2,))))
    deltas = d.tensor(kind, (images, count, d.number("length of a box", (4,), (5, 6))), 2.0)
    # In pixels, a corner near 0 is the difference of two large numbers.
    anchors = d.rng.uniform([0, 0, 0.5, 0.5], [1, 1, 2, 2], (count, 4)) * d.pick(1, *disputed(d, 200))
    scalars = [*(d.real(4, 12) for _ in range(4)), d.flag("regular NMS"), d.integer(1, 8)]
    scalars += [d.number("classes for a box", (1,), *disputed(d, (2, 3), (4,))), d.integer(1, 5)]
    scalars += [d.real(0, 0.7), d.real(0.1, 0.7), d.flag("the background has a label")]
    outputs = [result(kind), result(kind), result(I32), result(I32)]
    return steady(d, single(d, operation, [scores, deltas, tensor(kind, anchors), *scalars], outputs))


@family("HEATMAP_MAX_KEYPOINT")
def _heatmap_max_keypoint(d: TypedDraw, operation: str) -> Case:
    kind, layout, side = d.form.kind, layout_of(d), d.number("side", (4, 5, 7), (2,), (3,))
    count, reach = _images(d), d.choose("reach", 1.0, 0.05, 10.0)
    heat = d.uniform((count, side * side, d.number("keypoints", (2, 3, 5), (1,))))
    if not disputed(d, "ties"):
        heat = heat.argsort(1) * 2 / side**2 - 1
    heat = heat.reshape(count, side, side, -1).transpose(layout.join(0, 1, 2, 3))
    regions = coordinates(kind, boxes(d, [count], 300, 400))
    outputs = [result(d.type(kind, 3 * reach)), result(regions)]
    return steady(d, single(d, operation, [d.operand(reach * heat), regions, layout.value], outputs))
