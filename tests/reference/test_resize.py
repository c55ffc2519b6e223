import re

import numpy as np
import pytest

from harness.ir import InvalidGraph
from harness.ir.attributes import Sampling
from harness.ir.signature import F32, I8, U8
from harness.reference import Machine
from tests.support.generators import result_like
from tests.support.graphs import compute, result, single, tensor

BILINEAR, NEAREST = "RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"
ORIGIN, CORNERS, HALF_PIXEL = (False, False), (True, False), (False, True)


def resize_row(operation, values, width, mode=ORIGIN, kind=F32, machine=None):
    x = tensor(kind, np.reshape(values, (1, 1, -1, 1)), kind.is_quantized)
    case = single(operation, [x, width, type(width)(1), False, *mode], result_like(x))
    return compute(case, machine)[0].ravel().tolist()


@pytest.mark.parametrize(
    ("operation", "mode", "expected"),
    [
        (BILINEAR, ORIGIN, [0, 18, 36, 48]),
        (BILINEAR, CORNERS, [0, 16, 32, 48]),
        (BILINEAR, HALF_PIXEL, [0, 15, 33, 48]),
        (NEAREST, ORIGIN, [0, 0, 24, 48]),
        (NEAREST, CORNERS, [0, 24, 24, 48]),
        (NEAREST, HALF_PIXEL, [0, 24, 24, 48]),
    ],
)
def test_each_mode_on_a_ramp(operation, mode, expected):
    assert resize_row(operation, [0, 24, 48], 4, mode) == pytest.approx(expected)


def test_a_scaled_size_is_the_floor_of_a_float32_product():
    assert len(resize_row(NEAREST, range(10), 0.7)) == 7  # 6.9999999 in float64
    assert len(resize_row(NEAREST, range(10), 0.69)) == 6


def test_int8_rounds_as_uint8_does():
    # AOSP's runtime adds a half and truncates toward zero, so its negative results are a step high.
    assert resize_row(BILINEAR, [-8, -5], 8, kind=I8)[:5] == [-8, -7, -6, -6, -5]
    assert resize_row(BILINEAR, [120, 123], 8, kind=U8)[:5] == [120, 121, 122, 122, 123]


@pytest.mark.parametrize("operation", [BILINEAR, NEAREST])
@pytest.mark.parametrize("mode", [ORIGIN, CORNERS, HALF_PIXEL])
def test_resizing_to_the_same_size_changes_nothing(operation, mode):
    x = tensor(F32, np.random.default_rng(0).normal(size=(2, 3, 5, 7)))
    assert np.array_equal(compute(single(operation, [x, 7, 5, True, *mode], result(F32)))[0], x.array())


@pytest.mark.parametrize("operation", [BILINEAR, NEAREST])
def test_the_machine_places_the_samples(operation):
    class FromOrigin(Machine):
        def sample_positions(self, extent, size, sampling, nearest):
            return super().sample_positions(extent, size, Sampling.ORIGIN, nearest)

    ramp = [0, 24, 48]
    assert resize_row(operation, ramp, 4, HALF_PIXEL, machine=FromOrigin()) == resize_row(operation, ramp, 4)


IMAGE = tensor(F32, np.ones((1, 2, 2, 1)))


@pytest.mark.parametrize(
    ("operation", "scalars", "message"),
    [
        (NEAREST, [2, 2], "has 3 inputs, but takes 4, 5 or 6"),
        (BILINEAR, [2, 0], '(output height, "op2") is 0, but must be at least 1'),
        (BILINEAR, [2, 2.0], "is FLOAT32, but must be INT32"),
        (BILINEAR, [0.25, 1.0], '(width scale, "op1") is 0.25, which turns 2 pixels into 0.5'),
        (BILINEAR, [1.0, np.inf], "turns 2 pixels into inf"),
        (BILINEAR, [1.0, np.nan], "is nan, but must be above 0"),
        (BILINEAR, [1 << 20, 1 << 20], "over the limit"),
        (BILINEAR, [2, 2, False, True, True], "cannot be set together with align corners"),
    ],
)
def test_invalid_graphs(operation, scalars, message):
    with pytest.raises(InvalidGraph, match=re.escape(message)):
        compute(single(operation, [IMAGE, *scalars], result(F32)))


@pytest.mark.parametrize(("kind", "shift"), [(U8, 128), (I8, 0)])
def test_a_tie_goes_up_although_float32_weights_miss_it(kind, shift):
    # Sixths are inexact, and every odd sixth of the way from a value to that plus 3 is a tie.
    for start in range(-128, 125):
        x = tensor(kind, np.reshape([start + shift, start + shift + 3], (1, 1, 2, 1)), 1.0)
        (y,) = compute(single("RESIZE_BILINEAR", [x, 12, 1], result(kind, (), 1.0)))
        assert (y.ravel()[:7].astype(int) - start - shift).tolist() == [0, 1, 1, 2, 2, 3, 3]
