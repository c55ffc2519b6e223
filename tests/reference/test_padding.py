import numpy as np
import pytest

from harness.ir.signature import F32, I8, I32, U8
from harness.reference import Machine
from tests.support.generators import random_case
from tests.support.graphs import compute, result, tensor
from tests.support.moving import assert_invalid, ints, ramp, run, shape_before_running


@pytest.mark.parametrize(
    ("operation", "inputs", "want"),
    [
        ("PAD", [tensor(F32, [[7, 8]]), ints([[1, 0], [0, 1]])], [[0, 0, 0], [7, 8, 0]]),
        ("PAD_V2", [ramp(2), ints([[1, 2]]), -1.5], [-1.5, 0, 1, -1.5, -1.5]),
        ("MIRROR_PAD", [ramp(3), ints([[1, 2]]), 0], [1, 0, 1, 2, 1, 0]),
        ("MIRROR_PAD", [ramp(3), ints([[1, 3]]), 1], [0, 0, 1, 2, 2, 1, 0]),
    ],
)
def test_values(operation, inputs, want):
    assert run(operation, inputs) == want


def test_pad_adds_the_zero_point_and_takes_it_from_the_machine():
    class RawZero(Machine):
        def blank(self, x):
            return -x.zero_point

    inputs, output = [tensor(I8, [5], 0.5, -100), ints([[1, 0]])], result(I8, (), 0.5, -100)
    assert run("PAD", inputs, output) == [-100, 5]
    assert run("PAD", inputs, output, RawZero()) == [0, 5]


@pytest.mark.parametrize(("kind", "value", "stored"), [(U8, 9, 9), (U8, 300, 44), (I8, 200, -56)])
def test_a_quantised_pad_value_is_stored_as_its_low_byte(kind, value, stored):
    inputs = [tensor(kind, [1], 0.5, 3), ints([[1, 0]]), value]
    assert run("PAD_V2", inputs, result(kind, (), 0.5, 3)) == [stored, 1]


@pytest.mark.parametrize("operation", ["PAD", "PAD_V2", "MIRROR_PAD"])
def test_the_input_lies_inside_the_border(operation):
    for seed in range(20):
        case = random_case(operation, seed)
        x, paddings = (operand.array() for operand in case.graphs[0].operands[:2])
        inside = tuple(slice(before, -after or None) for before, after in paddings.tolist())
        assert np.array_equal(compute(case)[0][inside], x)


@pytest.mark.parametrize(("operation", "rest"), [("PAD", []), ("PAD_V2", [1.0]), ("MIRROR_PAD", [0])])
def test_a_shape_is_inferred_only_from_known_values(operation, rest):
    assert shape_before_running(operation, [ramp(3), ints([[1, 2]]), *rest]) == (6,)
    assert shape_before_running(operation, [ramp(3), tensor(I32, [[1, 2]]), *rest]) == ()


@pytest.mark.parametrize(
    ("operation", "inputs", "message"),
    [
        ("PAD", [ramp(3), ints([[-1, 0]])], "holds -1, but its values must be at least 0"),
        ("PAD", [ramp(3), ints([1, 1])], "has shape [2], but must have [1, 2]"),
        ("PAD", [ramp(3), ints([[2**31 - 1, 2**31 - 1]])], "over the limit"),
        ("PAD_V2", [ramp(3), ints([[1, 1]]), 1], "is INT32, but must be FLOAT32"),
        ("MIRROR_PAD", [ramp(3), ints([[0, 3]]), 0], "REFLECT can add at most 2"),
        ("MIRROR_PAD", [ramp(3), ints([[4, 0]]), 1], "SYMMETRIC can add at most 3"),
        ("MIRROR_PAD", [ramp(3), ints([[1, 1]]), 2], "must be 0 (REFLECT) or 1 (SYMMETRIC)"),
    ],
)
def test_invalid_graphs(operation, inputs, message):
    assert_invalid(operation, inputs, message)
