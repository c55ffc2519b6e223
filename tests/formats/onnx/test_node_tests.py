"""ONNX's own node tests, as `harness download onnx` writes them."""

from collections import Counter

import pytest

from tests.support.cli import harness, run

onnx = pytest.importorskip("onnx")
pytest.importorskip("onnxruntime")


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")
    done = harness("download", "onnx", "--print-path", env={"XDG_CACHE_HOME": str(cache)})
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_the_reference_fails_none_and_the_forms_keep_their_attributes(tmp_path, corpus):
    """One test, since each worker would build the corpus anew."""
    done = run(tmp_path, corpus, "--device", "reference,onnxruntime")
    counts = Counter((result["device"], result["status"]) for result in done.results)
    assert {status for device, status in counts if device == "reference"} == {"pass", "unsupported"}
    assert counts["reference", "pass"] >= 700
    assert counts["onnxruntime", "pass"] >= 1100
    assert done.with_status("pass")[0]["oracle"] == "the test's own expected outputs"

    pool = f"{corpus}/test_averagepool_2d_ceil"
    done = run(tmp_path, pool, "--variations", "auto", "--device", "reference,onnxruntime")
    forms = {result["case"].partition("_auto_")[2] for result in done.with_status("pass")}
    assert (done.code, forms) == (0, {"", "qdq_uint8", "qdq_int8", "qdq_uint16", "qdq_int16"})
    harness("export", pool, "--variations", "auto", "--format", "onnx", "--out", tmp_path / "forms")
    models = [onnx.load(path) for path in (tmp_path / "forms").rglob("model.onnx")]
    nodes = [node for model in models for node in model.graph.node if node.op_type == "AveragePool"]
    assert [each.i for node in nodes for each in node.attribute if each.name == "ceil_mode"] == [1] * 5
