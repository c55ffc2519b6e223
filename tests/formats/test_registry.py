"""The registry of model formats: one entry is all that a new format needs."""

import os
import subprocess
import sys

import numpy as np
import pytest

from harness.formats.cases import read_cases
from harness.formats.registry import ReadOptions, format_of
from harness.formats.tflite.parser import parse
from harness.ir import ModelFile
from harness.ir.network import Excerpt
from tests.support.cli import ROOT, harness, run
from tests.support.models import write_model


@pytest.fixture
def with_toy(tmp_path):
    """An environment in which every process, each worker too, has the toy's entry."""
    (tmp_path / "sitecustomize.py").write_text("import tests.support.toy_format as toy; toy.register()")
    (tmp_path / "net.toy").write_text("abs double neg")
    return {"PYTHONPATH": os.pathsep.join([str(tmp_path), str(ROOT)])}


def test_a_new_format_is_found_in_a_folder_and_run_layer_by_layer(tmp_path, with_toy):
    done = run(tmp_path, ".", "--device", "reference", env=with_toy)
    assert {result["case"]: result["status"] for result in done.results} == {
        "net_000_abs": "pass",
        "net_001_double": "unsupported",
        "net_002_neg": "pass",
        "net_whole": "unsupported",
    }


def test_its_whole_model_has_its_own_bytes_and_the_answers_of_its_own_kernels(tmp_path, with_toy):
    assert harness("export", "net.toy", "--out", "out", cwd=tmp_path, env=with_toy).returncode == 0
    whole = read_cases(tmp_path / "out" / "net.cases.json")[-1]
    assert whole.file == ModelFile("toy", b"abs double neg")
    assert [op.type for op in whole.graphs[0].operations] == ["ABS", "TOY:double", "NEG"]
    np.testing.assert_array_equal(whole.outputs[0].array(), -2 * abs(whole.graphs[0].operands[0].array()))


def test_its_writer_is_a_choice_of_export(tmp_path, with_toy):
    done = harness("export", "net.toy", "--format", "toy", "--out", "out", cwd=tmp_path, env=with_toy)
    assert "no model for net_000_abs: only a whole toy can be written" in done.stdout
    assert (tmp_path / "out" / "net" / "net_whole" / "model.toy").read_text() == "abs double neg"


def test_a_layer_cut_from_a_tflite_file_is_that_operator_alone(tmp_path):
    path = write_model(tmp_path)
    tflite = format_of(path)
    network, content = tflite.read(path, ReadOptions())
    assert len(network.layers) > 1
    for layer in network.layers:
        alone = tflite.cut(content, network, Excerpt((layer,), layer.inputs, layer.outputs))
        assert [node.operator for node in parse(alone).nodes] == [layer.operator]


def test_the_registry_imports_neither_a_format_nor_numpy():
    code = "import sys, harness.formats.registry; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True, cwd=ROOT).split()
    assert [name for name in loaded if name.startswith(("numpy", "harness."))] == [
        "harness.formats",
        "harness.formats.registry",
    ]
