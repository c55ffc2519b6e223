"""Each pairing of activations and weights gives the float product of the numbers that they stand for."""

import numpy as np
import pytest
from msgspec.structs import replace

from harness.ir import Blocks, InvalidGraph
from harness.ir.signature import F32, I4, I8, I16, I32, I64, PER_CHANNEL, U8, U16
from harness.ir.subject import TYPE_LABELS, subject_type
from harness.judge import compare
from harness.judge.drift import with_drift
from harness.reference.answers import with_reference_outputs
from tests.support.graphs import blockwise, compute, constant, general, result, single, tensor

IMAGE = (1, 4, 5, 8)
# name: (the input's shape, the weights' shape, their axes of channels and of depth, the other inputs)
LAYERS = {
    "CONV_2D": (IMAGE, (6, 3, 2, 8), 0, 3, [1, 1, 1, 1]),
    "DEPTHWISE_CONV_2D": (IMAGE, (1, 3, 6, 8), 3, 2, [1, 1, 1, 1, 0]),
    "GROUPED_CONV_2D": (IMAGE, (6, 3, 2, 4), 0, 3, [1, 1, 1, 2, 0, False]),
    "TRANSPOSE_CONV_2D": (IMAGE, (6, 3, 2, 8), 0, 3, [0, 0, 0, 0, 2, 2, 0, False]),
    "FULLY_CONNECTED": ((2, 3, 8), (6, 8), 0, 1, [3]),
    "BATCH_MATMUL": ((2, 1, 3, 8), (2, 8, 6), 2, 1, [False, False]),
}
ACTIVATIONS = {F32: (0.0, 0), U8: (0.01, 100), I8: (0.01, -9), I16: (4e-5, 0), U16: (4e-5, 30000)}
WEIGHTS = ("w8", "w8-per-channel", "w4", "w4-per-channel", "w4-blocks")


def weights_of(form, shape, channels, depth, rng):
    """Also the numbers that they stand for, and the scale of each channel if it has just one."""
    kind = I4 if form.startswith("w4") else I8
    stored, unit = rng.randint(*kind.bounds, shape), 0.3 / kind.bounds[1]
    if "-" not in form:
        return constant(kind, stored, unit, 1), (stored - 1) * unit, unit
    block = [1 if axis == channels else n for axis, n in enumerate(shape)]
    if form.endswith("blocks"):
        block[depth] = 2
    counts = np.array(shape) // block
    scales, zero_points = unit * rng.uniform(0.2, 1, counts), rng.randint(-2, 3, counts) * (kind is I4)
    real = (stored - np.kron(zero_points, np.ones(block))) * np.kron(scales, np.ones(block))
    if kind is I8:
        return constant(PER_CHANNEL, stored, axis=channels, scales=scales.ravel()), real, scales.ravel()
    weights = blockwise(constant(kind, stored), block, scales.ravel(), zero_points.ravel().tolist())
    return weights, real, None if form.endswith("blocks") else scales.ravel()


def layer(operation, kind, form):
    """The case, and the same in floats."""
    rng = np.random.RandomState(0)
    shape, filters, channels, depth, others = LAYERS[operation]
    weights, real_weights, scales = weights_of(form, filters, channels, depth, rng)
    scale, zero_point = ACTIVATIONS[kind]
    real, real_bias = rng.uniform(-1, 1, shape), rng.uniform(-1, 1, filters[channels])
    x, bias = tensor(F32, real), constant(F32, real_bias)
    if kind.is_quantized:
        x = tensor(kind, np.rint(real / scale) + zero_point, scale, zero_point)
        real = np.rint(real / scale) * scale
        unit = 1e-5 if scales is None else scale * scales
        steps = np.rint(real_bias / unit)
        bias, real_bias = (
            constant(I64 if kind is I16 else I32, steps, 0 if np.ndim(unit) else unit),
            steps * unit,
        )
    count = 2 if operation == "BATCH_MATMUL" else 3
    floats = [tensor(F32, each) for each in (real, real_weights, real_bias)]
    return (
        single(operation, [*[x, weights, bias][:count], *others], result(kind, (), 2 * scale, zero_point)),
        single(operation, [*floats[:count], *others], result(F32)),
    )


