"""Which cases each mode runs, what it makes of them, and the modes that the reference has."""

from collections import Counter

import numpy as np
import pytest

from harness import api
from harness.backends.dynamic_shapes import with_mode_shapes
from harness.backends.registry import create_backend
from harness.engine.modes import case_in_mode
from harness.ir import DataType
from harness.ir.modes import Mode
from tests.support.features import feature_cases
from tests.support.graphs import constant, entry, expected, single, tensor

UINT8, INT8 = DataType.TENSOR_QUANT8_ASYMM, DataType.TENSOR_QUANT8_ASYMM_SIGNED
FLOAT, INT32 = DataType.TENSOR_FLOAT32, DataType.TENSOR_INT32
BYTES = tensor(UINT8, [0, 127, 128, 255], 0.5, 3)


def check(case, mode):
    with create_backend(entry("{backend: reference}")) as backend:
        assert mode in backend.modes
        return api.judge(case, backend.run(case.job(mode)), "exact")


@pytest.mark.parametrize(
    ("mode", "left_out"),
    [
        (Mode.SYNC, set()),
        *[(mode, {"invalid"}) for mode in (Mode.ASYNC, Mode.BURST, Mode.CACHED, Mode.REUSED)],
        *[(mode, {"invalid", "zero_sized"}) for mode in (Mode.FENCED, Mode.DEVICE_MEMORY)],
        (Mode.DYNAMIC_OUTPUT_SHAPE, {"invalid", "subgraphs"}),
    ],
)
def test_a_mode_leaves_out_what_cts_does_and_changes_nothing_else(mode, left_out):
    for case in feature_cases():
        assert case_in_mode(case, mode) is (None if case.name.removeprefix("features_") in left_out else case)


def test_rank_has_no_dynamic_shape():
    case = single("RANK", [BYTES], expected(DataType.INT32, 1))
    assert case_in_mode(case, Mode.DYNAMIC_OUTPUT_SHAPE) is None


def test_dynamic_outputs_keep_their_rank_and_room_and_their_shape_is_still_judged():
    def reshape(answer):
        return single("RESHAPE", [tensor(FLOAT, [1, 2]), constant(INT32, [1, 2])], expected(FLOAT, answer))

    right, wrong = reshape([[1, 2]]), reshape([[1], [2]])
    job = with_mode_shapes(right.job(Mode.DYNAMIC_OUTPUT_SHAPE))
    assert [operand.type.shape for operand in job.graphs[0].operands] == [(2,), (2,), (0, 0)]
    assert job.capacities == (8,)
    assert with_mode_shapes(right.job()) == right.job()
    assert check(right, Mode.DYNAMIC_OUTPUT_SHAPE).status == "pass"
    # Declared, the wrong shape makes the graph invalid. Undeclared, it is only a wrong answer.
    assert check(wrong, Mode.SYNC).status == "error"
    assert "has shape [1, 2], expected [2, 1]" in check(wrong, Mode.DYNAMIC_OUTPUT_SHAPE).message


def test_coupling_keeps_every_real_value():
    other = constant(UINT8, [9, 9, 200, 9], 0.5, 3)
    case = single("MAXIMUM", [BYTES, other], expected(UINT8, [9, 127, 200, 255], 0.5, 3))
    twin = case_in_mode(case, Mode.QUANTIZATION_COUPLING)
    assert {(x.type.kind, x.type.scale, x.type.zero_point) for x in twin.graphs[0].operands} == {
        (INT8, 0.5, -125)
    }
    assert [x.array().tolist() for x in twin.graphs[0].operands] == [
        [-128, -1, 0, 127],
        [-119, -119, 72, -119],
        [-119, -1, 72, 127],
    ]
    assert check(twin, Mode.QUANTIZATION_COUPLING).status == "pass"


def test_coupling_leaves_other_types_alone():
    case = single("DEQUANTIZE", [BYTES], expected(FLOAT, (np.array([0, 127, 128, 255]) - 3) / 2))
    twin = case_in_mode(case, Mode.QUANTIZATION_COUPLING)
    assert twin.outputs == case.outputs
    assert check(twin, Mode.QUANTIZATION_COUPLING).status == "pass"


@pytest.mark.parametrize(
    "operation", ["CAST", "HASHTABLE_LOOKUP", "LSH_PROJECTION", "PAD_V2", "QUANTIZED_16BIT_LSTM"]
)
def test_an_operation_without_an_equal_int8_form_is_not_coupled(operation):
    assert (
        case_in_mode(single(operation, [BYTES], expected(UINT8, [0], 1)), Mode.QUANTIZATION_COUPLING) is None
    )


def test_only_valid_uint8_cases_are_coupled():
    assert [case.name for case in feature_cases() if case_in_mode(case, Mode.QUANTIZATION_COUPLING)] == [
        "features_like_poison"
    ]
    invalid = single("RELU", [BYTES], expected(UINT8, [0], 1), expect_failure=True)
    assert case_in_mode(invalid, Mode.QUANTIZATION_COUPLING) is None


def test_the_twins_of_bundled_cases_pass_on_the_reference():
    cases = api.load(select="CONV_2D or MAX_POOL_2D")
    twins = [twin for case in cases if (twin := case_in_mode(case, Mode.QUANTIZATION_COUPLING))]
    assert {len(twin.graphs[0].operations) for twin in twins} == {1}
    with api.open_device() as device:
        assert Counter(device.check(twin).status for twin in twins) == {"pass": len(twins)}
