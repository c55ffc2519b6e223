"""The quick ways give what the plain ones give, bit for bit, in every rounding."""

import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.ir import float32
from harness.ir.attributes import Activation, Window
from harness.ir.signature import I8, I32, PER_CHANNEL, U8
from harness.reference import Machine, Rounding, fast_paths, fused_stage
from harness.reference.fixed_point import multiply, round_half_away
from harness.reference.fused_stage import FusedStage
from tests.support.generators import random_case
from tests.support.graphs import compute, constant, result, single, tensor, typed

FIXED = [Rounding.DOUBLE, Rounding.SINGLE]
WEIGHTED = ["CONV_2D", "DEPTHWISE_CONV_2D", "GROUPED_CONV_2D", "TRANSPOSE_CONV_2D", "FULLY_CONNECTED"]


class Plain(Machine):
    """A subclass computes in wide integers at every step."""


def half_away(x):
    return math.floor(abs(x) + Fraction(1, 2)) * (1 if x >= 0 else -1)


def split(multiplier):
    fraction, shift = math.frexp(multiplier)
    mantissa = half_away(Fraction(fraction) * 2**31)
    return (mantissa // 2, shift + 1) if mantissa == 2**31 else (mantissa, shift)


def requantized(accumulator, multiplier, rounding):
    """The definition, in Python's unbounded numbers."""
    mantissa, shift = split(multiplier)
    left, right = max(shift, 0), max(-shift, 0)
    if rounding is Rounding.IDEAL or shift > 30 or abs(accumulator) << left > 2**31:
        return half_away(Fraction(min(max(accumulator * multiplier, -(2.0**52)), 2.0**52)))
    product = Fraction(accumulator * mantissa << left, 2**31)
    if rounding is Rounding.SINGLE:
        return math.floor(product / 2**right + Fraction(1, 2))
    return half_away(Fraction(math.floor(product + Fraction(1, 2)), 2**right))


MULTIPLIERS = st.builds(
    math.ldexp,
    st.sampled_from([0.5, 0.75, 1 - 2.0**-33, 1 - 2.0**-31]) | st.floats(0.5, 1),
    st.integers(-70, 40),
)
EDGES = [sign * (2**bits + near) for sign in (1, -1) for bits in range(42) for near in (-1, 0, 1)]


@given(MULTIPLIERS, st.sampled_from(Rounding), st.booleans())
def test_multiply_is_its_definition(multiplier, rounding, per_channel):
    given_as = np.full(len(EDGES), multiplier) if per_channel else multiplier
    computed = multiply(np.array(EDGES), given_as, rounding)
    assert computed.tolist() == [requantized(x, multiplier, rounding) for x in EDGES]


def test_rounding_holds_at_the_ends_of_float64():
    values = [2.0**51 + 0.5, -(2.0**51) - 0.5, 2.0**52 - 0.5, 1e300, -np.inf, -0.49999999999999994]
    assert round_half_away(values).tolist() == [2**51 + 1, -(2**51) - 1, 2**52, 2**52, -(2**52), 0]


def extreme_channels(rng, count):
    """Multipliers and biases on both sides of what the fused stage can prove."""
    fractions = np.where(rng.random(count) < 0.3, rng.choice([0.5, 0.75], count), rng.uniform(0.5, 1, count))
    shifts = rng.choice([*range(-18, 3), -30, 12, 29, 30, 31, 60], count)
    biases = rng.integers(-(2**31), 2**31, count) >> rng.integers(0, 32, count)
    return np.ldexp(fractions, shifts), biases


@pytest.mark.parametrize("rounding", FIXED)
@pytest.mark.parametrize("activation", Activation)
@pytest.mark.parametrize("kind", [U8, I8])
def test_the_fused_stage_steps_at_the_same_accumulators(kind, activation, rounding):
    rng = np.random.default_rng([kind.code, activation])
    for zero_point in (*kind.bounds, rng.integers(*kind.bounds)):
        m, out = Plain(rounding), typed(kind, (), 2.0**-5, zero_point)
        multipliers, bias = extreme_channels(rng, 48)
        # Each accumulator at which the output could step, with its neighbours.
        nudges = np.ldexp(0.5, np.minimum(np.frexp(multipliers)[1], 0)) * np.array([-1, 0, 1])[:, None, None]
        steps = np.arange(-258, 258)[:, None] + 0.5 + nudges
        near = np.rint(steps / multipliers).astype(np.int64) + np.array([-1, 0, 1])[:, None, None, None]
        total = np.vstack([near.reshape(-1, len(bias)) - bias, np.array(EDGES)[:, None] + 0 * bias])
        scale = multipliers * out.scale
        fused = FusedStage(m, bias, scale, out, activation, int(np.abs(total).max()))
        plain = m.store(m.from_accumulator(total + bias, scale, out), out, activation).values
        assert np.array_equal(fused(total.astype(np.float64)), plain)


@pytest.mark.parametrize("largest", [32_000, 32_255, 32_768, 66_000])
def test_steps_beyond_16_bits_saturate(largest):
    out = typed(U8, (), 1.0, 255)
    stage = FusedStage(Machine(), np.zeros(1, np.int64), np.array(1.0), out, Activation.NONE, largest)
    assert stage(np.array([[-largest], [-3], [largest]], np.float32)).tolist() == [[0], [252], [255]]


@pytest.fixture
def always_fused(monkeypatch):
    monkeypatch.setattr(fast_paths, "_FEW_RESULTS", 1)
    monkeypatch.setattr(fused_stage, "_CHUNK", 16)


def assert_as_plain(case):
    for rounding in Rounding:
        [ours], [plain] = compute(case, Machine(rounding)), compute(case, Plain(rounding))
        assert (ours.dtype, ours.shape, ours.tobytes()) == (plain.dtype, plain.shape, plain.tobytes())


@pytest.mark.parametrize("operation", WEIGHTED)
def test_random_operations(operation, always_fused):
    for seed in range(30):
        assert_as_plain(random_case(operation, seed))


@pytest.mark.parametrize("depth", [258, 259, 517, 1025])
@pytest.mark.parametrize("operation", ["FULLY_CONNECTED", "CONV_2D", "DEPTHWISE_CONV_2D"])
@pytest.mark.parametrize(("kind", "zero_point", "value"), [(U8, 0, 255), (U8, 255, 0), (I8, -128, 127)])
def test_the_largest_sums_keep_their_last_bit(kind, zero_point, value, operation, depth, always_fused):
    """A float32 holds 258 of these products. The bias leaves 7 of their sum, and a step is 1."""
    shape, options = {
        "FULLY_CONNECTED": ((1, depth), [0]),
        "CONV_2D": ((1, 1, 1, depth), [2, 1, 1, 0]),
        "DEPTHWISE_CONV_2D": ((1, 1, depth, 1), [2, 1, 1, 1, 0]),
    }[operation]
    x = tensor(kind, np.full(shape, value), 1, zero_point)
    bias = constant(I32, [7 - depth * 255 * 255], 1)
    case = single(operation, [x, x, bias, *options], result(kind, (), 1))
    assert [compute(case, Machine(rounding))[0].item() for rounding in Rounding] == [7, 7, 7]


def test_a_dead_channel_among_live_ones():
    rng = np.random.default_rng(0)
    x = tensor(I8, rng.integers(-128, 128, (2, 13, 13, 8)), 0.02, -128)
    weights = rng.integers(-127, 128, (4, 3, 3, 8))
    inputs = [x, constant(PER_CHANNEL, weights, axis=0, scales=[1e-3, 1e-9, 2e-3, 1e-5])]
    bias = constant(I32, [100, 2**31 - 1, -5000, 0])
    assert_as_plain(single("CONV_2D", [*inputs, bias, 1, 1, 1, 0], result(I8, (), 0.05, 3)))


@pytest.mark.parametrize("rounding", Rounding)
@pytest.mark.parametrize("operation", ["ADD", "SUB"])
def test_a_large_sum_equals_its_rows(operation, rounding):
    def computed(a, b):
        inputs = [tensor(U8, a, float32(0.3), 255), tensor(U8, b, float32(0.11), 0), 0]
        return compute(single(operation, inputs, result(U8, (), 0.37, 200)), Machine(rounding))[0]

    a, b = np.random.default_rng(0).permuted(np.tile(np.arange(256), (2, 8, 1)), axis=2)
    assert np.array_equal(computed(a, b), list(map(computed, a, b)))


@pytest.mark.parametrize("seed", range(10))
def test_a_pool_sums_alike_in_one_pass_and_in_two(seed):
    rng = np.random.default_rng(seed)
    size, stride = (tuple(rng.integers(*span, 2).tolist()) for span in ((4, 9), (1, 6)))
    window = Window(size, stride, tuple(map(tuple, rng.integers(0, 4, (2, 2)).tolist())))
    m, image = Machine(), rng.integers(-255, 256, (2, 11, 13, 3))
    assert np.array_equal(m.window_sum(image, window), m.patches(image, window, 0).sum(axis=(-2, -1)))
    inside = m.patches(np.ones((1, 11, 13, 1), int), window, 0).sum(axis=(-2, -1))
    assert np.array_equal(m.pool_divisor(image, window), inside)
