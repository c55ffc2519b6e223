import re

import numpy as np
import pytest

from harness.ir import InvalidGraph
from harness.ir.signature import BOOL8, F16, F32, I8, I32, U8
from tests.support.generators import random_case
from tests.support.graphs import compute, result, single, tensor


def truth(operation, *inputs):
    return compute(single(operation, inputs, result(BOOL8)))[0].tolist()


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (tensor(F32, [-1, 0.5, 2]), tensor(F32, [0.5])),
        (tensor(F16, [-1, 0, 2]), tensor(F16, [-0.0])),
        (tensor(I32, [2**30 - 1, 2**30, 2**30 + 1]), tensor(I32, [2**30])),
        (tensor(I8, [-7, -6, -5], 0.5, -10), tensor(I8, [21], 2.0, 20)),
        (tensor(U8, [4, 5, 6], 0.1), tensor(U8, [1], 0.5)),  # equal in float32, as in AOSP's runtime
    ],
)
@pytest.mark.parametrize(
    ("operation", "want"),
    [
        ("EQUAL", [0, 1, 0]),
        ("NOT_EQUAL", [1, 0, 1]),
        ("LESS", [1, 0, 0]),
        ("LESS_EQUAL", [1, 1, 0]),
        ("GREATER", [0, 0, 1]),
        ("GREATER_EQUAL", [0, 1, 1]),
    ],
)
def test_comparisons_below_at_and_above(operation, a, b, want):
    assert truth(operation, a, b) == want


def test_nan_equals_nothing():
    nan = tensor(F32, [np.nan])
    assert [truth(name, nan, nan) for name in ("EQUAL", "NOT_EQUAL", "LESS_EQUAL")] == [[0], [1], [0]]


def test_truth_tables():
    a, b = tensor(BOOL8, [[0], [1]]), tensor(BOOL8, [0, 1])
    assert truth("LOGICAL_AND", a, b) == [[0, 0], [0, 1]]
    assert truth("LOGICAL_OR", a, b) == [[0, 1], [1, 1]]
    assert truth("LESS", a, b) == [[0, 1], [0, 0]]
    assert truth("LOGICAL_NOT", b) == [1, 0]


def test_select_rescales_each_side_and_saturates():
    inputs = [tensor(BOOL8, [1, 0, 1]), tensor(U8, [3, 0, 200], 2.0, 1), tensor(U8, [0, 6, 0], 0.5, 10)]
    assert compute(single("SELECT", inputs, result(U8, (), 1.0, 50)))[0].tolist() == [54, 48, 255]


@pytest.mark.parametrize("seed", range(20))
def test_exactly_one_of_less_equal_and_greater_holds(seed):
    graph = random_case("EQUAL", seed).graphs[0]
    a, b = (graph.operands[i] for i in graph.operations[0].inputs)
    assert (np.sum([truth(name, a, b) for name in ("LESS", "EQUAL", "GREATER")], axis=0) == 1).all()


X, MASK = tensor(F32, [1, 2]), tensor(BOOL8, [1, 0])


@pytest.mark.parametrize(
    ("operation", "inputs", "output", "message"),
    [
        ("LESS", [X, X], F32, 'output 0 ("op2") is TENSOR_FLOAT32, but must be TENSOR_BOOL8'),
        ("EQUAL", [X, MASK], BOOL8, '"op1") is TENSOR_BOOL8, but must be TENSOR_FLOAT32'),
        ("GREATER", [X, tensor(F32, [1, 2, 3])], BOOL8, "does not broadcast"),
        ("LOGICAL_AND", [X, X], BOOL8, '"op0") is TENSOR_FLOAT32, but must be TENSOR_BOOL8'),
        ("LOGICAL_NOT", [X], BOOL8, '"op0") is TENSOR_FLOAT32, but must be TENSOR_BOOL8'),
        ("SELECT", [X, X, X], F32, '(condition, "op0") is TENSOR_FLOAT32'),
        ("SELECT", [MASK, X, tensor(F32, [1])], F32, '"op2") has shape [1], but must have [2]'),
    ],
)
def test_invalid_graphs(operation, inputs, output, message):
    with pytest.raises(InvalidGraph, match=re.escape(message)):
        compute(single(operation, inputs, result(output)))
