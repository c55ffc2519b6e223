import numpy as np
import pytest
from msgspec.structs import replace

from harness.ir import Drift
from harness.ir.signature import F32, U8
from harness.judge import compare
from harness.judge.drift import with_drift
from harness.reference.answers import with_reference_outputs
from harness.triage.excerpts import excerpt
from tests.support.graphs import compute, constant, expected, result, single, tensor
from tests.support.models import classifier

HUNDREDS = np.full(100, 100, np.uint8)
DRIFTING = single("RELU", [tensor(U8, HUNDREDS, 1)], expected(U8, HUNDREDS, 1), drift=(Drift(4, 0.5),))


def off(count, steps):
    return [np.where(np.arange(100) < count, HUNDREDS + steps, HUNDREDS)]


@pytest.mark.parametrize("profile", ["cts", "strict"])
def test_drift_bounds_each_element_and_their_mean(profile):
    assert compare(DRIFTING, off(12, 5), profile).passed
    assert compare(DRIFTING, off(100, 1), profile).passed
    assert "(±1, and 4 of drift)" in compare(DRIFTING, off(1, 6), profile).message
    assert (
        "by 0.52 on average, and rounding explains up to 0.5"
        in compare(DRIFTING, off(13, 5), profile).message
    )


def test_exact_allows_no_drift():
    assert not compare(DRIFTING, off(1, 1), "exact").passed


def test_one_quantised_operation_has_no_drift_and_a_chain_has_some():
    case = classifier("uint8")
    operations = case.graphs[0].operations
    drifts = [with_drift(excerpt(case, operations[:length])).drift[0] for length in (1, 2, 5)]
    assert drifts[0] == Drift()
    assert 0 < drifts[1].mean < drifts[2].mean


def test_a_float_sum_may_be_taken_in_any_order_but_not_in_float16():
    rng = np.random.RandomState(0)
    x, w = (rng.normal(0, 3, shape).astype(np.float32) for shape in ((1, 9216), (64, 9216)))
    case = with_reference_outputs(
        single(
            "FULLY_CONNECTED", [tensor(F32, x), constant(F32, w), constant(F32, np.zeros(64)), 0], result(F32)
        )
    )
    in_order = np.cumsum(x * w, axis=1, dtype=np.float32)[None, :, -1]
    halved = x.astype(np.float16).astype(np.float32) @ w.T
    assert not compare(case, [in_order]).passed
    assert compare(with_drift(case), [in_order]).passed
    assert not compare(with_drift(case), [halved]).passed
    assert compare(with_drift(replace(case, relaxed=True)), [halved]).passed


def test_dequantize_may_scale_the_value_and_the_zero_point_apart():
    stored, scale = np.arange(250, 256), np.float32(7.499548)
    case = with_reference_outputs(single("DEQUANTIZE", [tensor(U8, stored, scale, 250)], result(F32)))
    apart = stored.astype(np.float32) * scale - np.float32(250) * scale
    assert (compare(case, [apart]).passed, compare(with_drift(case), [apart]).passed) == (False, True)


def test_a_hybrid_kernel_may_quantise_what_it_reads():
    case = classifier("float")
    (fed,) = case.graphs[0].inputs
    image = case.graphs[0].operands[fed].array()
    step = np.abs(image).max() / 127
    outputs = compute(case.with_values({fed: np.rint(image / step) * step}))
    assert not compare(with_drift(case), outputs).passed
    assert compare(with_drift(case, dynamically_quantized={fed}), outputs).passed
