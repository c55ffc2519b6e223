"""Samsung ONE's graphs."""

import re

import pytest

from harness import api
from harness.errors import InputError
from harness.models.cases import model_cases
from harness.models.options import ModelOptions
from tests.support.cli import run
from tests.support.corpus import CORPUS

GRAPHS = CORPUS / "graphdefs"
REFUSED = {
    "UNIT_(Const|Placeholder|Shape|StopGradient)_": "computes nothing",
    "UNIT_CustomOp_": '"(new_custom_op|FillFrom)" is a custom operation',
    "UI_0000": "it has 1 input, but takes 2",
    "UI_000[1345]": "the graph has no node",
    "UI_0002": "the same name",
    "UI_0006": "the shape is missing",
    "UI_0007": "it lists no output",
    "UI_0008": "listed twice",
    "UI_0009": "no output 1",
    "UI_001": "a comma is missing",
}

pytestmark = pytest.mark.skipif(
    not GRAPHS.is_dir(), reason="set NPU_HARNESS_CORPUS to a folder with graphdefs/"
)


def cases_of(folder):
    return model_cases(folder / "test.pbtxt", ModelOptions(), lambda: None)


def test_each_graph_passes_or_is_refused_for_its_own_reason():
    passed = 0
    with api.open_device("tflite") as device:
        for folder in sorted(GRAPHS.glob("U*")):
            if cause := next((said for names, said in REFUSED.items() if re.match(names, folder.name)), None):
                with pytest.raises(InputError, match=cause):
                    cases_of(folder)
                continue
            for case in cases_of(folder)[0].each_set():
                assert api.compare(case, device.run(case).outputs).passed, folder.name
            passed += 1
    assert passed == 65


def test_a_float_graph_has_quantised_variations(tmp_path):
    done = run(
        tmp_path, GRAPHS / "avg_pool_same.pbtxt", "--device", "reference,tflite", "--variations", "auto"
    )
    others = [(each["device"], each["type"]) for each in done.results if each["status"] != "pass"]
    assert (done.code, others) == (0, [("tflite", "uint16")])
    assert {"avg_pool_same", "avg_pool_same_auto_quant8"} <= {result["case"] for result in done.results}
