"""The operations that NNAPI lacks: values worked out from their definitions, and what they refuse.

tests/formats has each of them beside TFLite's and ONNX Runtime's kernels.
"""

import math

import numpy as np
import pytest

from harness.ir import InvalidGraph
from harness.ir.signature import BOOL8, F16, F32, I32, I64, U8
from tests.support.graphs import compute, constant, general, omitted, result, single, tensor

INF, NONE = math.inf, omitted(F32)


def f(values):
    return tensor(F32, values)


def i(values):
    return tensor(I32, values)


def zeros(*shape):
    return f(np.zeros(shape))


def run(operation, inputs, output=None):
    return compute(general(single(operation, inputs, output or result(inputs[0].type.kind))))[0]


# With these, a query of q gives the two values the weights 1 and exp(q).
KEYS, VALUES, LOG3 = f([[[0], [1]]]), f([[[0], [4]]]), math.log(3)
QUERIES = f([[[LOG3], [LOG3]]])
TABLE = f([[1, 2, 3], [4, 5, 6]])


@pytest.mark.parametrize(
    ("operation", "inputs", "wanted"),
    [
        ("ERF", [f([-INF, 0, 1])], [-1, 0, 0.8427008]),
        ("COS", [f(math.pi)], -1),
        ("RECIPROCAL", [f([-4, 0])], [-0.25, INF]),
        ("SOFTPLUS", [f([-1000, 0, 1000])], [0, math.log(2), 1000]),
        ("SILU", [f([-1000, LOG3, 1000])], [0, 0.75 * LOG3, 1000]),
        ("CEIL", [f([-1.5, 1.25])], [-1, 2]),
        ("ROUND", [f([-2.5, -1.5, 0.5, 1.5, 2.6])], [-2, -2, 0, 2, 3]),
        ("SIGN", [i([-7, 0, 7])], [-1, 0, 1]),
        ("LEAKY_RELU", [f([-2, 3]), 1.5], [-3, 3]),
        ("HARD_SIGMOID", [f([-3, 1, 3]), 0.25, 0.5], [0, 0.75, 1]),
        ("SQUARED_DIFFERENCE", [f([[1], [2]]), f([4, -1])], [[9, 4], [4, 9]]),
        ("FLOOR_MOD", [f([7, -7, 7, -7]), f([2.5, 2.5, -2.5, -2.5])], [2, 0.5, -0.5, -2]),
        ("FLOOR_MOD", [tensor(I64, [2**60 + 1, 5]), tensor(I64, [2, 0])], [1, 0]),
        ("LAYER_NORMALIZATION", [f([[1, 7]]), f([2, 4]), f([10]), -1, 7.0], [[8.5, 13]]),
        ("LAYER_NORMALIZATION", [f([[1], [7]]), NONE, NONE, 0, 0.0], [[-1], [1]]),
        ("RMS_NORMALIZATION", [f([1, 7]), f([5, 10]), 0, 0.0], [1, 14]),
        ("GROUP_NORMALIZATION", [f([[[1, 3], [9, 5]]]), f([1, 2]), NONE, 2, 0.0, True], [[[-1, 1], [2, -2]]]),
        (
            "GROUP_NORMALIZATION",
            [f([[[1, 3], [9, 5]]]), f([1, 2]), NONE, 2, 0.0, False],
            [[[-1, -2], [1, 2]]],
        ),
        ("ATTENTION", [QUERIES, KEYS, VALUES, NONE, True, 1.0, 0.0], [[[0], [3]]]),
        ("ATTENTION", [QUERIES, KEYS, VALUES, f([[LOG3, 0], [-INF, -INF]]), False, 1.0, 0.0], [[[2], [0]]]),
        ("ATTENTION", [QUERIES, KEYS, VALUES, tensor(BOOL8, [0, 1]), True, 1.0, 0.0], [[[0], [4]]]),
        ("ATTENTION", [QUERIES, KEYS, VALUES, f([-INF, 0]), False, 100.0, LOG3], [[[4], [4]]]),
        ("ATTENTION", [QUERIES, KEYS, VALUES, NONE, False, 100.0, LOG3], [[[3], [3]]]),
        (
            "ATTENTION",
            [zeros(4, 1, 1), zeros(2, 1, 1), f([[[5]], [[7]]]), NONE, False, 1.0, 0.0],
            [[[5]], [[5]], [[7]], [[7]]],
        ),
        ("ROTARY_EMBEDDING", [f([1, 2, 3, 4, 5]), f([0, 1]), f([1, 0]), False], [-3, 2, 1, 4, 5]),
        ("ROTARY_EMBEDDING", [f([1, 2, 3, 4, 5]), f([0, 1]), f([1, 0]), True], [-2, 1, 3, 4, 5]),
        ("GATHER_ND", [TABLE, i([1, -1]), 0], 6),
        ("GATHER_ND", [TABLE, i([[2], [0]]), 1], [3, 4]),
        ("GATHER_ELEMENTS", [TABLE, 0, i([[1, 0]])], [[4, 2]]),
        ("SCATTER_ND", [TABLE, i([0, -1]), f(9), 0], [[1, 2, 9], [4, 5, 6]]),
        *(
            ("SCATTER_ND", [f([1, 4]), i([[1], [1]]), f([3, 5]), reduction], [1, wanted])
            for reduction, wanted in [(1, 12), (2, 60), (3, 5), (4, 3)]
        ),
        ("DYNAMIC_UPDATE_SLICE", [TABLE, f([[8, 9]]), i([-1, 5])], [[1, 8, 9], [4, 5, 6]]),
        ("BROADCAST_TO", [f([[1], [2]]), i([1, 1, 2])], [[[1, 1], [2, 2]]]),
        ("CUMSUM", [TABLE, 1, False, True], [[6, 5, 3], [15, 11, 6]]),
        ("CUMSUM", [f([1, 1e30]), 0, True, False], [0, 1]),
    ],
)
def test_known_values(operation, inputs, wanted):
    found = run(operation, inputs)
    assert found.shape == np.shape(wanted)
    np.testing.assert_allclose(found, wanted, rtol=1e-6)


