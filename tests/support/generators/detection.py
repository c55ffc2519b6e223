"""The stages of an object detector."""

import math

import numpy as np

from harness.ir.attributes import Layout
from harness.ir.signature import FLOAT, I16, I32, QUANT8
from tests.support.generators import generator, result_like
from tests.support.generators.roi import batch_indexes, boxes, coordinates, scalar
from tests.support.graphs import result, single, tensor

# The runtime's std::sort is stable up to this length. Beyond it the order of equal scores is unspecified.
_STABLE_SORT = 30


def _scores(draw, kind, shape):
    """Scores from 0 to 1. They tie often, unless an image has too many for the runtime to keep in order."""
    count = math.prod(shape)
    if count <= _STABLE_SORT:
        steps = draw.rng.integers(0, 8, shape) * 32
    else:
        steps = draw.rng.permutation(240)[:count].reshape(shape)
    if not kind.is_quantized:
        return tensor(kind, steps / 241)
    zero_point = kind.bounds[0] + draw.integer(0, 15)
    return tensor(kind, steps + zero_point, draw.real(0.8, 1.2) / 241, zero_point)


def _image_sizes(draw, kind, images, low, high):
    return coordinates(kind, draw.rng.integers(low, high, (images, 2)))


@generator("AXIS_ALIGNED_BBOX_TRANSFORM")
def bbox_transform(draw, operation):
    kind, (count, classes, images) = draw.pick(*FLOAT, *QUANT8), draw.shape(3)
    proposals = coordinates(kind, boxes(draw, [count], 300, 400))
    deltas = draw.tensor(kind, (count, 4 * classes), 0.6)
    inputs = [
        proposals,
        deltas,
        batch_indexes(draw, count, images),
        _image_sizes(draw, kind, images, 200, 500),
    ]
    return single(operation, inputs, result_like(proposals))


@generator("BOX_WITH_NMS_LIMIT")
def box_with_nms_limit(draw, operation):
    kind, count, classes = draw.pick(*FLOAT, *QUANT8), draw.integer(1, 16), draw.integer(2, 4)
    scores = _scores(draw, kind, (count, classes))
    # Large boxes, so that many overlap.
    corners = boxes(draw, (count, classes), 20, 30) + np.array([0, 0, 25, 15])
    proposals = coordinates(kind, corners.reshape(count, -1))
    inputs = [
        scores,
        proposals,
        batch_indexes(draw, count, draw.integer(1, 3)),
        scalar(kind, draw.real(0, 0.5)),
    ]
    inputs += [draw.pick(-1, draw.integer(0, 10)), draw.integer(0, 2)]
    inputs += [scalar(kind, draw.real(*bounds)) for bounds in ((0.2, 0.7), (0.2, 1), (0.01, 0.4))]
    return single(operation, inputs, [result_like(scores), result_like(proposals), result(I32), result(I32)])


@generator("GENERATE_PROPOSALS")
def generate_proposals(draw, operation):
    kind, layout = draw.pick(*FLOAT, *QUANT8), Layout(draw.chance())
    images, (height, width, count) = draw.integer(1, 3), draw.shape(3, 4)
    scores = _scores(draw, kind, layout.join(images, height, width, count))
    deltas = draw.tensor(kind, layout.join(images, height, width, 4 * count), 0.4)
    anchors = coordinates(kind, boxes(draw, [count], 10, 10) + np.array([-12, -9, 6, 8]), I16)
    sizes = _image_sizes(draw, kind, images, 16, 48)
    inputs = [scores, deltas, anchors, sizes, *(scalar(kind, draw.real(2, 10)) for _ in range(2))]
    inputs += [draw.pick(-1, draw.integer(0, 20)), draw.pick(-1, draw.integer(0, 10))]
    inputs += [scalar(kind, draw.real(0.2, 0.8)), scalar(kind, draw.real(0, 10)), layout.value]
    return single(operation, inputs, [result_like(scores), result_like(sizes), result(I32)])


@generator("DETECTION_POSTPROCESSING")
def detection_postprocessing(draw, operation):
    kind, images, count = draw.pick(*FLOAT), draw.integer(1, 3), draw.integer(1, 16)
    scores = _scores(draw, kind, (images, count, draw.integer(2, 5)))
    deltas = draw.tensor(kind, (images, count, draw.integer(4, 6)), 2.0)
    anchors = tensor(kind, draw.rng.uniform([0, 0, 0.5, 0.5], [1, 1, 2, 2], (count, 4)) * draw.pick(1, 200))
    inputs = [scores, deltas, anchors, *(scalar(kind, draw.real(4, 12)) for _ in range(4)), draw.chance()]
    inputs += [draw.integer(1, 8), draw.integer(1, 4), draw.integer(1, 5)]
    inputs += [scalar(kind, draw.real(0, 0.7)), scalar(kind, draw.real(0.1, 0.7)), draw.chance()]
    return single(operation, inputs, [result(kind), result(kind), result(I32), result(I32)])


@generator("HEATMAP_MAX_KEYPOINT")
def heatmap_max_keypoint(draw, operation):
    kind, size, reach = draw.pick(*FLOAT, *QUANT8), draw.integer(2, 7), draw.pick(0.05, 1.0, 10.0)
    heatmaps, nchw = draw.image(kind, (size, size), draw.integer(1, 5), reach)
    regions = coordinates(kind, boxes(draw, heatmaps.type.shape[:1], 300, 400))
    return single(operation, [heatmaps, regions, nchw], [draw.result(kind, 3 * reach), result_like(regions)])
