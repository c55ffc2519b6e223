import numpy as np
import pytest
from msgspec.structs import replace

from harness.ir.signature import BOOL8, F16, F32, I8, I16, I32, U8
from harness.judge import compare
from tests.support.graphs import expected, result, single, tensor


def case_of(kind, values, given=F32, **flags):
    return single("CAST", [tensor(given, [0])], expected(kind, values, float(kind.is_quantized)), **flags)


def passes(case, values, profile="cts"):
    return compare(case, [np.array(values, case.outputs[0].type.kind.dtype)], profile).passed


@pytest.mark.parametrize("kind", [U8, I8, I16, I32])
@pytest.mark.parametrize("direction", [1, -1])
def test_one_step_off_passes_cts_alone_and_two_steps_pass_neither(kind, direction):
    case = case_of(kind, [10, 20])
    verdicts = [
        [passes(case, [10, 20 + steps * direction], p) for p in ("cts", "exact")] for steps in range(3)
    ]
    assert verdicts == [[True, True], [True, False], [False, False]]


def test_unsigned_differences_do_not_wrap():
    assert not passes(case_of(U8, [0]), [255])


def test_mobilenet_gets_three_steps_for_8_bit_types_only():
    assert passes(case_of(U8, [10], name="a_mobilenet"), [13])
    assert not passes(case_of(U8, [10], name="a_mobilenet"), [14])
    assert not passes(case_of(I32, [10], name="a_mobilenet"), [12])


@pytest.mark.parametrize(
    ("case", "inside", "outside"),
    [
        (case_of(F32, [0]), 0.99e-5, 1.01e-5),
        (case_of(F32, [1024]), 1024 + 5 * 2**-13, 1024 + 6 * 2**-13),
        (case_of(F16, [1]), 1 + 10 * 2**-10, 1 + 11 * 2**-10),
        (case_of(F32, [1], relaxed=True), 1.0097, 1.0098),
        (case_of(F32, [1], given=F16), 1.0097, 1.0098),
    ],
)
def test_float_bounds(case, inside, outside):
    assert passes(case, [inside])
    assert not passes(case, [outside])


def test_nan_and_infinity_match_only_themselves():
    values = [np.nan, np.inf, -np.inf, 1.0]
    table = [[passes(case_of(F32, [want]), [got]) for got in values] for want in values]
    assert table == np.eye(4, dtype=bool).tolist()


def test_exact_is_bit_for_bit():
    assert passes(case_of(F32, [0.0]), [-0.0])
    assert not passes(case_of(F32, [0.0]), [-0.0], "exact")


def test_booleans_are_exact_down_to_the_byte():
    case = case_of(BOOL8, [True])
    assert not passes(case, [False])
    assert not compare(case, [np.array([0xA5], np.uint8).view(bool)]).passed


def test_the_message_gives_the_count_and_the_worst_element():
    comparison = compare(case_of(U8, [[1, 2], [3, 4]]), [np.array([[1, 5], [9, 4]], np.uint8)])
    assert comparison.message == (
        'output "op1" has 2 of 4 elements wrong; the worst is at [1, 0]: got 9, expected 3 (±1)'
    )


def test_shape_type_and_count_must_match():
    case = case_of(I32, [[1, 2]])
    assert "has shape [2], expected [1, 2]" in compare(case, [np.array([1, 2], np.int32)]).message
    assert "is float32, expected int32" in compare(case, [np.array([[1, 2]], np.float32)]).message
    assert "0 outputs came back" in compare(case, []).message


def test_a_zero_sized_output_must_come_back_zero_sized():
    case = single("ABS", [tensor(F32, [0])], result(F32, (0, 2)))
    assert passes(case, np.empty((0, 2)))
    assert not passes(case, [[0, 0]])


def test_an_ignored_output_is_skipped_with_its_shape():
    case = single("ABS", [tensor(F32, [0])], replace(result(F32, [2]), ignored=True))
    comparison = compare(case, [np.zeros(7, np.float32)])
    assert (comparison.passed, comparison.compared) == (True, 0)


def test_a_multinomial_is_judged_by_its_distribution_in_each_batch():
    logits = tensor(F32, np.log([[0.75, 0.25], [0.25, 0.75]]))
    output = replace(result(I32, [2, 4]), ignored=True)
    case = single("RANDOM_MULTINOMIAL", [logits, 4], output, multinomial_tolerance=0.1)
    assert passes(case, [[0, 1, 0, 0], [1, 1, 0, 1]])
    assert not passes(case, [[0, 1, 0, 0], [0, 1, 0, 0]])
    assert not passes(case, [[0, 1, 0, 0], [1, 1, 0, 2]])