@pytest.mark.parametrize("operation", LAYERS)
@pytest.mark.parametrize("kind", ACTIVATIONS)
def test_the_result_is_the_float_one_rounded(operation, kind):
    for form in WEIGHTS:
        case, in_floats = map(general, layer(operation, kind, form))
        (got,), (wanted,), out = compute(case), compute(in_floats), case.outputs[0].type
        if kind.is_quantized:
            wanted = np.clip(wanted / out.scale + out.zero_point, *kind.bounds)
        np.testing.assert_allclose(got, wanted, rtol=0, atol=0.6 if kind.is_quantized else 1e-5)


@pytest.mark.parametrize("operation", LAYERS)
@pytest.mark.parametrize(("kind", "form"), [(F32, "w8"), (F32, "w8-per-channel"), (U16, "w8"), (U8, "w8")])
def test_nnapi_refuses_them(operation, kind, form):
    with pytest.raises(InvalidGraph, match="but must be"):
        compute(layer(operation, kind, form)[0])


@pytest.mark.parametrize("form", WEIGHTS)
@pytest.mark.parametrize("kind", [F32, I16, U16])
def test_the_type_of_a_result_names_the_weights(kind, form):
    label = subject_type(general(layer("FULLY_CONNECTED", kind, form)[0]))
    assert label == f"{kind.label}-{form}" and label in TYPE_LABELS


def test_an_integer_bias_beside_blocks_needs_its_own_scale():
    weights = blockwise(constant(I4, [[1, 2]]), [1, 1], [1, 2], [0, 0])
    case = single(
        "FULLY_CONNECTED", [tensor(I8, [[1, 1]], 1), weights, constant(I32, [1]), 0], result(I8, (), 1)
    )
    with pytest.raises(InvalidGraph, match="needs a scale, or to be float32"):
        compute(case)


def test_a_sum_may_pass_32_bits():
    x, weights = tensor(I16, [[32767] * 1024], 1), constant(I8, [[127] * 1024], 1)
    case = single("FULLY_CONNECTED", [x, weights, constant(I64, [2**33], 1), 0], result(I16, (), 2**20))
    assert compute(case)[0].item() == round((32767 * 127 * 1024 + 2**33) / 2**20)


@pytest.mark.parametrize("form", WEIGHTS)
def test_a_quantised_table_gives_floats(form):
    table, real, _ = weights_of(form, (5, 8), 0, 1, np.random.RandomState(0))
    rows = tensor(I64, [4, 0, 4])
    for operation, inputs in (("EMBEDDING_LOOKUP", [rows, table]), ("GATHER", [table, 0, rows])):
        case = general(single(operation, inputs, result(F32)))
        np.testing.assert_allclose(compute(case)[0], real[[4, 0, 4]], 1e-6)
        assert subject_type(case) == f"float32-{form}"


@pytest.mark.parametrize("axis", [None, -1])
@pytest.mark.parametrize("symmetric", [True, False])
def test_drift_allows_for_activations_in_8_bits_and_not_in_5(axis, symmetric):
    case = with_reference_outputs(general(layer("CONV_2D", F32, "w4-per-channel")[0]))
    x = case.graphs[0].operands[0].array()
    span = 2 * np.abs(x).max(axis, keepdims=True) if symmetric else np.ptp(x, axis, keepdims=True)
    fine, coarse = (
        compute(case.with_values({0: np.rint(x / span * levels) * span / levels})) for levels in (254, 30)
    )
    assert np.abs(fine[0] - case.outputs[0].array()).max() > 1e-3  # far beyond float32's tolerance
    for each in (case, with_drift(case)):
        assert (compare(each, fine).passed, compare(each, coarse).passed) == (True, False)


def test_blocks_per_channel():
    declared = replace(constant(I4, np.zeros((2, 3))).type, blocks=Blocks.per_channel((2, 3), 1, [1, 2, 3]))
    assert (declared.blocks, declared.scaled_axes) == (Blocks((2, 1), (1, 2, 3), (0, 0, 0)), (1,))
