"""`harness export --format onnx`, read back with nothing but ONNX and ONNX Runtime."""

import numpy as np
import pytest
from msgspec.structs import replace

from harness.formats.cases import write_cases
from harness.formats.onnx.bundle import bundle
from harness.formats.onnx.model import NotExported
from harness.ir.signature import F32, I32
from harness.reference.answers import with_reference_outputs
from tests.support.cli import harness, write_spec
from tests.support.generators import random_case
from tests.support.graphs import expected, single, tensor


@pytest.fixture
def onnx():
    return pytest.importorskip("onnx")


def replay(onnx, folder):
    """Checks the model, and yields the actual and the expected values of each output in each data set."""
    onnx.checker.check_model(folder / "model.onnx", full_check=True)
    session = pytest.importorskip("onnxruntime").InferenceSession(folder / "model.onnx")

    def read(data, stem, declared):
        tensors = [onnx.load_tensor(data / f"{stem}_{i}.pb") for i in range(len(declared))]
        assert len(list(data.glob(f"{stem}_*"))) == len(declared)
        assert [each.name for each in tensors] == [each.name for each in declared]
        return {each.name: onnx.numpy_helper.to_array(each) for each in tensors}

    for data in sorted(folder.glob("test_data_set_*")):
        found = session.run(None, read(data, "input", session.get_inputs()))
        yield from zip(found, read(data, "output", session.get_outputs()).values(), strict=True)


def export(folder, *paths, env=None):
    return harness("export", *paths, "--format", "onnx", "--out", "out", cwd=folder, env=env)


def test_a_case_is_a_folder_in_the_standard_layout(onnx, tmp_path):
    write_spec(tmp_path / "most.mod.py")
    assert export(tmp_path, "most.mod.py").returncode == 0
    folder = tmp_path / "out" / "most" / "most"
    files = sorted(str(path.relative_to(folder)) for path in folder.rglob("*.*"))
    assert files == ["model.onnx", *(f"test_data_set_0/{n}.pb" for n in ("input_0", "input_1", "output_0"))]
    [(found, written)] = replay(onnx, folder)
    assert (found.tolist(), written.tolist(), written.dtype) == ([5, 20], [5, 20], np.uint8)
    assert export(tmp_path, "most.mod.py").returncode == 0  # the same bytes again, so nothing is in the way


def test_a_plain_script_reproduces_the_bundled_suite(onnx, tmp_path):
    done = export(
        tmp_path, "bundled:quick", "--shard", "1/4", "-j", "1", "-k", "not multinomial and not sweep"
    )
    folders = [path.parent for path in (tmp_path / "out").rglob("model.onnx")]
    assert done.returncode == 0 and len(folders) > 150
    for folder in folders:
        pairs = list(replay(onnx, folder))
        assert pairs
        for found, written in pairs:
            assert (found.dtype, found.shape) == (written.dtype, written.shape), folder
            rtol, atol = {"float32": (1e-3, 1e-4), "float16": (5e-3, 5e-3), "bool": (0, 0)}.get(
                written.dtype.name, (0, 1)
            )
            np.testing.assert_allclose(found.astype(float), written, rtol, atol, err_msg=str(folder))


def test_each_set_of_inputs_is_a_data_set(onnx, tmp_path):
    first, second = (single("ABS", [tensor(F32, [-n])], expected(F32, [n])) for n in (1, 2))
    write_cases([first.followed_by([second])], tmp_path / "t.cases.json")
    assert export(tmp_path, "t.cases.json").returncode == 0
    pairs = replay(onnx, tmp_path / "out" / "t" / "case")
    assert [(found.item(), written.item()) for found, written in pairs] == [(1, 1), (2, 2)]


def test_sets_that_need_different_models_are_refused(onnx):
    first, second = (
        single("REVERSE", [tensor(F32, [[1]]), tensor(I32, [axis])], expected(F32, [[1]])) for axis in (0, 1)
    )
    with pytest.raises(NotExported, match="input sets differ in a parameter"):
        bundle(first.followed_by([second]), False)


def test_an_ignored_output_is_left_out_of_the_model(onnx):
    outputs = [replace(expected(F32, [0]), ignored=True), expected(I32, [1])]
    files = bundle(single("TOPK_V2", [tensor(F32, [1, 5]), 1], outputs), False)
    [output] = onnx.load_model_from_string(files["model.onnx"]).graph.output
    written = onnx.load_tensor_from_string(files["test_data_set_0/output_0.pb"])
    assert (output.name, written.name, onnx.numpy_helper.to_array(written).tolist()) == ("op3", "op3", [1])
    assert "test_data_set_0/output_1.pb" not in files


def test_a_random_sample_has_no_expected_values(onnx):
    case = replace(with_reference_outputs(random_case("RANDOM_MULTINOMIAL", 0)), multinomial_tolerance=0.1)
    assert sorted(bundle(case, False)) == ["model.onnx", "test_data_set_0/input_0.pb"]


def test_a_case_without_a_model_is_named_with_the_reason(onnx, tmp_path):
    case = with_reference_outputs(random_case("LSH_PROJECTION", 0))
    write_cases([replace(case, name="hashed")], tmp_path / "t.cases.json")
    done = export(tmp_path, "t.cases.json")
    assert done.returncode == 2
    assert "no model for hashed: a limit of the target: ONNX has no operator" in done.stdout


def test_without_the_extra_it_gives_the_install_command(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys\nsys.modules['onnx'] = None\n")
    write_spec(tmp_path / "most.mod.py")
    done = export(tmp_path, "most.mod.py", env={"PYTHONPATH": str(tmp_path)})
    assert done.returncode == 3
    assert done.stderr.startswith("cannot write an ONNX model: it needs onnx")
    assert 'pip install ".[onnx]"' in done.stderr
    assert not (tmp_path / "out").exists()
