import os
import shutil
from collections import Counter
from pathlib import Path

import pytest

from harness.dsl.auto import derive
from harness.dsl.writer import spec_text
from harness.formats.cases import read_cases
from harness.ir.validate import check_case
from harness.reference.answers import with_reference_outputs
from tests.support.cli import harness, run

PRELUDE = """
values = {}

def given(data, kind="TENSOR_FLOAT32", *quantisation, made=Input):
    operand = made("t", (kind, list(np.shape(data)), *quantisation))
    values[operand] = data
    return operand

def ints(data):
    return given(data, "TENSOR_INT32")

def wanted(*arguments):
    return given(*arguments, made=Output)

U8 = "TENSOR_QUANT8_ASYMM"
"""
IMAGE = "np.reshape([1, 2], (1, 1, 2, 1))"
FILTER = "np.reshape([1, 10], (1, 1, 2, 1))"


def spec(operation, inputs, output):
    return f'{PRELUDE}Model().Operation("{operation}", {inputs}).To(wanted({output}))\nExample(values)'


def operations(case):
    return [op.type for op in case.graphs[0].operations]


@pytest.mark.parametrize(
    ("vendor", "standard", "inputs", "output"),
    [
        ("ADDV2_EX", "ADD", "given([1, -5]), given([2]), 1", "[3, 0]"),
        ("BATCH_MATMUL_EX", "BATCH_MATMUL", "given([[1, 2]]), given([[3, 4]]), False, True", "[[11]]"),
        ("REVERSE_EX", "REVERSE", "given([[1, 2], [3, 4]]), ints([1])", "[[2, 1], [4, 3]]"),
        ("SELECT_V2_EX", "SELECT", "given([1, 0], 'TENSOR_BOOL8'), given([1, 2]), given([3, 4])", "[1, 4]"),
        ("GATHER_EX", "GATHER", "given([5, 6, 7]), 0, ints([2, 0])", "[7, 5]"),
        ("RSQRT_EX", "RSQRT", "given([4])", "[0.5]"),
        ("FILL_EX", "FILL", "ints([1, 2]), given([1.5])", "[[1.5, 1.5]]"),
        ("FILL_EX", "FILL", "ints([2]), [7]", "[7, 7], 'TENSOR_INT32'"),
        ("PACK_EX", "PACK", "given([1, 2]), given([3, 4]), 2, 1", "[[1, 3], [2, 4]]"),
        (
            "TRANSPOSE_CONV_EX",
            "TRANSPOSE_CONV_2D",
            f"ints([1, 1, 4, 1]), given({FILTER}), given(-{IMAGE}), 2, 2, 1",
            "np.reshape([-1, -10, -2, -20], (1, 1, 4, 1))",
        ),
        (
            "TRANSPOSE_CONV_EX",
            "TRANSPOSE_CONV_2D",
            f"ints([1, 1, 2, 1]), given({FILTER}, U8, 0.5, 0), given({IMAGE}, U8, 0.25, 0), 1, 1, 1",
            "np.reshape([1, 12], (1, 1, 2, 1)), U8, 0.125, 0",
        ),
    ],
)
def test_a_vendor_operation_becomes_its_standard_one(load, vendor, standard, inputs, output):
    (case,) = load(spec(vendor, inputs, output), "V1_0/t.mod.py")
    (graph,) = case.graphs
    assert (operations(case), case.version) == ([standard], None)
    assert len(graph.operands) == len(graph.operations[0].inputs) + 1
    check_case(case)
    assert with_reference_outputs(case) == case


