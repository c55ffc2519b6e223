"""`harness export --format tflite`."""

import importlib
import importlib.util
import json

import numpy as np
import pytest
from msgspec.structs import replace

from harness.formats.cases import write_cases
from harness.ir.signature import F16
from harness.reference.answers import with_reference_outputs
from tests.support.cli import harness, write_spec
from tests.support.generators import random_case
from tests.support.graphs import result, single, tensor


def export(folder, *arguments):
    return harness("export", *arguments, "--format", "tflite", "--out", "out", cwd=folder)


def named(name, operation="MAXIMUM", seed=0):
    return replace(with_reference_outputs(random_case(operation, seed)), name=name)


def files(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def run_plainly(folder):
    """Pairs of an actual and an expected output, with nothing of the harness involved."""
    package = "ai_edge_litert" if importlib.util.find_spec("ai_edge_litert") else "tflite_runtime"
    interpreter = importlib.import_module(f"{package}.interpreter").Interpreter(str(folder / "model.tflite"))
    interpreter.allocate_tensors()
    case = json.loads((folder / "case.json").read_text())
    for detail, entry in zip(interpreter.get_input_details(), case["inputs"], strict=True):
        interpreter.set_tensor(detail["index"], np.load(folder / entry["file"]))
    interpreter.invoke()
    outputs = zip(interpreter.get_output_details(), case["outputs"], strict=True)
    return [
        (interpreter.get_tensor(d["index"]), np.load(folder / e["file"])) for d, e in outputs if e["file"]
    ]


def test_an_exported_model_gives_the_exported_outputs(tmp_path):
    operations = ("CONV_2D", "LSTM", "SPLIT", "RESHAPE")
    cases = [named(f"{name}{seed}", name, seed) for name in operations for seed in (0, 1)]
    write_cases(cases, tmp_path / "a.cases.json")
    done = export(tmp_path, "a.cases.json")
    assert (done.returncode, done.stdout) == (0, "Wrote 8 models under out\n")
    for case in cases:
        pairs = run_plainly(tmp_path / "out" / "a" / case.name)
        assert len(pairs) == sum(not output.ignored for output in case.outputs)
        for actual, expected in pairs:
            assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
            tolerance = 5e-3 if actual.dtype.kind == "f" else 1
            np.testing.assert_allclose(actual.astype(float), expected.astype(float), 5e-3, tolerance)


def test_the_layout_mirrors_the_tree(tmp_path):
    write_spec(tmp_path / "in" / "V1_2" / "a.mod.py")
    assert export(tmp_path, "in").returncode == 0
    names = ["case.json", "input0.npy", "input1.npy", "model.tflite", "output0.npy"]
    assert files(tmp_path / "out") == [f"V1_2/a/a/{name}" for name in names]


def test_cases_without_a_model_are_named_with_the_reason(tmp_path):
    cases = [named("good"), named("regions", "ROI_POOLING"), replace(named("bad"), expect_failure=True)]
    write_cases(cases, tmp_path / "a.cases.json")
    done = export(tmp_path, "a.cases.json")
    assert done.returncode == 0
    assert done.stdout.splitlines() == [
        "a.cases.json: no model for regions: a limit of the target: TFLite has no operator for ROI_POOLING",
        "a.cases.json: no model for bad: it is invalid on purpose, so it has no expected outputs",
        "Wrote 1 model under out, and none for 2 cases",
    ]
    nothing = export(tmp_path, "a.cases.json", "--case", "regions")
    assert (nothing.returncode, "no selected case can be written" in nothing.stderr) == (2, True)


def test_no_file_is_written_over_another(tmp_path):
    write_spec(tmp_path / "a.mod.py")
    assert [export(tmp_path, "a.mod.py").returncode for _ in range(2)] == [0, 0]
    write_spec(tmp_path / "a.mod.py", [5, 21])
    done = export(tmp_path, "a.mod.py")
    assert (done.returncode, "output0.npy exists and holds something else" in done.stderr) == (2, True)
    assert np.load(tmp_path / "out/a/a/output0.npy").tolist() == [5, 20]


def test_every_name_gets_a_folder_of_its_own_inside(tmp_path):
    names = ["..", "../../x", "a/b", "a%2Fb", "long" * 99, "long" * 100]
    write_cases(map(named, names), tmp_path / "a.cases.json")
    assert export(tmp_path, "a.cases.json").returncode == 0
    written = list(tmp_path.rglob("case.json"))
    assert {path.parent.parent for path in written} == {tmp_path / "out" / "a"}
    assert sorted(json.loads(path.read_text())["case"] for path in written) == sorted(names)


def test_a_link_out_of_the_folder_is_refused(tmp_path):
    write_spec(tmp_path / "a.mod.py")
    for name in ("out", "elsewhere"):
        (tmp_path / name).mkdir()
    (tmp_path / "out" / "a").symlink_to(tmp_path / "elsewhere")
    done = export(tmp_path, "a.mod.py")
    assert (done.returncode, "through a link" in done.stderr) == (2, True)
    assert not files(tmp_path / "elsewhere")


@pytest.mark.parametrize(("flags", "computed_as"), [((), "float32"), (("--keep-types",), "")])
def test_types_can_be_kept_for_a_delegate(tmp_path, flags, computed_as):
    write_cases(
        [with_reference_outputs(single("NEG", [tensor(F16, [1])], result(F16)))], tmp_path / "a.cases.json"
    )
    assert export(tmp_path, "a.cases.json", *flags).returncode == 0
    assert json.loads((tmp_path / "out/a/case/case.json").read_text())["computed_as"] == computed_as


@pytest.mark.parametrize("flags", [("--gzip", "--format", "tflite"), ("--keep-types",)])
def test_a_flag_of_the_other_format_is_refused(tmp_path, flags):
    done = harness("export", write_spec(tmp_path / "a.mod.py"), *flags, "--out", tmp_path / "out")
    assert (done.returncode, done.stderr.startswith(flags[0])) == (2, True)
