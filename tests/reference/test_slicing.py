import numpy as np
import pytest

from harness.ir.signature import F32, I32
from tests.support.generators import Draw
from tests.support.graphs import tensor
from tests.support.moving import assert_invalid, ints, ramp, run, shape_before_running


def strided(begin, end, stride, begin_mask=0, end_mask=0, shrink_mask=0):
    return [ramp(5), ints([begin]), ints([end]), ints([stride]), begin_mask, end_mask, shrink_mask]


def test_slice_takes_the_rest_for_a_size_of_minus_one():
    assert run("SLICE", [ramp(3, 4), ints([1, 1]), ints([-1, 2])]) == [[5, 6], [9, 10]]


def test_slice_can_be_empty():
    assert run("SLICE", [ramp(2, 4), ints([0, 4]), ints([2, -1])]) == [[], []]


@pytest.mark.parametrize(
    ("arguments", "want"),
    [
        ((1, 5, 2), [1, 3]),
        ((-1, -9, -2), [4, 2, 0]),
        ((-(2**31), 2**31 - 1, 2), [0, 2, 4]),
        ((1, 5, 2**31 - 1), [1]),
        ((3, 1, 1), []),
        ((1, 1, -1, 1, 0), [4, 3, 2]),
        ((1, 3, 1, -2, 6, 2), [1, 2]),  # bits beyond the rank mean nothing
        ((-1, 0, 1, 0, 1, 1), [4]),
    ],
)
def test_strided_slice(arguments, want):
    assert run("STRIDED_SLICE", strided(*arguments)) == want


def test_shrinking_drops_an_axis():
    assert run("STRIDED_SLICE", [ramp(2, 3), ints([0, 1]), ints([2, 2]), ints([1, 1]), 0, 0, 2]) == [1, 4]


@pytest.mark.parametrize("seed", range(20))
def test_strides_of_one_give_a_plain_slice(seed):
    draw = Draw(seed)
    x, begin, size = draw.tensor(F32, (6, 7, 8)), draw.shape(3, 3), draw.shape(3, 3)
    inputs = [x, ints(begin), ints(np.add(begin, size)), ints([1, 1, 1]), 0, 0, 0]
    assert run("STRIDED_SLICE", inputs) == run("SLICE", [x, ints(begin), ints(size)])


@pytest.mark.parametrize(("first", "shape"), [(ints([1]), (2,)), (tensor(I32, [1]), ())])
def test_a_shape_is_inferred_only_from_known_values(first, shape):
    assert shape_before_running("SLICE", [ramp(5), first, ints([2])]) == shape
    assert shape_before_running("STRIDED_SLICE", [ramp(5), first, ints([3]), ints([1]), 0, 0, 0]) == shape


@pytest.mark.parametrize(
    ("operation", "inputs", "message"),
    [
        ("SLICE", [ramp(4), ints([-1]), ints([1])], "holds -1, but its values must be at least 0"),
        ("SLICE", [ramp(4), ints([0]), ints([-2])], "holds -2, but its values must be at least -1"),
        ("SLICE", [ramp(4), ints([5]), ints([-1])], "is 5 on axis 0, which has 4 elements"),
        ("SLICE", [ramp(4), ints([2]), ints([2**31 - 1])], "which has 2 elements from 2 on"),
        ("SLICE", [ramp(4, 1), ints([0]), ints([1])], "has shape [1], but must have [2]"),
        ("STRIDED_SLICE", strided(0, 5, 0), "must not hold 0"),
        ("STRIDED_SLICE", strided(0, 2, 1, 0, 0, 1), "not 2 with stride 1"),
        ("STRIDED_SLICE", strided(-1, 0, 1, 0, 0, 1), "not 0 with stride 1"),
        ("STRIDED_SLICE", strided(2, 1, -1, 0, 0, 1), "not 1 with stride -1"),
    ],
)
def test_invalid_graphs(operation, inputs, message):
    assert_invalid(operation, inputs, message)