@pytest.mark.parametrize(
    ("vendor", "inputs", "output"),
    [
        ("COS_EX", "given([0])", "[1]"),
        ("BATCH_MATMUL_EX", "given([[[1, 2]]]), given([[3], [4]]), False, False", "[[[11]]]"),
        ("SELECT_V2_EX", "given([1], 'TENSOR_BOOL8'), given([1, 2]), given([3, 4])", "[1, 2]"),
        ("REVERSE_EX", "given([[1, 2], [3, 4]]), ints([0, 1])", "[[4, 3], [2, 1]]"),
        ("PACK_EX", "given([1]), given([2]), 3, 0", "[[1], [2]]"),
        ("PACK_EX", "given([1])", "[[1]]"),
        ("FILL_EX", "ints([2]), given([1, 2])", "[1, 2]"),
        ("FILL_EX", "ints([2])", "[1, 2]"),
        ("TRANSPOSE_CONV_EX", "given([1])", "[1]"),
    ],
)
def test_a_form_that_nnapi_lacks_keeps_its_name(load, vendor, inputs, output):
    (case,) = load(spec(vendor, inputs, output))
    assert operations(case) == [vendor]
    assert derive(case) == []
    assert operations(load(spec_text(case), "again.mod.py")[0]) == [vendor]


def test_a_wrong_expected_value_does_not_undo_the_mapping(load):
    (case,) = load(spec("NEG_EX", "given([1])", "[1]"))
    assert operations(case) == ["NEG"]
    assert with_reference_outputs(case) != case


def test_each_variation_is_mapped_only_if_nnapi_has_it(load):
    cases = load(spec("SQRT_EX", "given([4])", "[2]") + ".AddVariations('float16', 'int32')")
    assert {case.name: operations(case) for case in cases} == {
        "t": ["SQRT"],
        "t_float16": ["SQRT"],
        "t_int32": ["SQRT_EX"],
    }


def test_an_example_that_is_invalid_on_purpose_is_not_mapped(load):
    assert operations(load(spec("NEG_EX", "given([1])", "[1]") + ".ExpectFailure()")[0]) == ["NEG_EX"]


@pytest.mark.parametrize("name", ["PACKEX", "PACK_ex", "PACK_E", "TFLITE:PACK"])
def test_any_other_unknown_operation_is_a_mistake(refusal, name):
    assert refusal(f"Model().Operation('{name}')").startswith(f':1: unknown operation "{name}"')


def test_a_foreign_operation_is_exported_and_reported_by_name(tmp_path, load):
    cases = load(spec("COS_EX", "given([0])", "[1]"), "specs/cos.mod.py")
    load(spec("ABS_EX", "given([-1])", "[1]"), "specs/abs.mod.py")
    assert harness("export", tmp_path / "specs", "--out", tmp_path / "out").returncode == 0
    assert read_cases(next(tmp_path.glob("out/cos.*"))) == cases
    done = run(tmp_path, "out", "--device", "reference", "--variations", "auto", "-j", "1")
    (refused,) = done.with_status("unsupported")
    assert (done.code, refused["case"]) == (0, "cos")
    assert "COS_EX" in refused["message"] and "COS_EX" in (done.folder / "index.html").read_text()


@pytest.mark.skipif(not os.environ.get("NPU_HARNESS_ONE"), reason="set NPU_HARNESS_ONE to Samsung ONE's tree")
def test_ones_specs_load_with_nothing_beside_them(tmp_path):
    specs = Path(os.environ["NPU_HARNESS_ONE"]) / "tests/nnapi/specs"
    for folder in ("V1_0", "V1_1", "V1_2", "Ex", "skip"):
        shutil.copytree(specs / folder, tmp_path / "specs" / folder)
    done = run(tmp_path, "specs", "--device", "reference")
    assert len({result["spec"] for result in done.results}) == 787
    assert Counter((result["spec"].startswith("skip"), result["status"]) for result in done.results) == {
        (False, "pass"): 2325,
        (False, "unsupported"): 67,
        (False, "error"): 81,
        (True, "pass"): 5293,
        (True, "fail"): 24,
    }
    assert {result["spec"] for result in done.with_status("fail")} == {
        "skip/V1_2/instance_normalization.mod.py"
    }
    assert all("_EX" in result["message"] for result in done.with_status("unsupported"))
    assert all("the graph is invalid" in result["message"] for result in done.with_status("error"))
