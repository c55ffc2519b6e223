import re

import numpy as np
import pytest

from harness.ir import InvalidGraph, Tensor
from harness.ir.ops.convolution import TransposeConv2D
from harness.ir.signature import F32, I8, I32, PER_CHANNEL, U8, Reader
from harness.reference.ops import convolution
from tests.support.generators import random_case
from tests.support.graphs import compute, result, single, tensor

SAME, VALID = 1, 2
CONVOLUTIONS = ["CONV_2D", "DEPTHWISE_CONV_2D", "GROUPED_CONV_2D", "TRANSPOSE_CONV_2D"]


def ones(*shape):
    return tensor(F32, np.ones(shape))


def row(*values):
    return tensor(F32, np.reshape(values, (1, 1, -1, 1)))


def run(operation, x, weights, *scalars, bias=0):
    filters = weights.shape[3 if operation == "DEPTHWISE_CONV_2D" else 0]
    inputs = [tensor(F32, x), tensor(F32, weights), tensor(F32, [bias] * filters), *scalars]
    return compute(single(operation, inputs, result(F32)))[0]


def test_same_padding_puts_the_odd_pixel_after():
    assert run("CONV_2D", row(1, 2, 3).array(), row(1, 10).array(), SAME, 1, 1, 0).ravel().tolist() == [
        21,
        32,
        3,
    ]


def test_dilation_gives_the_width_first():
    x, weights = row(1, 2, 3, 4).array(), row(1, 10).array()
    assert run("CONV_2D", x, weights, VALID, 1, 1, 0, False, 2, 1).ravel().tolist() == [31, 42]


def test_a_quantised_image_is_padded_with_its_zero_point():
    x, weights = tensor(U8, [[[[104]]]], 0.5, 100), tensor(U8, np.full((1, 3, 3, 1), 9), 0.5, 7)
    case = single("CONV_2D", [x, weights, tensor(I32, [4], 0.25), SAME, 1, 1, 0], result(U8, (), 0.5, 10))
    assert compute(case)[0].ravel().tolist() == [16]


def test_each_depthwise_channel_has_its_own_scale():
    x = tensor(I8, [[[[4, -8]]]], 1)
    weights = tensor(PER_CHANNEL, [[[[1, 2, 3, 4]]]], axis=3, scales=[1, 2, 0.5, 0.25])
    case = single(
        "DEPTHWISE_CONV_2D", [x, weights, tensor(I32, [0] * 4), VALID, 1, 1, 2, 0], result(I8, (), 1)
    )
    assert compute(case)[0].ravel().tolist() == [4, 16, -12, -8]


@pytest.mark.parametrize(
    ("padding", "expected"),
    [
        ([0, 0, 0, 0], [1, 10, 102, 20, 200]),
        ([1, 2, 0, 0], [10, 102]),
        ([0, -1, 0, 0], [1, 10, 102, 20, 200, 0]),
        ([tensor(I32, [1, 1, 3, 1]), SAME], [10, 102, 20]),
        ([tensor(I32, [1, 1, 4, 1]), SAME], [1, 10, 102, 20]),
        ([tensor(I32, [1, 1, 6, 1]), VALID], [1, 10, 102, 20, 200]),  # the runtime ignores this shape
    ],
)
def test_the_padding_of_a_transposed_convolution_crops_it(padding, expected):
    x, weights = row(1, 2).array(), row(1, 10, 100).array()
    got = run("TRANSPOSE_CONV_2D", x, weights, *padding, 2, 1, 0, False, bias=0.5)
    assert (got.ravel() - 0.5).tolist() == expected


def test_a_transposed_convolution_is_read_before_its_output_shape_is_known():
    inputs = [row(1, 2), row(1, 2, 3), ones(1), tensor(I32, [1, 1, 3, 1]), SAME, 2, 1, 0, False]
    (graph,) = single("TRANSPOSE_CONV_2D", inputs, result(F32)).graphs
    given = [Tensor(x.type, x.array() if x.lifetime.is_constant else None) for x in graph.operands[:-1]]
    op = Reader(graph, graph.operations[0], given).decode(TransposeConv2D)
    assert (op.window.scheme, op.output.has_rank) == (SAME, False)


@pytest.mark.parametrize("seed", range(10))
def test_the_kinds_of_convolution_agree_with_the_plain_one(seed):
    rng = np.random.default_rng(seed)
    x, weights = rng.integers(-9, 10, (2, 7, 9, 4)), rng.integers(-9, 10, (8, 2, 3, 4))
    geometry = [*rng.integers(0, 2, 4).tolist(), 2, 3]
    for groups in (2, 4):
        own = np.arange(8)[:, None] * groups // 8 == np.arange(4) * groups // 4
        plain = run("CONV_2D", x, weights * own[:, None, None], *geometry, 0)
        packed = np.stack([weights[f][..., own[f]] for f in range(8)])
        assert np.array_equal(run("GROUPED_CONV_2D", x, packed, *geometry, groups, 0, False), plain)
    assert np.array_equal(run("DEPTHWISE_CONV_2D", x, packed.swapaxes(0, 3), *geometry, 2, 0), plain)


