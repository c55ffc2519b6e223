"""Samsung ONE's graphs, through the command."""

import re

import pytest

from tests.support.cli import run
from tests.support.corpus import CORPUS

GRAPHS = CORPUS / "graphdefs"
IDLE = re.compile("UNIT_(Const|Placeholder|Shape|StopGradient)_")

pytestmark = pytest.mark.skipif(
    not GRAPHS.is_dir(), reason="set NPU_HARNESS_CORPUS to a folder with graphdefs/"
)


def test_each_graph_passes_or_is_refused_for_its_own_reason(tmp_path):
    done = run(tmp_path, GRAPHS, "--device", "reference,tflite")
    passed = [result["case"] for result in done.with_status("pass")]
    said = dict(re.findall(r"graphdefs/(\w+)/test\.pbtxt(.*)", done.stdout + done.stderr))
    assert done.code == 2
    assert set(done.statuses) == {"pass"}
    for name in (folder.name for folder in GRAPHS.glob("U*")):
        if IDLE.match(name):
            assert "computes nothing" in said[name]
        elif name.startswith("UNIT_CustomOp"):
            assert re.search('"(new_custom_op|FillFrom)" is a custom operation', said[name])
        elif name.startswith("UI_"):
            assert re.search(r'node "|test\.info', said[name])
        assert passed.count(name) == (0 if name in said else 2)
        assert name not in said or IDLE.match(name) or name.startswith(("UI_", "UNIT_CustomOp"))


def test_a_float_graph_has_quantised_variations(tmp_path):
    done = run(
        tmp_path, GRAPHS / "avg_pool_same.pbtxt", "--device", "reference,tflite", "--variations", "auto"
    )
    assert (done.code, set(done.statuses)) == (0, {"pass"})
    assert {"avg_pool_same", "avg_pool_same_auto_quant8"} <= {result["case"] for result in done.results}
