import re

import numpy as np
import pytest

from harness.ir import InvalidGraph
from harness.ir.signature import F16, F32, I8, U8
from tests.support.generators import Draw, result_like
from tests.support.graphs import compute, result, single, tensor

LRN = "LOCAL_RESPONSE_NORMALIZATION"
INSTANCE = "INSTANCE_NORMALIZATION"


def apply(operation, values, *attributes, kind=F32):
    return compute(single(operation, [tensor(kind, values), *attributes], result(kind)))[0]


@pytest.mark.parametrize(
    ("operation", "values", "attributes", "want"),
    [
        ("SOFTMAX", [[1000, 1002], [5, 5]], [0.5], [[0.26894142, 0.73105858], [0.5, 0.5]]),
        ("SOFTMAX", [[0, 7], [1, 7]], [1.0, 0], [[0.26894142, 0.5], [0.73105858, 0.5]]),
        ("LOG_SOFTMAX", [1000, 1002, -1000], [0.5, -1], [-1.31326169, -0.31326169, -1001.31326169]),
        ("L2_NORMALIZATION", [[3, -4], [0, 0]], [], [[0.6, -0.8], [0, 0]]),
        ("L2_NORMALIZATION", [[3e-7], [4e-7]], [0], [[0.3], [0.4]]),  # the norm is at least a millionth
        (LRN, [1, 2, 3], [1, 1.0, 2.0, 1.0], [1 / 11, 2 / 29, 3 / 27]),
        (LRN, [[3], [4]], [2**31 - 1, 0.0, 1.0, 0.5, 0], [[0.6], [0.8]]),
        (INSTANCE, [[[[1, 5], [7, 5]]]], [10.0, 1.0, 16.0, False], [[[[-5, 1], [7, 1]]]]),
        (INSTANCE, [[[[1, 7]], [[5, 5]]]], [10.0, 1.0, 16.0, True], [[[[-5, 7]], [[1, 1]]]]),
    ],
)
def test_floats(operation, values, attributes, want):
    np.testing.assert_allclose(apply(operation, values, *attributes), want, rtol=2e-7)


@pytest.mark.parametrize(
    ("operation", "inputs", "output", "want"),
    [
        ("SOFTMAX", [tensor(I8, [3, 5, -128], 0.5, 9), 1.0], result(I8, (), 1 / 256, -128), [-59, 59, -128]),
        ("SOFTMAX", [tensor(U8, [3], 0.5), 1.0], result(U8, (), 1 / 256), [255]),
        # AOSP's runtime gives 255 for each class once the exponentials add up to 512.
        ("SOFTMAX", [tensor(U8, [3] * 513, 0.1), 1.0], result(U8, (), 1 / 256), [0] * 513),
        ("L2_NORMALIZATION", [tensor(U8, [13, 6], 1e-9, 10)], result(U8, (), 1 / 128, 128), [205, 26]),
        ("L2_NORMALIZATION", [tensor(I8, [10, 10], 0.1, 10)], result(I8, (), 1 / 128), [0, 0]),
    ],
)
def test_quantised(operation, inputs, output, want):
    assert compute(single(operation, inputs, output))[0].tolist() == want


def half_instance_normalization(pixels):
    image = np.reshape(pixels, (1, 1, -1, 1))
    return apply(INSTANCE, image, *np.float16([1, 0, 0]), False, kind=F16).ravel().tolist()


def test_float16_is_rounded_at_every_step_as_in_aosps_runtime():
    assert half_instance_normalization([1000, 1000.5]) == [0, 1.4140625]
    assert apply("LOG_SOFTMAX", [0] + [-8] * 60, np.float16(1), 0, kind=F16)[:2].tolist() == [0, -8]


def test_a_float16_variance_does_not_overflow():
    assert half_instance_normalization([-300, 300]) == [-1, 1]


@pytest.mark.parametrize("shape", [(0, 3), (3, 0)])
def test_softmax_takes_an_empty_tensor(shape):
    assert apply("SOFTMAX", np.empty(shape), 1.0).shape == shape


@pytest.mark.parametrize("seed", range(10))
def test_results_are_normalised(seed):
    draw = Draw(seed)
    x, axis = draw.tensor(F32, (2, 3, 4, 5)).array(), draw.integer(-4, 3)
    softmax = apply("SOFTMAX", x, 1.5, axis)
    np.testing.assert_allclose(softmax.sum(axis), 1, 1e-6)
    np.testing.assert_allclose(np.exp(apply("LOG_SOFTMAX", x, 1.5, axis)), softmax, 1e-5)
    np.testing.assert_allclose(np.linalg.norm(apply("L2_NORMALIZATION", x, axis), axis=axis), 1, 1e-6)
    image = apply(INSTANCE, x, 3.0, -2.0, 0.0, False)
    np.testing.assert_allclose(image.mean((1, 2)), -2, 1e-5)
    np.testing.assert_allclose(image.std((1, 2)), 3, 1e-5)


X, BYTES, IMAGE = tensor(F32, [1, 2]), tensor(U8, [1], 0.5), tensor(F32, [[[[1]]]])


@pytest.mark.parametrize(
    ("operation", "inputs", "message"),
    [
        ("SOFTMAX", [X, 0.0], '(beta, "op1") is 0, but must be above 0'),
        ("SOFTMAX", [X, 1.0, 1], '(axis, "op2") is 1, but must be from -1 to 0'),
        ("SOFTMAX", [BYTES, 1.0], "but must have 0.00390625 and 0"),
        ("LOG_SOFTMAX", [X, float("nan"), 0], '(beta, "op1") is nan'),
        ("LOG_SOFTMAX", [X, 1.0], "lacks input 2 (axis)"),
        ("L2_NORMALIZATION", [BYTES], "but must have 0.0078125 and 128"),
        ("L2_NORMALIZATION", [tensor(F32, np.empty((2, 0)))], "must not be empty"),
        (LRN, [X, -1, 1.0, 1.0, 1.0], '(radius, "op1") is -1, but must be at least 0'),
        (INSTANCE, [X, 1.0, 0.0, 0.1, False], "has rank 1, but must have rank 4"),
        (INSTANCE, [IMAGE, 1.0, 0.0, 0.1], "has 4 inputs, but takes 5"),
    ],
)
def test_invalid_graphs(operation, inputs, message):
    with pytest.raises(InvalidGraph, match=re.escape(message)):
        compute(single(operation, inputs, result_like(inputs[0])))
