"""Each TensorFlow operation, against its definition in NumPy."""

import itertools
from functools import partial

import numpy as np
import pytest

from tests.support import graphdefs

NCHW = (0, 3, 1, 2)


@pytest.fixture
def run(tmp_path):
    return partial(graphdefs.evaluate, tmp_path)


def draw(*shape, dtype=np.float32):
    values = np.random.RandomState(sum(shape) + len(shape)).uniform(-9, 9, shape)
    return np.asarray(values, dtype)


def check(outcome, expected, main=None, tolerance=1e-4):
    actual, operation = outcome
    shape = np.shape(expected)
    assert actual.shape == ((np.prod(shape[:-3]), *shape[-3:]) if len(shape) > 4 else shape or (1,))
    np.testing.assert_allclose(actual.ravel(), np.ravel(expected), tolerance, tolerance)
    assert main in (None, operation)


def convolve(x, w, stride=(1, 1), dilation=(1, 1), pads=((0, 0), (0, 0))):
    padded = np.pad(x.astype(float), ((0, 0), *pads, (0, 0)))
    span = [(w.shape[i] - 1) * dilation[i] + 1 for i in range(2)]
    windows = np.lib.stride_tricks.sliding_window_view(padded, span, (1, 2))
    taps = windows[:, :: stride[0], :: stride[1], :, :: dilation[0], :: dilation[1]]
    return np.einsum("nhwcij,ijco->nhwo", taps, w)


@pytest.mark.parametrize(
    ("op", "main", "function"),
    [
        ("Add", "ADD", np.add),
        ("AddV2", "ADD", np.add),
        ("Sub", "SUB", np.subtract),
        ("Mul", "MUL", np.multiply),
        ("RealDiv", "DIV", np.divide),
        ("Maximum", "MAXIMUM", np.maximum),
        ("Minimum", "MINIMUM", np.minimum),
        ("SquaredDifference", "SUB", lambda a, b: (a - b) ** 2),
    ],
)
def test_arithmetic_broadcasts_at_any_rank(run, op, main, function):
    pairs = [((), ()), ((2, 1, 3), (4, 1)), ((2, 3, 2, 2, 3), (2, 1)), ((2, 1, 2, 1, 2), (1, 3, 1, 3, 1))]
    for left, right in pairs:
        a, b = draw(*left), np.asarray(draw(*right) / 2, np.float32)
        check(run(op, a, b), function(a, b), main)


@pytest.mark.parametrize(
    ("op", "main", "function"),
    [
        ("Relu", "RELU", lambda x: x.clip(0)),
        ("Relu6", "RELU6", lambda x: x.clip(0, 6)),
        ("Tanh", "TANH", np.tanh),
        ("Sigmoid", "LOGISTIC", lambda x: 1 / (1 + np.exp(-x))),
        ("Sqrt", "SQRT", np.sqrt),
        ("Rsqrt", "RSQRT", lambda x: x**-0.5),
        ("Softmax", "SOFTMAX", lambda x: np.exp(x) / np.exp(x).sum(-1, keepdims=True)),
    ],
)
def test_functions_at_any_rank_and_in_half(run, op, main, function):
    for shape, dtype in (((5,), np.float32), ((2, 2, 3, 2, 4), np.float32), ((3, 4), np.float16)):
        x = draw(*shape, dtype=dtype)
        x = np.abs(x) if "qrt" in op else x
        check(run(op, x), function(x.astype(float)), main, 1e-3)


def test_integers(run):
    x = draw(3, 4, dtype=np.int32)
    check(run("Relu6", x), x.clip(0, 6))
    check(run("Mean", x, [1]), np.trunc(x.mean(1)))
    check(run("MatMul", x, x, transpose_b=True), x @ x.T, "BATCH_MATMUL")


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
@pytest.mark.parametrize("shape", [(3, 2), (2, 3, 2, 3, 2)])
def test_movement(run, shape, dtype):
    x, rank = draw(*shape, dtype=dtype), len(shape)
    rows = [[axis % 2, 1] for axis in range(rank)]
    check(run("ConcatV2", x, x[..., :1], -x, -1), np.concatenate([x, x[..., :1], -x], -1))
    check(run("Pack", x, -x, axis=-2), np.stack([x, -x], -2), "PACK")
    check(run("Reshape", x, [-1, 3]), x.reshape(-1, 3), "RESHAPE")
    check(run("ExpandDims", x, -2), x[..., None, :])
    check(run("Squeeze", x[:1, ..., :1], squeeze_dims=[-1]), x[:1, ..., 0])
    check(run("Pad", x, rows), np.pad(x, rows))
    for value in (dtype(7).item(), np.array(7, dtype)):
        check(run("PadV2", x, rows, value), np.pad(x, rows, constant_values=7))
    for mode in ("REFLECT", "SYMMETRIC"):
        check(run("MirrorPad", x, rows, mode=mode), np.pad(x, rows, mode.lower()), "MIRROR_PAD")
    for axes in (list(range(rank))[::-1], [*range(1, rank), 0]):
        check(run("Transpose", x, axes), x.transpose(axes))


