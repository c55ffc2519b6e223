import math
import re

import numpy as np
import pytest

from harness.ir import InvalidGraph
from harness.ir.signature import F16, F32, I8, I32
from tests.support.generators import Draw
from tests.support.graphs import compute, omitted, result, single, tensor


def apply(operation, kind, values):
    return compute(single(operation, [tensor(kind, values)], result(kind)))[0]


@pytest.mark.parametrize("kind", [F32, F16])
@pytest.mark.parametrize(
    ("operation", "values", "want"),
    [
        ("ABS", [-1.5, 2], [1.5, 2]),
        ("NEG", [-1.5, 2], [1.5, -2]),
        ("FLOOR", [-1.5, -1, 0.75], [-2, -1, 0]),
        ("EXP", [0, 1, 100], [1, math.e, np.inf]),
        ("LOG", [1, 2, 0, -1], [0, 0.69314718056, -np.inf, np.nan]),
        ("SIN", [0, -1], [0, -0.84147098481]),
        ("SQRT", [0, 6.25, -1], [0, 2.5, np.nan]),
        ("RSQRT", [0.25, 16, 0, -1], [2, 0.25, np.inf, np.nan]),
    ],
)
def test_floats(kind, operation, values, want):
    np.testing.assert_array_equal(apply(operation, kind, values), np.array(want, kind.dtype))


def test_integers_are_exact():
    assert apply("ABS", I32, [1 - 2**31, 3]).tolist() == [2**31 - 1, 3]
    assert apply("NEG", I32, [1 - 2**31, 3]).tolist() == [2**31 - 1, -3]


def test_quantised_rsqrt_saturates_from_zero_down_as_aosps_runtime_does():
    case = single("RSQRT", [tensor(I8, [-4, 0, 4], 1.0)], result(I8, (), 0.125))
    assert compute(case)[0].tolist() == [127, 127, 4]


@pytest.mark.parametrize("seed", range(5))
def test_log_undoes_exp(seed):
    x = Draw(seed).tensor(F32, (2, 1, 3, 2, 4)).array()
    np.testing.assert_allclose(apply("LOG", F32, apply("EXP", F32, x)), x, atol=1e-6)


@pytest.mark.parametrize(
    ("operation", "x", "output", "message"),
    [
        ("EXP", tensor(I32, [1]), result(I32), '(input, "op0") is TENSOR_INT32'),
        ("SQRT", tensor(I8, [1], 1), result(I8, (), 1), '(input, "op0") is TENSOR_QUANT8_ASYMM_SIGNED'),
        ("FLOOR", tensor(F32, np.ones((1,) * 5)), result(F32), "has rank 5, but must have rank 1, 2, 3 or 4"),
        ("ABS", tensor(F32, [1]), result(F16), 'output 0 ("op1") is TENSOR_FLOAT16'),
        ("NEG", tensor(F32, [1]), result(F32, [1, 1]), "has shape [1, 1], but the result has [1]"),
        ("SIN", omitted(F32), result(F32), "is omitted, but is required"),
    ],
)
def test_invalid_graphs(operation, x, output, message):
    with pytest.raises(InvalidGraph, match=re.escape(message)):
        compute(single(operation, [x], output))
