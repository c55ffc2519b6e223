import re

import numpy as np
import pytest

from harness.ir import InvalidGraph, Tensor
from harness.ir.ops.reduction import ReduceSum
from harness.ir.signature import BOOL8, F16, F32, I8, I32, U8, Reader
from tests.support.generators import Draw, result_like
from tests.support.graphs import compute, constant, result, single, tensor

X = tensor(F32, [[1, -2, 4], [3, 6, 6]])
MASK = tensor(BOOL8, [[1, 0, 0], [1, 1, 0]])


def reduced(operation, x, axes, keep_dims=False):
    flag = int(keep_dims) if operation == "MEAN" else keep_dims
    return compute(single(operation, [x, constant(I32, axes), flag], result_like(x)))[0]


@pytest.mark.parametrize(
    ("operation", "x", "axes", "keep_dims", "want"),
    [
        ("MEAN", X, [0], False, [2, 2, 5]),
        ("MEAN", X, [-1], 2, [[1], [5]]),
        ("MEAN", X, [-1], -1, [1, 5]),
        ("MEAN", X, [], False, X.array().tolist()),
        ("MEAN", tensor(I8, [[-9, -8, -8], [1, 2, 2]], 0.5, -3), [1], False, [-8, 2]),
        ("MEAN", tensor(U8, [1, 2, 2], 1), [0], False, [2]),  # AOSP's runtime truncates to 1
        ("REDUCE_SUM", X, [1, -1, 1], False, [3, 15]),
        ("REDUCE_SUM", X, [1, 0], False, [18]),
        ("REDUCE_SUM", X, [1, 0], True, [[18]]),
        ("REDUCE_PROD", X, [0], True, [[3, -12, 24]]),
        ("REDUCE_PROD", tensor(F32, [np.inf, 0]), [0], False, [0]),
        ("REDUCE_MAX", X, [1], False, [4, 6]),
        ("REDUCE_MIN", tensor(I8, [[-5, 3], [-7, 9]], 2, 1), [0], False, [-7, 3]),
        ("REDUCE_ALL", MASK, [0], False, [True, False, False]),
        ("REDUCE_ANY", MASK, [0], False, [True, True, False]),
    ],
)
def test_values(operation, x, axes, keep_dims, want):
    assert reduced(operation, x, axes, keep_dims).tolist() == want


def test_float16_is_rounded_at_every_step_as_in_aosps_runtime():
    assert reduced("REDUCE_SUM", tensor(F16, [1024] + [0.5] * 40), [0]).tolist() == [1024]
    assert reduced("REDUCE_PROD", tensor(F16, [1e-4, 1e-4, 1e4, 1e4]), [0]).tolist() == [0]


def test_a_float16_sum_neither_overflows_on_the_way_nor_stalls():
    # AOSP's runtime gives infinity for the first row, and 2,048 for the ones.
    rows = tensor(F16, [[60_000, 60_000, -60_000], [1024, 0.5, 0.5]])
    assert reduced("REDUCE_SUM", rows, [1]).tolist() == [60_000, 1024]
    assert reduced("REDUCE_SUM", tensor(F16, np.ones(4096)), [0]).tolist() == [4096]


@pytest.mark.parametrize(
    ("operation", "x", "axis", "want"),
    [
        ("ARGMAX", X, -1, [2, 1]),
        ("ARGMIN", X, 0, [0, 0, 0]),
        ("ARGMIN", tensor(U8, [7, 2, 2], 1), 0, [1]),
        ("ARGMAX", tensor(I32, [2**30, 2**30 + 1]), 0, [1]),
    ],
)
def test_the_first_extremum_wins(operation, x, axis, want):
    assert compute(single(operation, [x, axis], result(I32)))[0].tolist() == want


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("operation", ["MEAN", "REDUCE_SUM", "REDUCE_PROD", "REDUCE_MAX", "REDUCE_MIN"])
def test_two_axes_at_once_equal_one_after_the_other(operation, seed):
    draw = Draw(seed)
    x = draw.tensor(F32, draw.shape(4), 2)
    first, second = draw.rng.permutation(4)[:2]
    in_turn = reduced(operation, tensor(F32, reduced(operation, x, [first], True)), [second], True)
    np.testing.assert_allclose(reduced(operation, x, [first, second], True), in_turn, 1e-5, 1e-5)


def test_axes_that_arrive_at_run_time_leave_the_declared_shape():
    (graph,) = single("REDUCE_SUM", [X, tensor(I32, [0]), False], result(F32, [0])).graphs
    x, axes, keep_dims, _ = graph.operands
    inputs = [Tensor(x.type), Tensor(axes.type), Tensor(keep_dims.type, keep_dims.array())]
    assert Reader(graph, graph.operations[0], inputs).decode(ReduceSum).output.shape == (0,)


FIRST, EMPTY = constant(I32, [0]), tensor(F32, np.empty((0, 2)))


@pytest.mark.parametrize(
    ("operation", "inputs", "output", "message"),
    [
        ("MEAN", [X, constant(I32, [0, 2]), 1], result(F32), "holds 2, but each axis must be from -2 to 1"),
        ("MEAN", [X, FIRST, True], result(F32), '(keep_dims, "op2") is BOOL, but must be INT32'),
        ("MEAN", [tensor(U8, [1], 1), FIRST, 0], result(U8, (), 2), "but must have 1 and 0"),
        ("REDUCE_SUM", [X, tensor(I32, [-(2**31)]), False], result(F32), '(axes, "op1") holds -2147483648'),
        ("REDUCE_SUM", [X, constant(I32, [[0]]), False], result(F32), '(axes, "op1") has rank 2'),
        ("REDUCE_PROD", [X, FIRST, True], result(F32, [3]), "has shape [3], but the result has [1, 3]"),
        ("REDUCE_MAX", [EMPTY, FIRST, False], result(F32), "has shape [0, 2], but must not be empty"),
        ("REDUCE_ANY", [X, FIRST, False], result(F32), "is TENSOR_FLOAT32, but must be TENSOR_BOOL8"),
        ("ARGMAX", [X, 2], result(I32), '(axis, "op1") is 2, but must be from -2 to 1'),
        ("ARGMIN", [EMPTY, 0], result(I32), "must not be empty along axis 0"),
    ],
)
def test_invalid_graphs(operation, inputs, output, message):
    with pytest.raises(InvalidGraph, match=re.escape(message)):
        compute(single(operation, inputs, output))
