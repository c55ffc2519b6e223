import math
import re

import numpy as np
import pytest

from harness.generator.families.regions import boxes
from harness.ir import InvalidGraph
from harness.ir.signature import F32, I32
from tests.support.generators import Draw
from tests.support.graphs import compute, result, single, tensor

TRANSFORM, NMS, PROPOSALS = "AXIS_ALIGNED_BBOX_TRANSFORM", "BOX_WITH_NMS_LIMIT", "GENERATE_PROPOSALS"
POSTPROCESSING, KEYPOINT = "DETECTION_POSTPROCESSING", "HEATMAP_MAX_KEYPOINT"


def floats(values):
    return tensor(F32, values)


def one_class(scores, corners, batches=None):
    """The first three inputs of NMS, by position, with a background class added."""
    return {
        0: floats([[1, score] for score in scores]),
        1: floats([[0, 0, 1, 1, *box] for box in corners]),
        2: tensor(I32, batches or [0] * len(scores)),
    }


def heatmap(rows):
    return floats(np.array(rows)[None, ..., None])


# For each operation: valid inputs, and the types of the outputs.
EXAMPLES = {
    TRANSFORM: (
        [
            floats([[2, 2, 6, 4]]),
            floats([[0.5, -1, 0, math.log(3)]]),
            tensor(I32, [1]),
            floats([[1, 1], [9, 7]]),
        ],
        [F32],
    ),
    NMS: (
        [*one_class([0.5, 0.75], [[0, 0, 4, 1], [0, 0, 3, 1]]).values(), 0.1, -1, 0, 0.5, 0.5, 0.1],
        [F32, F32, I32, I32],
    ),
    PROPOSALS: (
        [
            *(heatmap([[0.25, 0.5, 0.75]]), floats(np.zeros((1, 1, 3, 4))), floats([[-1, 0, 5, 4]])),
            *(floats([[3, 20]]), 1.0, 2.0, -1, -1, 0.5, 1.0, False),
        ],
        [F32, F32, I32],
    ),
    POSTPROCESSING: (
        [
            *(
                floats([[[1, 0.5, 0.75], [1, 0.625, 0]]]),
                floats([[[5, 0, 0, 0]] * 2]),
                floats([[0, 1, 4, 2]] * 2),
            ),
            *(10.0, 10.0, 5.0, 5.0, True, 3, 2, 1, 0.1, 0.5, False),
        ],
        [F32, F32, I32, I32],
    ),
    KEYPOINT: ([heatmap([[0, 1, 0], [0, 3, 2], [0, 1, 0]]), floats([[10, 20, 22, 26]]), False], [F32, F32]),
}


def run(operation, changes=None):
    """The outputs of the operation's example, with some inputs replaced by position."""
    inputs, kinds = EXAMPLES[operation]
    changed = [(changes or {}).get(i, x) for i, x in enumerate(inputs)]
    return [output.tolist() for output in compute(single(operation, changed, list(map(result, kinds))))]


def test_a_refined_box_is_clipped_to_its_own_image():
    assert run(TRANSFORM) == [[[4, 0, 7, 4]]]


@pytest.mark.parametrize(
    ("decay", "scores"), [(0, [0.75]), (1, [0.75, 0.125]), (2, [0.75, 0.5 * math.exp(-(0.75**2) / 0.5)])]
)
def test_each_nms_kernel(decay, scores):
    assert run(NMS, {5: decay})[0] == pytest.approx(scores)


def test_images_do_not_suppress_each_other():
    assert run(NMS, {2: tensor(I32, [3, 7])}) == [[0.5, 0.75], [[0, 0, 4, 1], [0, 0, 3, 1]], [1, 1], [3, 7]]


def test_a_score_equal_to_the_threshold_is_dropped_as_in_the_runtime():
    assert run(NMS, {3: 0.75}) == [[], [], [], []]


def test_a_suppressed_box_stays_if_the_second_threshold_is_zero():
    assert run(NMS, {8: 0.0})[0] == [0.75, 0]


def test_equal_scores_come_in_the_runtimes_order():
    corners = [[x, 0, x + 1, 1] for x in (0, 0, 2, 4, 6)]
    assert [box[0] for box in run(NMS, one_class([0.5] * 5, corners))[1]] == [0, 6, 2, 4]


