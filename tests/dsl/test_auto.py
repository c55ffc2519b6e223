import numpy as np
import pytest
from msgspec.structs import replace

from harness.dsl.auto import FORMS, derive, with_derived
from harness.ir import Drift
from harness.ir.nnapi.fit import nnapi_kinds
from harness.ir.ops import signatures
from harness.ir.signature import F16, F32, I8, U8
from harness.ir.subject import subject_type
from harness.ir.validate import check_case
from harness.reference.answers import with_reference_outputs
from tests.support.cli import run
from tests.support.generators import generators, random_case
from tests.support.graphs import constant, expected, single, tensor


def forms_of(case):
    return {each.name.partition("_auto_")[2]: each for each in derive(case)}


def test_scales_cover_the_values_and_answers_come_from_the_quantised_inputs():
    case = single(
        "ADD",
        [tensor(F32, [-1, 0.004, 1.55]), tensor(F32, [0, 0.004, 2.55]), 0],
        expected(F32, [-1, 0.008, 4.1]),
    )
    a, b, _, out = forms_of(case)["quant8"].graphs[0].operands
    assert [(round(x.type.scale, 6), x.type.zero_point) for x in (a, b, out)] == [
        (0.01, 100),
        (0.01, 0),
        (0.02, 50),
    ]
    assert [x.array().tolist() for x in (a, b, out)] == [[0, 100, 255], [0, 0, 255], [0, 50, 255]]
    zero_points = [x.type.zero_point for x in forms_of(case)["quant8_signed_awkward"].graphs[0].operands]
    assert zero_points == [-61, 53, 0, -87]


def test_a_form_leaves_behind_the_drift_and_the_file_of_a_model():
    case = single("RELU", [tensor(F32, [-1, 2])], expected(F32, [0, 2]))
    derived = forms_of(replace(case, drift=(Drift(0.5, 0.1),), tflite=b"file"))
    assert {each.drift for each in derived.values()} == {()}
    assert {each.tflite for each in derived.values()} == {None}


def test_each_channel_gets_its_own_scale_and_its_bias_follows():
    weights, bias = constant(F32, np.reshape([1.27, 12.7], (2, 1, 1, 1))), constant(F32, [1, 1])
    case = with_reference_outputs(
        single(
            "CONV_2D",
            [tensor(F32, [[[[2.55]]]]), weights, bias, 2, 1, 1, 0],
            expected(F32, np.zeros((1, 1, 1, 2))),
        )
    )
    derived = forms_of(case)
    assert tuple(derived) == FORMS
    _, weights, bias = derived["channelQuant8_signed"].graphs[0].operands[:3]
    assert weights.type.channel_scales == pytest.approx((0.01, 0.1))
    assert (weights.array().ravel().tolist(), bias.array().tolist()) == ([127, 127], [10_000, 1_000])


@pytest.mark.parametrize("operation", [name for name in generators() if F32 in signatures()[name].kinds])
def test_every_operation_gets_the_forms_that_nnapi_allows(operation):
    cases = (random_case(operation, seed) for seed in range(200))
    found = set()
    for case in [case for case in cases if subject_type(case) == "float32"][:3]:
        for form, each in forms_of(with_reference_outputs(case)).items():
            check_case(each)
            found.add(form)
    kinds = nnapi_kinds(operation)
    assert "relaxed" in found
    assert ("float16" in found) == (F16 in kinds)
    # One converts stored values, one hashes them, and one is typed by its boxes and not by its 8-bit deltas.
    if operation not in ("CAST", "LSH_PROJECTION", "AXIS_ALIGNED_BBOX_TRANSFORM"):
        assert ("quant8" in found, "quant8_signed_awkward" in found) == (U8 in kinds, I8 in kinds)


def test_values_beyond_float16_have_no_float16_or_relaxed_form():
    forms = forms_of(single("ABS", [tensor(F32, [-1e5])], expected(F32, [1e5])))
    assert set(forms) == {"quant16", "quant16_signed"}


def test_every_input_set_is_calibrated_and_answered():
    first, second = (single("RELU", [tensor(F32, [value])], expected(F32, [value])) for value in (1, 2.55))
    derived = forms_of(first.followed_by([second]))["quant8"]
    assert [each.outputs[0].array().item() for each in derived.each_set()] == [100, 255]


def test_deriving_twice_adds_nothing():
    once = with_derived([single("RELU", [tensor(F32, [1])], expected(F32, [1]))])
    assert (len(once), with_derived(once)) == (9, once)


def test_derived_forms_of_a_spec_pass_on_tflite_and_keep_their_subject(tmp_path):
    (tmp_path / "soft.mod.py").write_text(
        'x, y = Input("x", ("TENSOR_FLOAT32", [1, 2])), Output("y", ("TENSOR_FLOAT32", [1, 2]))\n'
        'Model().Operation("SOFTMAX", x, 1.0).To(y)\n'
        "Example({x: [0, 1.0986123], y: [0.25, 0.75]})\n"
    )
    done = run(tmp_path, "soft.mod.py", "--variations", "auto", "--device", "tflite")
    assert (done.code, done.statuses) == (0, {"pass": 16, "unsupported": 2})
    assert {(*result["operations"], result["type"]) for result in done.results} == {
        ("SOFTMAX", label) for label in ("float32", "relaxed", "float16", "uint8", "int8", "uint16", "int16")
    }