def test_large_integers_move_exactly(run):
    x = np.array([2**31 - 1, 2**24 + 1], np.int32)
    assert run("ConcatV2", x, x, 0)[0].tolist() == x.tolist() * 2


def test_scalars_pack(run):
    check(run("Pack", 1.0, 2.0, 3.0), [1, 2, 3], "PACK")


@pytest.mark.parametrize(
    ("begin", "end", "strides", "masks", "index"),
    [
        ([1, -1], [2**31 - 1, -99], [1, -2], {}, np.s_[1:, ::-2]),
        ([1, 1], [1, 1], [1, -1], {"begin_mask": 1, "end_mask": 2}, np.s_[:1, 1::-1]),
        ([-1, 0], [0, 2], [1, 1], {"shrink_axis_mask": 1}, np.s_[-1, :2]),
        ([0, 1], [0, 2], [1, 1], {"ellipsis_mask": 1, "shrink_axis_mask": 2}, np.s_[..., 1]),
        ([0, 0, 1], [0, 0, 3], [1, 1, 1], {"new_axis_mask": 1, "ellipsis_mask": 2}, np.s_[None, ..., 1:3]),
        ([1, 0], [2, 0], [1, 1], {"new_axis_mask": 2, "shrink_axis_mask": 3}, np.s_[1, None]),
    ],
)
def test_strided_slice(run, begin, end, strides, masks, index):
    for x in (draw(3, 4), draw(3, 4, 3, dtype=np.int32), draw(2, 3, 2, 2, 3)):
        check(run("StridedSlice", x, begin, end, strides, **masks), x[index])


@pytest.mark.parametrize("keep", [False, True])
def test_mean(run, keep):
    for shape, axes in (((2, 3, 4), [-1, 0]), ((2, 3), []), ((2, 3), [0, 1]), ((2, 3, 2, 3, 2), [0, 2, 3])):
        x = draw(*shape)
        check(run("Mean", x, axes, keep_dims=keep), x.mean(tuple(axes), keepdims=keep), "MEAN")


@pytest.mark.parametrize(("turn_a", "turn_b"), list(itertools.product([False, True], repeat=2)))
def test_matmul(run, turn_a, turn_b):
    a, b = draw(2, 3), draw(3, 4)
    left, right = a.T if turn_a else a, b.T if turn_b else b
    for weights in (right, right.tolist()):
        check(run("MatMul", left, weights, transpose_a=turn_a, transpose_b=turn_b), a @ b, "FULLY_CONNECTED")


def test_bias_add(run):
    x, bias = draw(2, 3, 3, 3), draw(3)
    check(run("BiasAdd", x, bias), x + bias, "ADD")
    check(run("BiasAdd", x, bias, data_format="NCHW"), x + bias[:, None, None])


# For an image of 6 by 7 and a filter of 2 by 3: the scheme, strides, dilations, and the padding that results.
WINDOWS = [
    ("VALID", (2, 3), (1, 1), ((0, 0), (0, 0))),
    ("SAME", (1, 2), (1, 1), ((0, 1), (1, 1))),
    ("SAME", (3, 4), (1, 1), ((0, 0), (0, 0))),
    ("SAME", (1, 1), (3, 2), ((1, 2), (2, 2))),
    ("EXPLICIT", (1, 2), (1, 1), ((1, 0), (0, 2))),
    ("EXPLICIT", (2, 1), (1, 1), ((3, 0), (1, 4))),
]


def settings(layout, scheme, stride, dilation, pads):
    order = NCHW if layout == "NCHW" else (0, 1, 2, 3)
    strides, dilations = ([(1, *pair, 1)[axis] for axis in order] for pair in (stride, dilation))
    explicit = [n for axis in order for n in ((0, 0), *pads, (0, 0))[axis]]
    named = {"strides": strides, "dilations": dilations, "explicit_paddings": explicit}
    return order, {"data_format": layout, "padding": scheme, **named}


@pytest.mark.parametrize("layout", ["NHWC", "NCHW"])
@pytest.mark.parametrize("window", WINDOWS)
def test_convolutions(run, layout, window):
    order, attributes = settings(layout, *window)
    x, w = draw(2, 6, 7, 4), draw(2, 3, 4, 2)
    whole = convolve(x, w, *window[1:])
    check(run("Conv2D", x.transpose(order), w.tolist(), **attributes), whole.transpose(order), "CONV_2D")

    each = np.concatenate([convolve(x[..., [c]], w[:, :, [c]], *window[1:]) for c in range(4)], -1)
    outcome = run("DepthwiseConv2dNative", x.transpose(order), w, **attributes)
    check(outcome, each.transpose(order), "DEPTHWISE_CONV_2D")

    w = draw(2, 3, 2, 6)
    halves = [convolve(a, b, *window[1:]) for a, b in zip(np.split(x, 2, 3), np.split(w, 2, 3), strict=True)]
    for weights in (w, w.tolist()):
        outcome = run("Conv2D", x.transpose(order), weights, **attributes)
        check(outcome, np.concatenate(halves, -1).transpose(order), "GROUPED_CONV_2D")


