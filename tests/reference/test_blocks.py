import numpy as np
import pytest

from harness.ir.signature import F32, I32, U8
from tests.support.graphs import result, tensor
from tests.support.moving import assert_invalid, ints, ramp, run, shape_before_running

NO_PADDING = ints([[0, 0], [0, 0]])


@pytest.mark.parametrize(
    ("operation", "inputs", "shape", "want"),
    [
        ("DEPTH_TO_SPACE", [ramp(1, 1, 2, 4), 2], (1, 2, 4, 1), [0, 1, 4, 5, 2, 3, 6, 7]),
        ("DEPTH_TO_SPACE", [ramp(1, 8, 1, 1), 2, True], (1, 2, 2, 2), [0, 2, 4, 6, 1, 3, 5, 7]),
        ("SPACE_TO_DEPTH", [ramp(1, 2, 4, 1), 2], (1, 1, 2, 4), [0, 1, 4, 5, 2, 3, 6, 7]),
        ("BATCH_TO_SPACE_ND", [ramp(4, 1, 2, 1), ints([1, 2])], (2, 1, 4, 1), [0, 4, 1, 5, 2, 6, 3, 7]),
        (
            "SPACE_TO_BATCH_ND",
            [ramp(2, 1, 4, 1), ints([1, 2]), NO_PADDING],
            (4, 1, 2, 1),
            [0, 2, 4, 6, 1, 3, 5, 7],
        ),
    ],
)
def test_values(operation, inputs, shape, want):
    assert run(operation, inputs) == np.reshape(want, shape).tolist()


def test_space_to_batch_pads_with_the_zero_point():
    inputs = [tensor(U8, [[[[7]]]], 0.5, 90), ints([2, 1]), ints([[1, 0], [0, 0]])]
    assert run("SPACE_TO_BATCH_ND", inputs, result(U8, (), 0.5, 90)) == [[[[90]]], [[[7]]]]


@pytest.mark.parametrize("nchw", [False, True])
@pytest.mark.parametrize("size", [1, 2, 3])
def test_each_operation_undoes_its_opposite(size, nchw):
    x, block = ramp(2, 6, 12, 18), ints([size, 2])
    deep = tensor(F32, run("SPACE_TO_DEPTH", [x, size, nchw]))
    assert run("DEPTH_TO_SPACE", [deep, size, nchw]) == x.array().tolist()
    batched = tensor(F32, run("SPACE_TO_BATCH_ND", [x, block, NO_PADDING, nchw]))
    assert run("BATCH_TO_SPACE_ND", [batched, block, nchw]) == x.array().tolist()


def test_a_shape_is_inferred_only_from_known_values():
    x, block, late = ramp(2, 2, 2, 1), ints([1, 2]), tensor(I32, [[0, 0], [0, 0]])
    assert shape_before_running("BATCH_TO_SPACE_ND", [x, block]) == (1, 2, 4, 1)
    assert shape_before_running("BATCH_TO_SPACE_ND", [x, tensor(I32, [1, 2])]) == ()
    assert shape_before_running("SPACE_TO_BATCH_ND", [x, block, NO_PADDING]) == (4, 2, 1, 1)
    assert shape_before_running("SPACE_TO_BATCH_ND", [x, block, late]) == ()


@pytest.mark.parametrize(
    ("operation", "inputs", "message"),
    [
        ("DEPTH_TO_SPACE", [ramp(1, 1, 1, 6), 2], "needs a multiple of 4 channels, but there are 6"),
        ("DEPTH_TO_SPACE", [ramp(1, 1, 1, 4), 0], "is 0, but must be at least 1"),
        ("DEPTH_TO_SPACE", [ramp(0, 1, 1, 4), 2], "must not be empty"),
        ("SPACE_TO_DEPTH", [ramp(1, 2, 2, 3), 2, True], "needs a multiple of 2 columns, but there are 3"),
        ("BATCH_TO_SPACE_ND", [ramp(4, 1, 1, 1), ints([2, 3])], "needs a multiple of 6 batches"),
        ("BATCH_TO_SPACE_ND", [ramp(4, 1, 1, 1), ints([-2, -2])], "must be at least 1"),
        ("SPACE_TO_BATCH_ND", [ramp(1, 3, 2, 1), ints([2, 2]), NO_PADDING], "2 padded rows, but there are 3"),
        ("SPACE_TO_BATCH_ND", [ramp(1, 2, 2, 1), ints([2]), NO_PADDING], "has shape [1], but must have [2]"),
    ],
)
def test_invalid_graphs(operation, inputs, message):
    assert_invalid(operation, inputs, message)
