import pytest

from harness.ir import DataType
from harness.ir.signature import I32
from tests.support.generators import random_case
from tests.support.graphs import compute, omitted, result, tensor
from tests.support.moving import assert_invalid, ints, ramp, run, shape_before_running


@pytest.mark.parametrize(
    ("operation", "inputs", "want"),
    [
        ("RESHAPE", [ramp(6), ints([-1, 2])], [[0, 1], [2, 3], [4, 5]]),
        ("RESHAPE", [ramp(0, 3), ints([2, -1])], [[], []]),
        ("SQUEEZE", [ramp(1, 2, 1), omitted(I32)], [0, 1]),
        ("SQUEEZE", [ramp(1, 2, 1), ints([-1, 2])], [[0, 1]]),
        ("SQUEEZE", [ramp(1, 1), omitted(I32)], [0]),
        ("EXPAND_DIMS", [ramp(2), -1], [[0], [1]]),
        ("EXPAND_DIMS", [ramp(2), 0], [[0, 1]]),
        ("FILL", [ints([2, 1]), 1.5], [[1.5], [1.5]]),
        ("FILL", [ints([2, 0]), 1.5], [[], []]),
    ],
)
def test_values(operation, inputs, want):
    assert run(operation, inputs) == want


def test_fill_keeps_every_bit_of_an_integer():
    assert run("FILL", [ints([1]), 2**31 - 1], result(I32)) == [2**31 - 1]


def test_rank_is_a_scalar():
    assert run("RANK", [ramp(2, 1, 3)], result(DataType.INT32)) == 3


@pytest.mark.parametrize("operation", ["RESHAPE", "SQUEEZE", "EXPAND_DIMS"])
def test_the_bytes_do_not_change(operation):
    for seed in range(20):
        case = random_case(operation, seed)
        assert compute(case)[0].tobytes() == case.graphs[0].operands[0].data


def test_a_shape_is_inferred_only_from_known_values():
    for operation, shape in {"RESHAPE": (6,), "SQUEEZE": (2, 3)}.items():
        assert shape_before_running(operation, [ramp(2, 3, 1), ints([-1])]) == shape
        assert shape_before_running(operation, [ramp(2, 3, 1), tensor(I32, [-1])]) == ()
    assert shape_before_running("FILL", [tensor(I32, [2]), 1.0]) == ()


@pytest.mark.parametrize(
    ("operation", "inputs", "message"),
    [
        ("RESHAPE", [ramp(6), ints([4, -1])], "does not fit the input's 6 elements"),
        ("RESHAPE", [ramp(6), ints([-1, -1])], "only one extent can be -1"),
        ("RESHAPE", [ramp(6), ints([0, -1])], "-1 cannot be inferred beside a 0"),
        ("RESHAPE", [ramp(6), ints([-2, -3])], "holds -3, but its values must be at least -1"),
        ("RESHAPE", [ramp(1), ints([1] * 33)], "has 33 extents"),
        ("SQUEEZE", [ramp(1, 2), ints([1])], "names axis 1 of [1, 2]"),
        ("SQUEEZE", [ramp(1, 2), ints([2])], "must be from -2 to 1"),
        ("EXPAND_DIMS", [ramp(2), 2], "is 2, but must be from -2 to 1"),
        ("FILL", [ints([-1]), 1.0], "must be at least 0"),
        ("FILL", [ints([2**30, 2**30]), 1.0], "over the limit"),
        ("FILL", [ints([2]), 1], "is TENSOR_FLOAT32, but must be TENSOR_INT32"),
        ("RANK", [ramp(2)], "is TENSOR_FLOAT32, but must be INT32"),
    ],
)
def test_invalid_graphs(operation, inputs, message):
    assert_invalid(operation, inputs, message)
