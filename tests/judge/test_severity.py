"""Severity and effective bits, as a judgement gives them."""

import numpy as np
import pytest
from msgspec.structs import replace

from harness.backends.base import Ending, Outcome
from harness.engine.verdict import judge
from harness.ir import Operation
from harness.ir.nnapi import cts
from harness.ir.signature import BOOL8, F16, F32, I8, I16, I32
from harness.judge.severity import criteria_for
from harness.reference.answers import with_reference_outputs
from tests.support.graphs import constant, general, result, single, tensor

SIZE = 2000
STORED = np.arange(SIZE) % 100


def answered(operation, kind, *others, out=None):
    x = tensor(kind, STORED, 0.01) if kind.is_quantized else tensor(kind, STORED / 100)
    inputs = [x, *(x if each is None else each for each in others)]
    output = result(out or kind, (), 0.02 if kind.is_quantized and operation != "RESHAPE" else x.type.scale)
    return with_reference_outputs(general(single(operation, inputs, output)))


def off_by(case, error, count=1):
    want = case.outputs[0].array()
    return ((want + np.where(np.arange(SIZE) < count, error, 0)).astype(want.dtype),)


def judged(case, error, count=1):
    return judge(case, Outcome(Ending.COMPUTED, outputs=off_by(case, error, count)), "strict")


@pytest.mark.parametrize(
    ("case", "error", "count", "severity"),
    [
        (("ADD", I8, None, 0), 1, 1, None),
        (("ADD", I8, None, 0), 2, 1, "imprecise"),
        (("ADD", I8, None, 0), 3, 1, "wrong"),
        (("ADD", I8, None, 0), 1, SIZE, "imprecise"),  # only a bias
        (("ADD", I8, None, 0), 2, SIZE, "wrong"),
        (("TANH", I8), 10, 1, "imprecise"),
        (("TANH", I8), 11, 1, "wrong"),
        (("TANH", F32), 9e-4, 1, "imprecise"),
        (("TANH", F32), 9e-4, SIZE, "wrong"),
        (("TANH", F32), np.nan, 1, "wrong"),
        (("TANH", F16), 0.5, 1, "imprecise"),
        (("GELU", F32, False), 9e-4, 1, "imprecise"),
        (("ADD", I16, None, 0), 512, 1, "imprecise"),
        (("ADD", I16, None, 0), 513, 1, "wrong"),
        (("RESHAPE", I16, constant(I32, [-1])), 2, 1, "imprecise"),
        (("RESHAPE", I8, constant(I32, [-1])), 2, 1, "wrong"),
    ],
)
def test_imprecise_is_what_cts_allows_on_random_data(case, error, count, severity):
    assert judged(answered(*case), error, count).severity == severity


@pytest.mark.parametrize(
    ("operations", "criteria"),
    [
        ("RESHAPE PAD GATHER TOPK_V2 SELECT ARGMAX EQUAL", cts.COPYING),
        ("ADD MUL PRELU FLOOR ABS RELU CONCATENATION MAXIMUM QUANTIZE DEQUANTIZE ELU", cts.SIMPLE),
        ("DIV POW SQRT SOFTMAX MEAN MAX_POOL_2D FULLY_CONNECTED RESIZE_BILINEAR ROI_ALIGN", cts.COMPLEX),
        ("CONV_2D DEPTHWISE_CONV_2D GROUPED_CONV_2D TRANSPOSE_CONV_2D", cts.CONVOLUTION),
    ],
)
def test_operations_have_the_criteria_that_cts_gives_them(operations, criteria):
    assert {criteria_for(Operation(name, (), ())) for name in operations.split()} == {criteria}


def test_a_shape_an_unwritten_output_and_a_truth_value_are_wrong():
    case = answered("ADD", I8, None, 0)
    [right] = off_by(case, 0)
    assert judge(case, Outcome(Ending.COMPUTED, outputs=(right[None],))).severity == "wrong"
    assert judge(case, Outcome(Ending.COMPUTED, outputs=(right,), unwritten=(0,))).severity == "wrong"
    assert judged(answered("LESS", F32, None, out=BOOL8), 1).severity == "wrong"


def test_a_failure_without_values_has_no_severity():
    case = answered("ADD", I8, None, 0)
    assert judge(case, Outcome(Ending.CRASHED)).severity is None
    assert judged(replace(case, expect_failure=True), 0).severity is None


def test_a_wrong_input_set_is_reported_before_an_imprecise_one():
    case = answered("ADD", I8, None, 0)
    outcome = Outcome(Ending.COMPUTED, outputs=off_by(case, 2), more_outputs=(off_by(case, 9),))
    judgement = judge(case.followed_by([case]), outcome)
    assert (judgement.severity, judgement.failed_set) == ("wrong", 1)


@pytest.mark.parametrize(("error", "status", "bits"), [(0, "pass", 16), (1, "pass", 14.1), (74, "fail", 8)])
def test_a_16_bit_result_has_effective_bits(error, status, bits):
    judgement = judged(answered("ADD", I16, None, 0), error, SIZE)
    assert (judgement.status, judgement.effective_bits) == (status, bits)


def test_other_results_have_none():
    assert judged(answered("ADD", I8, None, 0), 1).effective_bits is None
