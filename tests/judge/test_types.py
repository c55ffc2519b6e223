"""The judge on the types that NNAPI lacks."""

import numpy as np
import pytest
from msgspec.structs import replace

from harness.ir import DataType
from harness.ir.signature import BF16, F16, F32, I4, I32, I64
from harness.judge import Profile, compare
from harness.judge.drift import with_drift
from harness.reference.answers import with_reference_outputs
from tests.support.graphs import blockwise, constant, expected, general, result, single, tensor


def passes(case, values):
    """Under `cts`, `strict` and `exact`."""
    actual = [np.asarray(values, case.outputs[0].type.kind.dtype)]
    return [compare(case, actual, profile).passed for profile in Profile]


def negated(kind, values):
    return with_reference_outputs(single("NEG", [tensor(kind, values)], result(kind)))


def test_an_int64_index_that_is_one_off_fails_strict():
    case = with_reference_outputs(single("ARGMAX", [tensor(F32, [[1, 5, 2]]), 1], result(I64)))
    assert (passes(case, [1]), passes(case, [2])) == ([True] * 3, [True, False, False])


def test_an_int64_is_compared_to_its_last_bit():
    case = negated(I64, [-(2**60)])
    assert passes(case, [2**60 + 100]) == [False] * 3
    assert passes(case, [2**60 + 1]) == [True, False, False]
    assert f"got {2**60 + 100}, expected {2**60}" in compare(case, [np.array([2**60 + 100])]).message


def test_the_ends_of_int64_are_not_neighbours():
    assert passes(negated(I64, [1 - 2**63]), [-(2**63)]) == [False] * 3


@pytest.mark.parametrize(("units", "verdicts"), [(1, [True, True, False]), (7, [False] * 3)])
def test_a_bfloat16_may_be_five_units_in_its_own_last_place_off(units, verdicts):
    case = negated(BF16, [-64])
    bits = case.outputs[0].array().view(np.uint16) + np.uint16(units)
    assert passes(case, bits.view(BF16.dtype)) == verdicts


def test_a_float32_result_of_bfloat16_values_is_judged_as_one():
    case = with_reference_outputs(single("CAST", [tensor(BF16, [64])], result(F32)))
    assert (passes(case, [64.5])[0], passes(case, [68])[0]) == (True, False)


def test_a_bfloat16_nan_fails_and_a_moved_bfloat16_is_exact():
    case = with_reference_outputs(single("TILE", [tensor(BF16, [64]), constant(I32, [1])], result(BF16)))
    assert (passes(case, [np.nan]), passes(case, [64.5])) == ([False] * 3, [True, False, False])


def test_the_drift_of_a_bfloat16_sum_follows_its_precision():
    def drift(kind):
        inputs = [tensor(kind, np.linspace(-3, 3, 64)), constant(I32, [0]), False]
        return with_drift(with_reference_outputs(single("REDUCE_SUM", inputs, result(kind)))).drift[0].largest

    assert 0 < drift(F32) < drift(F16) < drift(BF16) < 4


def test_a_type_states_its_own_properties():
    assert (I4.bounds, I4.element.bits, I4.is_quantized) == ((-8, 7), 4, True)
    assert (I64.bounds, I64.is_integer) == ((-(2**63), 2**63 - 1), True)
    assert (F16.largest, F32.largest) == (65504, np.finfo(np.float32).max)
    assert float(np.array([0x7F7F], np.uint16).view(BF16.dtype)[0]) == BF16.largest
    assert all(kind.itemsize == kind.dtype.itemsize for kind in DataType)
    beyond_nnapi = {kind.label for kind in DataType if kind.code is None}
    assert beyond_nnapi == {"int64", "uint32", "uint64", "float64", "bfloat16", "int4"}


def test_an_int4_may_be_a_step_off_and_its_ends_are_not_neighbours():
    case = with_reference_outputs(single("QUANTIZE", [tensor(F32, [-99, 0.5, 99])], result(I4, (), 0.5)))
    assert passes(case, [-8, 1, 7]) == [True] * 3
    assert passes(case, [-7, 0, 7]) == [True, True, False]
    assert passes(case, [-8, 1, -8]) == passes(case, [-8, 3, 7]) == [False] * 3


def test_the_spare_bits_of_an_int4_do_not_count():
    case = with_reference_outputs(single("QUANTIZE", [tensor(F32, [-1])], result(I4, (), 1)))
    assert passes(case, np.array([-1], np.int8).view(I4.dtype)) == [True] * 3


def test_data_that_moves_between_blocks_is_rounded():
    x = blockwise(tensor(I4, [1, 2, 3, 4]), [2], [1, 2], [0, 0])
    case = single("REVERSE", [x, constant(I32, [0])], blockwise(result(I4, [4]), [2], [2, 1], [0, 0]))
    case = with_reference_outputs(case)
    assert (passes(case, [4, 3, 2, 1]), passes(case, [4, 3, 2, 2])) == ([True] * 3, [True, True, False])


def test_a_scalar_is_not_a_vector_of_one():
    case = with_reference_outputs(general(single("NEG", [tensor(F32, 2)], result(F32))))
    assert (passes(case, -2), passes(case, 2), passes(case, [-2])) == ([True] * 3, [False] * 3, [False] * 3)


def test_an_empty_tensor_is_judged_by_its_shape():
    case = with_reference_outputs(general(single("NEG", [tensor(F32, np.empty((0, 3)))], result(F32))))
    assert (passes(case, np.empty((0, 3))), passes(case, np.empty((3, 0)))) == ([True] * 3, [False] * 3)


def test_a_zero_and_no_shape_are_unknown_unless_the_type_is_static():
    for shape in ((), (0,)):
        declared = replace(expected(F32, [1]).type, shape=shape)
        static = declared.with_shape(shape, static=True)
        assert (declared.admits((3,)), declared.is_complete) == (True, False)
        assert (static.admits((3,)), static.admits(shape), static.is_complete) == (False, True, True)
