import re

import numpy as np
import pytest

from harness.ir import InvalidGraph
from harness.ir.signature import BOOL8, F16, F32, I8, I16, I32, PER_CHANNEL, SYMM8, U8
from tests.support.generators import Draw, result_like
from tests.support.graphs import compute, result, single, tensor

FLOATS = tensor(F32, [-1.9, 1.9, 300, 3e9, -np.inf, np.nan])


@pytest.mark.parametrize(
    ("operation", "x", "output", "want"),
    [
        ("CAST", FLOATS, result(I32), [-1, 1, 300, 2**31 - 1, -(2**31), 0]),
        ("CAST", FLOATS, result(U8, (), 4, 100), [0, 1, 255, 255, 0, 0]),
        ("CAST", tensor(I32, [-1, 7, 256]), result(U8, (), 4, 100), [0, 7, 255]),
        ("CAST", tensor(I32, [2049, 70_000]), result(F16), [2048, np.inf]),
        ("CAST", tensor(U8, [0, 200], 4, 100), result(F32), [0, 200]),
        ("CAST", tensor(I16, [-300, 5], 2), result(I16, (), 0.5), [-300, 5]),
        ("CAST", tensor(BOOL8, [1, 0]), result(BOOL8), [True, False]),
        ("QUANTIZE", tensor(F16, [-100, -0.75, 0.75, 200]), result(U8, (), 0.5, 9), [0, 7, 11, 255]),
        ("QUANTIZE", tensor(F32, [0.25, -0.25, 0.35]), result(I8, (), 0.1), [3, -3, 4]),  # ties in float32
        ("QUANTIZE", tensor(F32, np.empty(0)), result(I8, (), 0.1), []),
        ("DEQUANTIZE", tensor(I8, [-128, 127], 0.5, 127), result(F32), [-127.5, 0]),
        ("DEQUANTIZE", tensor(SYMM8, [-127, 2], 0.25), result(F16), [-31.75, 0.5]),
        (
            "DEQUANTIZE",
            tensor(PER_CHANNEL, [[1, 2], [3, 4]], axis=0, scales=[2, 0.5]),
            result(F32),
            [[2, 4], [1.5, 2]],
        ),
    ],
)
def test_values(operation, x, output, want):
    assert compute(single(operation, [x], output))[0].tolist() == want


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("kind", [U8, I8])
def test_quantize_undoes_dequantize(kind, seed):
    x = Draw(seed).tensor(kind, (3, 50))
    (real,) = compute(single("DEQUANTIZE", [x], result(F32)))
    (stored,) = compute(single("QUANTIZE", [tensor(F32, real)], result_like(x)))
    np.testing.assert_array_equal(stored, x.array())


@pytest.mark.parametrize(
    ("operation", "x", "output", "message"),
    [
        ("CAST", tensor(BOOL8, [1]), result(I32), "is TENSOR_INT32, but must be TENSOR_BOOL8"),
        ("CAST", FLOATS, result(I8, (), 1), 'output 0 ("op1") is TENSOR_QUANT8_ASYMM_SIGNED'),
        ("CAST", FLOATS, result(I32, [2, 3]), "has shape [2, 3], but the result has [6]"),
        ("QUANTIZE", FLOATS, result(SYMM8, (), 1), 'output 0 ("op1") is TENSOR_QUANT8_SYMM'),
        ("DEQUANTIZE", tensor(I16, [1], 1), result(F32), '(input, "op0") is TENSOR_QUANT16_SYMM'),
        ("DEQUANTIZE", tensor(U8, np.ones((1,) * 5), 1), result(F32), "has rank 5"),
    ],
)
def test_invalid_graphs(operation, x, output, message):
    with pytest.raises(InvalidGraph, match=re.escape(message)):
        compute(single(operation, [x], output))