@pytest.mark.parametrize("layout", ["NHWC", "NCHW"])
@pytest.mark.parametrize("window", WINDOWS)
def test_backprop_input_is_the_transpose_of_the_convolution(run, layout, window):
    order, attributes = settings(layout, *window)
    w = draw(2, 3, 2, 3)
    matrix = convolve(np.eye(84).reshape(84, 6, 7, 2), w, *window[1:])
    y = draw(1, *matrix.shape[1:])
    expected = (matrix * y).sum((1, 2, 3)).reshape(1, 6, 7, 2).transpose(order)
    for sizes in (list(expected.shape), [6, 7]):
        outcome = run("Conv2DBackpropInput", sizes, w.tolist(), y.transpose(order), **attributes)
        check(outcome, expected, "TRANSPOSE_CONV_2D")


@pytest.mark.parametrize("layout", ["NHWC", "NCHW"])
@pytest.mark.parametrize("window", [WINDOWS[0], WINDOWS[1], WINDOWS[4]])
def test_pools_leave_the_padding_out(run, layout, window):
    order, attributes = settings(layout, *window)
    x, (_, stride, _, pads) = draw(1, 6, 7, 2), window
    padded = np.pad(x, ((0, 0), *pads, (0, 0)), constant_values=np.nan)
    patches = np.lib.stride_tricks.sliding_window_view(padded, (2, 3), (1, 2))[:, :: stride[0], :: stride[1]]
    for op, main, function in (
        ("AvgPool", "AVERAGE_POOL_2D", np.nanmean),
        ("MaxPool", "MAX_POOL_2D", np.nanmax),
    ):
        outcome = run(op, x.transpose(order), ksize=[(1, 2, 3, 1)[axis] for axis in order], **attributes)
        check(outcome, function(patches, (4, 5)).transpose(order), main)


def test_max_pool_across_channels(run):
    x, across = draw(2, 2, 3, 6), [1, 1, 1, 3]
    check(run("MaxPool", x, ksize=across, strides=across, padding="VALID"), x.reshape(2, 2, 3, 2, 3).max(-1))


@pytest.mark.parametrize("op", ["FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"])
def test_batch_norm_for_inference(run, op):
    x, (scale, offset, mean, variance) = draw(2, 3, 2, 3), np.abs(draw(4, 3))
    expected = (x - mean) / np.sqrt(variance + 0.5) * scale + offset
    norm = partial(run, op, epsilon=0.5, is_training=False)
    constants = [each.tolist() for each in (scale, offset, mean, variance)]
    check(norm(x, scale, offset, mean, variance), expected)
    check(norm(x.transpose(NCHW), *constants, data_format="NCHW"), expected.transpose(NCHW))
    check(norm(x.astype(np.float16), *constants), expected, tolerance=1e-2)


def test_batch_norm_trains_by_default(run):
    x, (scale, offset, old) = draw(2, 3, 2, 3), draw(3, 3)
    rows = x.reshape(-1, 3)
    norm = partial(run, "FusedBatchNorm", x, scale, offset)
    check(norm([], []), (x - rows.mean(0)) / np.sqrt(rows.var(0) + 1e-4) * scale + offset)
    check(norm([], [], port=1), rows.mean(0))
    check(norm(old, old, port=2, exponential_avg_factor=0.25), rows.var(0, ddof=1) / 4 + old * 0.75)


@pytest.mark.parametrize(
    ("low", "high", "attributes", "expected"),
    [
        (-0.1, 63.65, {}, [0, 0, 0.25, 1.5, 63.75]),
        (-0.125, 63.625, {}, [-0.25, -0.25, 0.25, 1.5, 63.5]),
        (10.0, 73.75, {}, [0, 0, 0.25, 1.5, 63.75]),
        (-70.0, -6.25, {}, [-63.75, -0.25, 0, 0, 0]),
        (-1.0, 62.5, {"narrow_range": True}, [-1, -0.25, 0.25, 1.5, 62.5]),
        (-1.1, 2.4, {"num_bits": 3}, [-1, -0.5, 0.5, 1.5, 2.5]),
        (-8.0, 55.9375, {"num_bits": 10}, [-8, -0.3125, 0.3125, 1.375, 55.9375]),
        (0.0, 0.0, {}, [0, 0, 0, 0, 0]),
    ],
)
def test_fake_quant_nudges_its_range(run, low, high, attributes, expected):
    x = np.array([-99, -0.3, 0.3, 1.4, 99], np.float32)
    check(run("FakeQuantWithMinMaxVars", x, low, high, **attributes), expected)
    check(run("FakeQuantWithMinMaxArgs", x, min=low, max=high, **attributes), expected)
