import pytest

from harness.ir.signature import F16, F32, I32, U8
from tests.support.generators import Draw
from tests.support.graphs import omitted, result, tensor
from tests.support.moving import OUT, assert_invalid, ints, ramp, run, shape_before_running


@pytest.mark.parametrize(
    ("operation", "inputs", "want"),
    [
        ("CONCATENATION", [ramp(2, 1), ramp(2, 2), 1], [[0, 0, 1], [1, 2, 3]]),
        ("CONCATENATION", [ramp(0, 2), ramp(1, 2), 0], [[0, 1]]),
        ("PACK", [1, ramp(2), tensor(F32, [7, 8])], [[0, 7], [1, 8]]),
        ("TILE", [ramp(1, 2), ints([2, 2])], [[0, 1, 0, 1], [0, 1, 0, 1]]),
        ("TILE", [ramp(2), ints([0])], []),
        ("TRANSPOSE", [ramp(1, 2, 3), ints([2, 0, 1])], [[[0, 3]], [[1, 4]], [[2, 5]]]),
        ("TRANSPOSE", [ramp(1, 2, 3), omitted(I32)], [[[0], [3]], [[1], [4]], [[2], [5]]]),
        ("TRANSPOSE", [ramp(0, 2), ints([1, 0])], [[], []]),
        ("REVERSE", [ramp(2, 3), ints([1])], [[2, 1, 0], [5, 4, 3]]),
        ("CHANNEL_SHUFFLE", [ramp(6), 2, -1], [0, 3, 1, 4, 2, 5]),
    ],
)
def test_values(operation, inputs, want):
    assert run(operation, inputs) == want


def test_concatenation_rescales_with_halves_away_from_zero_and_saturates():
    inputs = [tensor(U8, [7, 9, 11, 13, 255], 1.0, 10), tensor(U8, [3], 2.0, 200), 0]
    assert run("CONCATENATION", inputs, result(U8, (), 2.0, 200)) == [198, 199, 201, 202, 255, 3]


@pytest.mark.parametrize("seed", range(20))
def test_concatenation_undoes_split(seed):
    draw = Draw(seed)
    x, axis, splits = draw.tensor(F32, (6, 12, 18)), draw.integer(0, 2), draw.pick(1, 2, 3, 6)
    parts = run("SPLIT", [x, axis - 3, splits], [OUT] * splits)
    assert run("CONCATENATION", [*(tensor(F32, part) for part in parts), axis]) == x.array().tolist()


@pytest.mark.parametrize(("groups", "size"), [(1, 5), (2, 3), (4, 2), (3, 3)])
def test_shuffling_by_the_group_size_undoes_a_shuffle(groups, size):
    x = ramp(2, groups * size, 3)
    shuffled = tensor(F32, run("CHANNEL_SHUFFLE", [x, groups, 1]))
    assert run("CHANNEL_SHUFFLE", [shuffled, size, 1]) == x.array().tolist()


def test_a_shape_is_inferred_only_from_known_values():
    for operation, shape in {"TILE": (2, 0), "TRANSPOSE": (3, 2)}.items():
        assert shape_before_running(operation, [ramp(2, 3), ints([1, 0])]) == shape
        assert shape_before_running(operation, [ramp(2, 3), tensor(I32, [1, 0])]) == ()


@pytest.mark.parametrize(
    ("operation", "inputs", "message"),
    [
        ("CONCATENATION", [ramp(2)], "lacks input 1 (axis)"),
        ("CONCATENATION", [ramp(2), ramp(2), -1], "is -1, but must be from 0 to 0"),
        ("CONCATENATION", [ramp(2, 3), ramp(1, 4), 0], "has shape [1, 4], but must have [1, 3]"),
        ("CONCATENATION", [ramp(2, 3), ramp(3), 1], "has rank 1, but must have rank 2"),
        ("CONCATENATION", [ramp(2), tensor(F16, [1]), 0], "is TENSOR_FLOAT16, but must be TENSOR_FLOAT32"),
        ("PACK", [2, ramp(2)], "is 2, but must be from -2 to 1"),
        ("PACK", [0, ramp(2), ramp(3)], "has shape [3], but must have [2]"),
        ("PACK", [0, tensor(U8, [1], 1.0), tensor(U8, [1], 2.0)], "has scale 2 and zero point 0"),
        ("SPLIT", [ramp(4), 0, 0], "is 0, but must be at least 1"),
        ("SPLIT", [ramp(4), 0, 3], "is 3, which does not divide the axis's 4 elements"),
        ("SPLIT", [ramp(4), 0, 2], "is 2, but there are 1 outputs"),
        ("TILE", [ramp(2), ints([-1])], "must not be negative"),
        ("TILE", [ramp(2), ints([2**31 - 1])], "over the limit"),
        ("TRANSPOSE", [ramp(2, 2), ints([0, 0])], "must hold each axis from 0 to 1 once"),
        ("TRANSPOSE", [ramp(2, 2), ints([0])], "has shape [1], but must have [2]"),
        ("REVERSE", [ramp(2, 2), ints([-1])], "holds -1, but its values must be from 0 to 1"),
        ("REVERSE", [ramp(2, 2), ints([0, 1])], "has shape [2], but must have [1]"),
        ("CHANNEL_SHUFFLE", [ramp(6), 4, 0], "is 4, which does not divide"),
    ],
)
def test_invalid_graphs(operation, inputs, message):
    assert_invalid(operation, inputs, message)
