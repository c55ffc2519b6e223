import re

import numpy as np
import pytest

from harness.faults import Fault, machine_for
from harness.ir import InvalidGraph
from harness.ir.signature import F16, F32, I8, U8
from tests.support.generators import Draw, result_like
from tests.support.graphs import compute, result, single, tensor

# The output quantisations that NNAPI fixes, for results from 0 to 1 and from -1 to 1.
PROBABILITY = {U8: (1 / 256, 0), I8: (1 / 256, -128)}
SIGNED_UNIT = {U8: (1 / 128, 128), I8: (1 / 128, 0)}


@pytest.mark.parametrize(
    ("operation", "attributes", "want"),
    [
        ("RELU", [], [0, 0, 0, 1.5, 1000]),
        ("RELU1", [], [-1, -1, 0, 1, 1]),
        ("RELU6", [], [0, 0, 0, 1.5, 6]),
        ("LOGISTIC", [], [0, 0.18242552, 0.5, 0.81757448, 1]),
        ("TANH", [], [-1, -0.90514825, 0, 0.90514825, 1]),
        ("HARD_SWISH", [], [0, -0.375, 0, 1.125, 1000]),
        ("ELU", [2.0], [-2, -1.55373968, 0, 1.5, 1000]),
        ("ELU", [0.0], [0, 0, 0, 1.5, 1000]),
    ],
)
def test_floats(operation, attributes, want):
    case = single(operation, [tensor(F32, [-1000, -1.5, 0, 1.5, 1000]), *attributes], result(F32))
    np.testing.assert_allclose(compute(case)[0], want, rtol=2e-7)


@pytest.mark.parametrize(
    ("operation", "quantization", "want"),
    [
        ("RELU", (0.5, 100), [100, 100, 100, 103, 255]),
        ("RELU1", (0.5, 100), [98, 98, 100, 102, 102]),
        ("RELU6", (0.5, 100), [100, 100, 100, 103, 112]),
        ("LOGISTIC", (1 / 256, 0), [0, 47, 128, 209, 255]),
        ("TANH", (1 / 128, 128), [0, 12, 128, 244, 255]),
        ("HARD_SWISH", (0.125, 10), [10, 7, 10, 19, 255]),
    ],
)
def test_quantised(operation, quantization, want):
    case = single(operation, [tensor(U8, [0, 97, 100, 103, 255], 0.5, 100)], result(U8, (), *quantization))
    assert compute(case)[0].tolist() == want


@pytest.mark.parametrize(("kind", "scale", "want"), [(U8, 1e-4, 128), (I8, 8.0, 0)])
def test_the_logistic_of_zero_is_a_half_at_any_scale(kind, scale, want):
    # AOSP's runtime gives the least value for both.
    case = single("LOGISTIC", [tensor(kind, [0] * 16, scale)], result(kind, (), *PROBABILITY[kind]))
    assert compute(case)[0].tolist() == [want] * 16


def test_a_fault_in_fused_activations_spares_a_relu_that_stands_alone():
    case = single("RELU", [tensor(F32, [-1, 1])], result(F32))
    assert compute(case, machine_for([Fault.parse("activation-dropped")]))[0].tolist() == [0, 1]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("operation", "quantizations"), [("LOGISTIC", PROBABILITY), ("TANH", SIGNED_UNIT)])
def test_quantised_sigmoids_never_fall(operation, quantizations, seed):
    declared = Draw(seed).type(I8, 8)
    x = tensor(I8, np.arange(-128, 128), declared.scale, declared.zero_point)
    (y,) = compute(single(operation, [x], result(I8, (), *quantizations[I8])))
    assert (y[1:] >= y[:-1]).all()
    assert y[0] < y[-1]


BYTES, HALVES, RANK_5 = tensor(I8, [1], 0.5), tensor(F16, [1]), tensor(F32, np.ones((1,) * 5))


@pytest.mark.parametrize(
    ("operation", "inputs", "output", "message"),
    [
        ("RELU", [BYTES], result(I8, (), 0.5, 1), "zero point 1, but must have 0.5 and 0"),
        ("RELU6", [RANK_5], result(F32), "has rank 5"),
        ("LOGISTIC", [BYTES], result(I8, (), 1 / 256), "but must have 0.00390625 and -128"),
        ("TANH", [BYTES], result_like(BYTES), "but must have 0.0078125 and 0"),
        ("HARD_SWISH", [BYTES], result(U8, (), 1), 'output 0 ("op1") is TENSOR_QUANT8_ASYMM, but'),
        ("ELU", [HALVES, 1.0], result(F16), '(alpha, "op1") is FLOAT32, but must be FLOAT16'),
    ],
)
def test_invalid_graphs(operation, inputs, output, message):
    with pytest.raises(InvalidGraph, match=re.escape(message)):
        compute(single(operation, inputs, output))
