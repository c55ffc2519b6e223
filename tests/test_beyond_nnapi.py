"""Types and forms that NNAPI lacks, from a spec to each backend, file and report."""

import json

import numpy as np
import pytest
from msgspec.structs import replace

from harness import api
from harness.backends.nnapi.modes import obstacle
from harness.dsl import load_spec
from harness.dsl.writer import spec_text
from harness.formats.cases import read_cases, write_cases
from harness.ir import Dialect
from harness.judge.drift import with_drift
from tests.report.runs import embedded
from tests.support.cli import ROOT, harness, run

SPEC = ROOT / "tests" / "support" / "beyond_nnapi.mod.py"
NAMES = ("int64", "bfloat16", "int4", "blocks", "to_blocks", "scalar", "empty", "rank5", "to_scalar_float32")


@pytest.fixture(scope="module")
def cases():
    return {case.name.removeprefix("beyond_nnapi_"): case for case in load_spec(SPEC)}


def test_the_reference_passes_and_tflite_passes_or_says_why_it_cannot(tmp_path):
    flags = (
        "--device",
        "reference,tflite",
        "--tolerance",
        "strict",
        "--modes",
        "sync,dynamic-output-shape",
        "--variations",
        "auto",
    )
    results = run(tmp_path, SPEC, *flags).results
    ours, theirs = ([each for each in results if each["device"] == name] for name in ("reference", "tflite"))
    assert {each["status"] for each in ours} == {"pass"}
    assert {each["type"] for each in ours} >= {"int64", "bfloat16", "int4"}
    # TFLite's quantised SUM of an empty tensor leaves its output unwritten.
    theirs = [each for each in theirs if "_empty_auto_quant" not in each["case"] and each["mode"] == "sync"]
    assert {each["status"] for each in theirs} == {"pass", "unsupported"}
    assert all(each["message"].startswith("a limit of") for each in theirs if each["status"] != "pass")


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("int64", 'TENSOR_INT64, as in operand "x0"'),
        ("bfloat16", "TENSOR_BFLOAT16"),
        ("int4", "TENSOR_QUANT4_ASYMM_SIGNED"),
        ("scalar", "tensor of rank 0"),
        ("empty", "tensor that is declared empty"),
        ("rank5", "such form of ADD (ADD: input 0"),
    ],
)
def test_nnapi_is_never_sent_one(cases, name, reason):
    assert obstacle(cases[name].job(), 1000008, 1000008).startswith(f"NNAPI has no {reason}")


def test_a_new_type_needs_no_change_of_dialect(tmp_path):
    spec = tmp_path / "t.mod.py"
    spec.write_text(
        'x = Input("x", ("TENSOR_QUANT8_ASYMM", [2]), extraParams=BlockQuantParams([1], [1, 2], [3, 4]))\n'
        'y = Output("y", ("TENSOR_INT64", [2]))\n'
        'Model().Operation("CAST", x).To(y)\n'
        "Example({x: [7, 200], y: [7, 200]})\n"
    )
    (case,) = load_spec(spec)
    assert case.graphs[0].dialect is Dialect.NNAPI
    assert obstacle(case.job(), 1000008, 1000008).startswith("NNAPI has no scales per block")
    with api.open_device("reference") as device:
        assert device.check(case).status == "pass"


@pytest.mark.parametrize("name", NAMES)
def test_a_case_file_of_version_3_holds_it_and_no_older_one_does(cases, name, tmp_path):
    path = tmp_path / "a.cases.json"
    write_cases([cases[name]], path)
    assert (read_cases(path), json.loads(path.read_text())["format_version"]) == ([cases[name]], 3)
    path.write_text(path.read_text().replace('"format_version":3', '"format_version":2'))
    with pytest.raises(api.InputError, match='needs a "format_version" of 3'):
        read_cases(path)


@pytest.mark.parametrize("name", NAMES)
def test_it_is_written_as_a_spec_again_and_has_a_drift(cases, name, tmp_path):
    def content(case):
        return {replace(x, name="") for x in case.graphs[0].operands}, case.graphs[0].dialect

    (tmp_path / "a.mod.py").write_text(spec_text(cases[name]))
    assert content(load_spec(tmp_path / "a.mod.py")[0]) == content(cases[name])
    assert np.isfinite(with_drift(cases[name]).drift[0].largest)


def test_a_wrong_answer_in_each_is_reported_diagnosed_and_reduced(cases, tmp_path):
    def spoilt(case):
        (index,), wanted = case.graphs[0].outputs, case.outputs[0].array()
        return case.each_set()[0].with_values({index: np.full(wanted.shape, -6).astype(wanted.dtype)})

    write_cases(map(spoilt, cases.values()), tmp_path / "wrong.cases.json")
    done = run(tmp_path, "wrong.cases.json", "--device", "reference")
    assert (done.code, done.statuses, done.stderr.count("Traceback")) == (1, {"fail": len(NAMES)}, 0)
    assert all("expected -6" in each["message"] and each["evidence"] for each in done.results)
    artifacts = json.loads(embedded((done.folder / "index.html").read_text()))["artifacts"].values()
    assert [(each["gaps"], len(each["outputs"][0]["worst"]) > 0) for each in artifacts] == [([], True)] * len(
        NAMES
    )
    for name in ("bfloat16", "to_blocks"):
        flags = "--case", cases[name].name, "--device", "reference", "--out", name
        reduced = harness("reduce", "wrong.cases.json", *flags, cwd=tmp_path)
        assert reduced.returncode == 0, reduced.stderr


def test_export_as_tflite_leaves_out_what_it_cannot_write_with_a_reason(tmp_path):
    done = harness("export", SPEC, "--format", "tflite", "--out", "out", cwd=tmp_path)
    assert "it cannot pass bfloat16 to TFLite" in done.stdout + done.stderr
    written = {path.parent.name.removeprefix("beyond_nnapi_") for path in tmp_path.rglob("*.tflite")}
    assert written == {"int64", "scalar", "empty", "rank5", "to_scalar_float32"}


def test_an_unknown_dialect_is_named(tmp_path):
    (tmp_path / "t.mod.py").write_text(SPEC.read_text().replace('= "general"', '= "generl"'))
    with pytest.raises(api.InputError, match='unknown dialect "generl"; did you mean "general"'):
        load_spec(tmp_path / "t.mod.py")
