import re

import numpy as np
import pytest

from harness.ir import InvalidGraph
from harness.ir.signature import F16, F32, I8, I32, U8
from tests.support.graphs import compute, result, single, tensor


def ones(*shape):
    return tensor(F32, np.ones(shape))


def matmul(a, b, output, *adjoints):
    return compute(single("BATCH_MATMUL", [a, b, *(adjoints or (False, False))], output))[0]


def test_the_weights_decide_how_the_input_splits_into_rows():
    inputs = [tensor(F32, [[1, 2, 3], [4, 5, -6]]), tensor(F32, [[1, 10]]), tensor(F32, [0.5]), 1]
    assert compute(single("FULLY_CONNECTED", inputs, result(F32)))[0].tolist() == [[21.5], [43.5], [0]]


def test_a_single_uint8_row_in_four_axes_is_read_whole():
    # AOSP's runtime goes wrong here: it takes the depth from the last three axes.
    x, weights = tensor(U8, [[[[3, 4]]], [[[5, 6]]]], 1, 2), tensor(U8, np.eye(4) + 1, 1, 1)
    case = single("FULLY_CONNECTED", [x, weights, tensor(I32, [0] * 4, 1), 0], result(U8, (), 0.5, 10))
    assert compute(case)[0].tolist() == [[12, 14, 16, 18]]


def test_integer_sums_are_exact_beyond_float32():
    x = tensor(U8, np.full((1, 1001), 255), 1)
    bias = tensor(I32, [7 - 1001 * 255 * 255], 1)
    assert compute(single("FULLY_CONNECTED", [x, x, bias, 0], result(U8, (), 1)))[0].tolist() == [[7]]
    assert matmul(tensor(I32, [[40_001, 1]]), tensor(I32, [[40_001], [2]]), result(I32)) == 1_600_080_003


def test_each_side_of_a_quantised_product_has_its_own_zero_point():
    a, b = tensor(I8, [[5, 7]], 0.5, 3), tensor(I8, [[-9], [-6]], 2, -10)
    assert matmul(a, b, result(I8, (), 2, 1)).tolist() == [[10]]


def test_a_float16_product_is_summed_in_float16_as_in_the_runtime():
    a, b = tensor(F16, [[2048, 1, 1, -2048]]), tensor(F16, np.ones((4, 1)))
    assert matmul(a, b, result(F16)).tolist() == [[0]]


@pytest.mark.parametrize("seed", range(5))
def test_adjoints_of_swapped_operands_give_the_transposed_product(seed):
    rng = np.random.default_rng(seed)
    a, b = (tensor(I32, rng.integers(-99, 99, shape)) for shape in ((2, 3, 4), (2, 4, 5)))
    assert np.array_equal(matmul(b, a, result(I32), True, True), matmul(a, b, result(I32)).swapaxes(1, 2))


@pytest.mark.parametrize(
    ("operation", "inputs", "message"),
    [
        (
            "FULLY_CONNECTED",
            [ones(2, 3), ones(1, 4), ones(1), 0],
            "has 6 values, which do not make rows of 4",
        ),
        ("FULLY_CONNECTED", [ones(4), ones(1, 4), ones(1), 0], "has rank 1, but must have rank 2, 3 or 4"),
        ("FULLY_CONNECTED", [ones(1, 4), ones(1, 0), ones(1), 0], '(weights, "op1") is empty'),
        ("FULLY_CONNECTED", [ones(1, 4), ones(2, 4), ones(1), 0], "has shape [1], but must have [2]"),
        ("FULLY_CONNECTED", [*[tensor(U8, [[1]], 0.5)] * 2, tensor(I32, [1], 1), 0], "must have 0.25 and 0"),
        ("BATCH_MATMUL", [ones(2, 3), ones(2, 3), False, False], "has shape [2, 3], but must have [3, 3]"),
        ("BATCH_MATMUL", [ones(2, 2, 3), ones(1, 3, 2), False, False], "but must have [2, 3, 2]"),
        ("BATCH_MATMUL", [ones(1, 2, 3), ones(3, 2), False, False], "has rank 2, but must have rank 3"),
    ],
)
def test_invalid_graphs(operation, inputs, message):
    with pytest.raises(InvalidGraph, match=re.escape(message)):
        compute(single(operation, inputs, result(F32)))


def test_nnapi_has_no_uint8_batch_matmul():
    with pytest.raises(InvalidGraph, match="is TENSOR_QUANT8_ASYMM, but must be"):
        compute(single("BATCH_MATMUL", [*[tensor(U8, [[1]], 1)] * 2, False, False], result(U8, (), 1)))
