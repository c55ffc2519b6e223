import re

import numpy as np
import pytest

from harness.ir import InvalidGraph
from harness.ir.signature import F16, F32, I8, I32, U8
from tests.support.generators import Draw
from tests.support.graphs import compute, result, single, tensor

LEAST, GREATEST = I32.bounds


@pytest.mark.parametrize("kind", [F32, F16])
@pytest.mark.parametrize(
    ("operation", "activation", "want"),
    [
        ("ADD", [0], [[-2, 6], [-5, 3]]),
        ("ADD", [1], [[0, 6], [0, 3]]),
        ("SUB", [0], [[-6, 2], [-3, 5]]),
        ("SUB", [2], [[-1, 1], [-1, 1]]),
        ("MUL", [0], [[-8, 8], [4, -4]]),
        ("MUL", [3], [[0, 6], [4, 0]]),
        ("DIV", [0], [[-2, 2], [4, -4]]),
        ("DIV", [1], [[0, 2], [4, 0]]),
        ("MAXIMUM", [], [[2, 4], [-1, 4]]),
        ("MINIMUM", [], [[-4, 2], [-4, -1]]),
        ("POW", [], [[16, 16], [-0.25, 0.25]]),
        ("PRELU", [], [[-8, 4], [4, 4]]),
    ],
)
def test_floats_broadcast_both_ways(kind, operation, activation, want):
    inputs = [tensor(kind, [-4, 4]), tensor(kind, [[2], [-1]]), *activation]
    assert compute(single(operation, inputs, result(kind)))[0].tolist() == want


@pytest.mark.parametrize(
    ("operation", "activation", "want"),
    [
        ("ADD", [0], [96, 122]),
        ("SUB", [0], [80, 110]),
        ("SUB", [1], [100, 110]),
        ("MUL", [0], [76, 124]),
        ("MAXIMUM", [], [108, 116]),
        ("MINIMUM", [], [88, 106]),
        ("PRELU", [], [76, 116]),
    ],
)
def test_each_operand_has_its_own_quantisation(operation, activation, want):
    a, b = tensor(U8, [4, 18], 0.5, 10), tensor(U8, [19, 15], 0.125, 3)  # -3 and 4; 2 and 1.5
    assert compute(single(operation, [a, b, *activation], result(U8, (), 0.25, 100)))[0].tolist() == want


@pytest.mark.parametrize(
    ("operation", "a", "b", "want"),
    [
        ("DIV", [5, -5, 5, -5, 7, LEAST], [2, 2, -2, -2, 0, -1], [2, -3, -3, 2, 0, LEAST]),
        ("ADD", [2**24, GREATEST], [1, 1], [2**24 + 1, LEAST]),
        ("MUL", [46_339, 2**16], [46_341, 2**16], [46_339 * 46_341, 0]),
    ],
)
def test_integers_are_exact_floor_and_wrap(operation, a, b, want):
    assert compute(single(operation, [tensor(I32, a), tensor(I32, b), 0], result(I32)))[0].tolist() == want


def test_a_sum_far_out_of_range_saturates():
    x = tensor(I8, [127] * 16, 1.0)  # AOSP's runtime wraps at 16 bits, and gives -128
    assert compute(single("ADD", [x, x, 0], result(I8, (), 1 / 256)))[0].tolist() == [127] * 16


def test_a_float_divided_by_zero_is_infinite():
    case = single("DIV", [tensor(F32, [1, -1]), tensor(F32, [0]), 0], result(F32))
    assert compute(case)[0].tolist() == [np.inf, -np.inf]


def test_an_empty_operand_broadcasts():
    case = single("MUL", [tensor(F32, np.empty((0, 1))), tensor(F32, [1, 2]), 0], result(F32))
    assert compute(case)[0].shape == (0, 2)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(
    ("operation", "activation"), [("ADD", [0]), ("MUL", [0]), ("MAXIMUM", []), ("MINIMUM", [])]
)
def test_quantised_operands_commute(operation, activation, seed):
    draw = Draw(seed)
    a, b = (draw.tensor(I8, shape) for shape in ((3, 1, 5), draw.pick((5,), (4, 1), (3, 4, 5))))
    out = draw.result(I8, 10)
    forward, backward = (compute(single(operation, [*pair, *activation], out)) for pair in ((a, b), (b, a)))
    np.testing.assert_array_equal(forward, backward)


X, INTEGERS, BYTES = tensor(F32, [1, 2]), tensor(I32, [1, 2]), tensor(I8, [1, 2], 0.5)


@pytest.mark.parametrize(
    ("operation", "inputs", "output", "message"),
    [
        ("ADD", [X, tensor(F32, [1, 2, 3]), 0], result(F32), "[3], which does not broadcast with [2]"),
        ("ADD", [X, X, 4], result(F32), '(activation, "op2") is 4, but must be 0 (NONE)'),
        ("SUB", [X, INTEGERS, 0], result(F32), '"op1") is TENSOR_INT32, but must be TENSOR_FLOAT32'),
        ("SUB", [INTEGERS, INTEGERS, 1], result(I32), "must be NONE for int32"),
        ("MUL", [tensor(F32, np.ones((1,) * 5)), X, 0], result(F32), "has rank 5"),
        ("MUL", [BYTES, BYTES, 0], result(I8, (), 0.25), "above the product of its inputs' scales, 0.25"),
        ("DIV", [BYTES, BYTES, 0], result(I8, (), 1), '"op0") is TENSOR_QUANT8_ASYMM_SIGNED'),
        ("POW", [INTEGERS, INTEGERS], result(I32), '"op0") is TENSOR_INT32'),
        ("PRELU", [X, X], result(F16), 'output 0 ("op2") is TENSOR_FLOAT16'),
        ("MAXIMUM", [X, X], result(F32, [3]), "has shape [3], but the result has [2]"),
        ("MINIMUM", [X, X, 0], result(F32), "has 3 inputs, but this form takes 2"),
    ],
)
def test_invalid_graphs(operation, inputs, output, message):
    with pytest.raises(InvalidGraph, match=re.escape(message)):
        compute(single(operation, inputs, output))