def test_a_quantised_whole_number_is_not_rounded_up():
    assert run("CEIL", [tensor(U8, [10, 11], 0.1)], result(U8, (), 1)).tolist() == [1, 2]


def test_a_quantised_normalisation_takes_an_int32_bias_with_a_scale():
    inputs = [tensor(U8, [1, 7], 0.5), constant(U8, [4], 0.5), constant(I32, [8, -8], 0.125), 0, 0.0]
    assert run("LAYER_NORMALIZATION", inputs, result(U8, (), 0.5, 10)).tolist() == [8, 12]


def test_an_epsilon_too_small_for_float16_can_be_float32():
    inputs = [tensor(F16, [2, 2]), omitted(F16), omitted(F16), 0, 1e-12]
    assert run("LAYER_NORMALIZATION", inputs).tolist() == [0, 0]


@pytest.mark.parametrize(
    ("operation", "inputs", "message"),
    [
        ("LAYER_NORMALIZATION", [TABLE, zeros(2), NONE, 1, 1.0], r"scale.*does not broadcast to \[2, 3\]"),
        ("RMS_NORMALIZATION", [TABLE, NONE, 1, -1.0], "epsilon.*at least 0"),
        ("GROUP_NORMALIZATION", [TABLE, NONE, NONE, 2, 1.0, True], "does not divide 3 channels"),
        ("ATTENTION", [zeros(3, 1, 1), *[zeros(2, 1, 1)] * 2, NONE, False, 1.0, 0.0], "2 heads.*divide 3"),
        ("ATTENTION", [QUERIES, KEYS, VALUES, zeros(3), False, 1.0, 0.0], "mask.*does not broadcast"),
        ("ATTENTION", [QUERIES, KEYS, VALUES, NONE, False, 0.0, 0.0], "scale.*above 0"),
        ("ROTARY_EMBEDDING", [TABLE, zeros(2), zeros(2), False], "2 angles, but must have from 1 to 1"),
        ("GATHER_ND", [TABLE, i([[2, 0]]), 0], "holds 2 for an axis of 2"),
        ("GATHER_ND", [TABLE, i([[0, 0, 0]]), 0], "rows of 3"),
        ("GATHER_ND", [TABLE, i([[0], [0]]), 2], "batch_dims.*at most 1"),
        ("GATHER_ELEMENTS", [TABLE, 1, i([[0]] * 3)], "only along axis 1"),
        ("SCATTER_ND", [TABLE, i([[0]]), zeros(1, 2), 0], r"updates.*must have \[1, 3\]"),
        ("SCATTER_ND", [tensor(BOOL8, [0]), i([[0]]), tensor(BOOL8, [1]), 1], "only be replaced"),
        ("DYNAMIC_UPDATE_SLICE", [TABLE, zeros(3, 1), i([0, 0])], "does not fit"),
        ("BROADCAST_TO", [TABLE, i([2, 4])], "does not broadcast"),
    ],
)
def test_refusals(operation, inputs, message):
    with pytest.raises(InvalidGraph, match=message):
        run(operation, inputs)