@pytest.mark.parametrize("seed", range(10))
def test_a_transposed_convolution_is_the_adjoint_of_the_plain_one(seed):
    rng = np.random.default_rng(seed)
    x, weights = rng.integers(-9, 10, (2, *rng.integers(4, 9, 2), 3)), rng.integers(-9, 10, (5, 2, 4, 3))
    stride = rng.integers(1, 4, 2).tolist()
    forward = run("CONV_2D", x, weights, SAME, *stride, 0)
    y = rng.integers(-9, 10, forward.shape)
    back = run("TRANSPOSE_CONV_2D", y, weights.swapaxes(0, 3), tensor(I32, x.shape), SAME, *stride, 0, False)
    assert (forward * y).sum() == (back * x).sum()


@pytest.mark.parametrize("operation", CONVOLUTIONS)
def test_the_height_of_a_band_does_not_matter(operation, monkeypatch):
    cases = [random_case(operation, seed) for seed in range(10)]
    whole = [compute(case)[0] for case in cases]
    monkeypatch.setattr(convolution, "_BAND_ELEMENTS", 1)
    for case, expected in zip(cases, whole, strict=True):
        np.testing.assert_allclose(compute(case)[0], expected, atol=1e-6)


@pytest.mark.parametrize(
    ("operation", "scalars", "shape"),
    [
        ("CONV_2D", [VALID, 1, 1, 0], (0, 2, 3, 1)),
        ("DEPTHWISE_CONV_2D", [VALID, 1, 1, 1, 0], (0, 2, 3, 2)),
        ("TRANSPOSE_CONV_2D", [0, 0, 0, 0, 1, 1, 0, False], (0, 4, 5, 1)),
    ],
)
def test_no_batches_give_no_batches(operation, scalars, shape):
    assert run(operation, np.ones((0, 3, 4, 2)), np.ones((1, 2, 2, 2)), *scalars).shape == shape


WEIGHTED = [ones(1, 4, 4, 2), ones(1, 2, 2, 2), ones(1)]
DEPTHWISE = [*WEIGHTED[:2], ones(2)]


@pytest.mark.parametrize(
    ("operation", "inputs", "message"),
    [
        ("CONV_2D", [*WEIGHTED, SAME, 1, 1], "has 6 inputs, but takes 7, 8, 10, 11 or 13"),
        ("CONV_2D", [*WEIGHTED, SAME, 0, 1, 0], '(stride width, "op4") is 0, but must be at least 1'),
        ("CONV_2D", [*WEIGHTED, 2, 0, 0, 0, 1, 1, 0], "must be less than the window, (2, 2)"),
        ("CONV_2D", [*WEIGHTED, VALID, 1, 1, 0, False, 4, 1], "too small for a window of (2, 5)"),
        ("CONV_2D", [*WEIGHTED, SAME, 1, 1, 0, False, 1 << 30, 1], "over the limit"),
        ("CONV_2D", [ones(1, 4, 4, 3), *WEIGHTED[1:], SAME, 1, 1, 0], "but must have [1, 2, 2, 3]"),
        ("CONV_2D", [*DEPTHWISE, SAME, 1, 1, 0], '(bias, "op2") has shape [2], but must have [1]'),
        ("CONV_2D", [ones(1, 1, 20_000, 1), ones(1, 1, 20_000, 1), ones(1), SAME, 1, 1, 0], "over the limit"),
        ("DEPTHWISE_CONV_2D", [*DEPTHWISE, SAME, 1, 1, 2, 0], "but must have [1, 2, 2, 4]"),
        ("GROUPED_CONV_2D", [*WEIGHTED, SAME, 1, 1, 2, 0, False], "divide both 2 channels and 1 filters"),
        ("GROUPED_CONV_2D", [*WEIGHTED, SAME, 1, 1, 0, 0, False], '(groups, "op6") is 0'),
        ("TRANSPOSE_CONV_2D", [*WEIGHTED, 3, 2, 0, 0, 1, 1, 0, False], "leaves none"),
        ("TRANSPOSE_CONV_2D", [*WEIGHTED, -1, 0, 0, 0, 1, 1, 0, False], '(left padding, "op3") is -1'),
        ("TRANSPOSE_CONV_2D", [*WEIGHTED, 3 << 29, 0, 0, 0, 1 << 29, 1, 0, False], "over the limit"),
        ("TRANSPOSE_CONV_2D", [*WEIGHTED, tensor(I32, [4, 4]), SAME, 1, 1, 0, False], "must have [4]"),
        ("TRANSPOSE_CONV_2D", [*WEIGHTED, tensor(I32, [1, -4, 4, 1]), SAME, 1, 1, 0, False], "negative"),
    ],
)
def test_invalid_graphs(operation, inputs, message):
    with pytest.raises(InvalidGraph, match=re.escape(message)):
        compute(single(operation, inputs, result(F32)))
