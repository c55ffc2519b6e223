import re

import numpy as np
import pytest

from harness.ir import InvalidGraph
from harness.ir.signature import F32, I8, U8
from tests.support.generators import result_like
from tests.support.graphs import compute, result, single, tensor

SAME, VALID = 1, 2


def pool(operation, x, *scalars):
    return compute(single(operation, [x, *scalars], result_like(x)))[0]


def row(kind, values, *quantization):
    return tensor(kind, np.reshape(values, (1, 1, -1, 1)), *quantization)


@pytest.mark.parametrize(
    ("operation", "expected"),
    [("AVERAGE_POOL_2D", [-4, -6]), ("MAX_POOL_2D", [-1, -6]), ("L2_POOL_2D", [5, 6])],
)
def test_padding_takes_no_part(operation, expected):
    assert pool(operation, row(F32, [-1, -7, -6]), SAME, 2, 1, 2, 1, 0).ravel().tolist() == expected


def test_a_quantised_mean_rounds_the_stored_values_away_from_zero():
    x = row(I8, [-2, -3, 2, 3], 0.5, 40)
    assert pool("AVERAGE_POOL_2D", x, VALID, 2, 1, 2, 1, 0).ravel().tolist() == [-3, 3]


def test_the_activation_follows_the_root():
    assert pool("L2_POOL_2D", row(F32, [-3, -9]), VALID, 1, 1, 1, 1, 3).ravel().tolist() == [3, 6]


@pytest.mark.parametrize("seed", range(10))
def test_the_root_mean_square_lies_between_the_mean_and_the_maximum(seed):
    rng = np.random.default_rng(seed)
    x = tensor(F32, rng.uniform(0, 4, (2, 5, 8, 3)))
    scalars = [SAME, *rng.integers(1, 4, 4).tolist(), 0]
    mean, root, most = (pool(f"{name}_POOL_2D", x, *scalars) for name in ("AVERAGE", "L2", "MAX"))
    assert (mean <= root).all()
    assert (root <= most).all()


IMAGE = tensor(F32, np.ones((1, 3, 3, 1)))


@pytest.mark.parametrize(
    ("operation", "inputs", "message"),
    [
        (
            "L2_POOL_2D",
            [row(U8, [1], 1), SAME, 1, 1, 1, 1, 0],
            "is TENSOR_QUANT8_ASYMM, but must be TENSOR_FLOAT32 or TENSOR_FLOAT16",
        ),
        ("MAX_POOL_2D", [IMAGE, 3, 1, 1, 1, 1, 0], "is 3, but must be 1 (SAME) or 2 (VALID)"),
        ("MAX_POOL_2D", [IMAGE, VALID, 1, 1, 4, 1, 0], "too small for a window of (1, 4)"),
        ("MAX_POOL_2D", [tensor(F32, np.ones((1, 0, 3, 1))), SAME, 1, 1, 1, 1, 0], "only its batches"),
        ("AVERAGE_POOL_2D", [IMAGE, 0, 0, 0, 2, 1, 1, 3, 2, 0], "must be less than the window, (2, 3)"),
        ("AVERAGE_POOL_2D", [IMAGE, SAME, 1, 1, 1 << 20, 1 << 20, 0], "over the limit"),
    ],
)
def test_invalid_graphs(operation, inputs, message):
    with pytest.raises(InvalidGraph, match=re.escape(message)):
        compute(single(operation, inputs, result(F32)))
