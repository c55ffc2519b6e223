import re

import numpy as np
import pytest

from harness.generator.families.regions import coordinates
from harness.ir import InvalidGraph
from harness.ir.signature import F16, F32, I32, U8, U16
from tests.support.generators import result_like, scalar
from tests.support.graphs import compute, result, single, tensor


def over(x, box, bins, samples=(), stride=1.0):
    """ROI_ALIGN with `samples`, and ROI_POOLING without, on one region of one image."""
    kind = x.type.kind
    inputs = [
        x,
        coordinates(kind, [box]),
        tensor(I32, [0]),
        *bins,
        *[scalar(kind, stride)] * 2,
        *samples,
        False,
    ]
    return compute(single("ROI_ALIGN" if samples else "ROI_POOLING", inputs, result_like(x)))[0][0, ..., 0]


def image(rows, kind=F32, *quantization):
    return tensor(kind, np.array(rows)[None, ..., None], *quantization)


def test_a_sample_past_the_last_pixel_takes_its_value():
    assert over(image([[0, 10], [100, 110]]), [0, 0, 4, 4], (2, 2), (1, 1), 2).tolist() == [
        [55, 60],
        [105, 110],
    ]


def test_a_region_counts_as_at_least_a_pixel_wide():
    assert over(image([[0, 8]]), [0, 0, 0, 0], (1, 2), (1, 1)).tolist() == [[2, 6]]


def test_quantised_weights_are_whole_255ths_as_in_the_runtime():
    # Each of the four weights of a quarter becomes 64/255.
    assert over(image([[200, 200], [200, 200]], U8, 1), [0, 0, 1, 1], (1, 1), (1, 1)).tolist() == [[201]]


def test_float16_positions_are_rounded_as_in_the_runtime():
    # The middle of the region, 600.75, is no float16 and becomes 601.
    assert over(image([np.arange(700) % 2], F16), [600, 0, 601.5, 1], (1, 1), (1, 1)).tolist() == [[1]]


@pytest.mark.parametrize("seed", range(10))
def test_aligning_a_plane_gives_its_value_at_the_middle_of_each_bin(seed):
    rng = np.random.default_rng(seed)
    (x1, y1), (x2, y2) = rng.uniform(0, 3, 2), rng.uniform(4, 8, 2)
    y, x = np.mgrid[:9, :11]
    got = over(image(3 * y - x), [x1, y1, x2, y2], (2, 3), rng.integers(0, 4, 2).tolist())
    middle_y, middle_x = np.linspace(y1, y2, 5)[1::2], np.linspace(x1, x2, 7)[1::2]
    np.testing.assert_allclose(got, 3 * middle_y[:, None] - middle_x, atol=1e-5)


def test_pooled_bins_overlap_and_include_the_far_edge():
    assert over(image([[9, -3, -1, -2, 9]]), [0.5, 0, 3.4, 0], (1, 2)).tolist() == [[-1, -1]]


def test_a_pooled_bin_past_the_edge_holds_the_zero_point():
    assert over(image([[1, 2]], U8, 1, 50), [0, 0, 2, 0], (1, 3)).tolist() == [[1, 2, 50]]


def test_a_float16_bin_that_rounds_to_nothing_holds_zero_as_in_the_runtime():
    assert over(image([[5] * 700], F16), [600, 0, 600, 0], (1, 5)).tolist() == [[0, 5, 5, 5, 0]]


def test_no_regions_give_an_empty_result():
    inputs = [image([[1]]), tensor(F32, np.empty((0, 4))), tensor(I32, []), 2, 3, 1.0, 1.0, 0, 0, True]
    assert compute(single("ROI_ALIGN", inputs, result(F32)))[0].shape == (0, 1, 2, 3)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({1: tensor(F32, [[0, 0, 2, 3]])}, '(regions, "op1") reaches outside the (2, 3) feature map'),
        ({1: tensor(F32, [[-1, 0, 1, 1]])}, "reaches outside"),
        ({1: tensor(F32, [[2, 0, 1, 1]])}, "holds the box [2.0, 0.0, 1.0, 1.0], but a box needs x1 <= x2"),
        ({1: tensor(F32, [[0, 0, 1, np.nan]])}, "holds the box"),
        ({1: tensor(F32, [[0, 0, 1]])}, "has shape [1, 3], but must have [1, 4]"),
        ({2: tensor(I32, [1])}, "holds 1, but the last image is 0"),
        ({2: tensor(I32, [-1])}, "must not be negative"),
        ({5: 0.0}, '(height stride, "op5") is 0, but must be above 0'),
        ({7: 1 << 30}, "over the limit"),
        ({0: image([[1]], U8, 1), 1: tensor(U16, [[0, 0, 1, 1]], 0.25)}, "must have 0.125 and 0"),
    ],
)
def test_invalid_graphs(changes, message):
    valid = [
        image(np.ones((2, 3))),
        tensor(F32, [[0, 0, 3, 2]]),
        tensor(I32, [0]),
        1,
        1,
        1.0,
        1.0,
        0,
        0,
        False,
    ]
    with pytest.raises(InvalidGraph, match=re.escape(message)):
        compute(single("ROI_ALIGN", [changes.get(i, x) for i, x in enumerate(valid)], result(F32)))