def test_a_reversed_box_that_the_runtime_does_not_examine_is_accepted():
    assert run(NMS, one_class([0.5], [[4, 0, 0, 1]]))[1] == [[4, 0, 0, 1]]


@pytest.mark.parametrize("seed", range(10))
def test_hard_nms_leaves_nothing_more_to_suppress(seed):
    draw = Draw(seed)
    scores = draw.rng.uniform(0.2, 1, 20)
    first = run(NMS, one_class(scores, boxes(draw, [20], 5, 5) + np.array([0, 0, 5, 5])))
    assert first[0][0] == pytest.approx(scores.max())
    assert len(first[0]) < 20
    assert run(NMS, one_class(*first[:2])) == first


def test_proposals_are_shifted_clipped_and_suppressed():
    assert run(PROPOSALS) == [[0.75, 0.25], [[3, 0, 9, 3], [0, 0, 5, 3]], [0, 0]]


@pytest.mark.parametrize(
    ("changes", "scores"),
    [
        ({6: 2}, [0.75]),
        ({6: 0}, [0.75, 0.25]),
        ({7: 1}, [0.75]),
        ({7: 0}, []),  # documented as no limit
        ({9: 3.0}, []),  # documented as keeping boxes of exactly this size
    ],
)
def test_the_limits_on_proposals_are_the_runtimes(changes, scores):
    assert run(PROPOSALS, changes)[0] == scores


def test_regular_nms_keeps_a_box_of_each_class_and_pads_with_zeros():
    box = [0, 0, 4, 2]
    assert run(POSTPROCESSING) == [[[0.75, 0.625, 0]], [[box, box, [0] * 4]], [[1, 0, 0]], [2]]


def test_fast_nms_gives_the_best_classes_of_each_box():
    scores, _, labels, counts = run(POSTPROCESSING, {7: False, 8: 2, 13: True})
    assert (scores, labels, counts) == ([[0.75, 0.5, 0, 0]], [[2, 1, 0, 0]], [2])


def test_a_keypoint_lies_at_the_top_of_the_fitted_quadratic():
    scores, points = run(KEYPOINT)
    assert (scores, points[0][0]) == ([[3.125]], pytest.approx([17, 23]))


def test_a_flat_heatmap_gives_the_middle_of_its_first_pixel():
    assert run(KEYPOINT, {0: heatmap([[2, 2], [2, 2]])}) == [[[2]], [[[13, 21.5]]]]


@pytest.mark.parametrize(
    ("operation", "changes", "message"),
    [
        (TRANSFORM, {0: floats([[2, 2, 6, 1]])}, "but a box needs x1 <= x2 and y1 <= y2"),
        (TRANSFORM, {1: floats([[0] * 6])}, "has shape [1, 6], but must have [1, 4]"),
        (TRANSFORM, {2: tensor(I32, [2])}, "holds 2, but the last image is 1"),
        (NMS, {0: floats([[1], [1]])}, "needs a class besides the background"),
        (NMS, {1: floats([[1, 0, 0, 0] * 2] * 2)}, "holds the box [1.0, 0.0, 0.0, 0.0]"),
        (NMS, {2: tensor(I32, [0])}, "has shape [1], but must have [2]"),
        (NMS, {5: 3}, "is 3, but must be 0 (HARD), 1 (LINEAR) or 2 (GAUSSIAN)"),
        (PROPOSALS, {10: True}, '(deltas, "op1") has shape [1, 1, 3, 4], but must have [1, 4, 3, 1]'),
        (PROPOSALS, {2: floats([[5, 0, -1, 4]])}, '(anchors, "op2") holds the box'),
        (POSTPROCESSING, {1: floats([[[0] * 3] * 2])}, "but must have [1, 2, 4]"),
        (POSTPROCESSING, {5: 0.0}, '(dh scale, "op5") is 0, but must be above 0'),
        (POSTPROCESSING, {7: False, 9: 0}, '(classes per detection, "op9") is 0'),
        (POSTPROCESSING, {8: 1 << 30}, "over the limit"),
        (POSTPROCESSING, {12: -1.0}, "is -1, but must be at least 0"),
        (KEYPOINT, {0: heatmap([[1, 2]])}, "is (1, 2) pixels, not a square of 2 or more"),
    ],
)
def test_invalid_graphs(operation, changes, message):
    with pytest.raises(InvalidGraph, match=re.escape(message)):
        run(operation, changes)
