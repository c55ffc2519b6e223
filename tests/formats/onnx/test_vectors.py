"""All of AOSP's CTS vectors, on ONNX Runtime's CPU."""

from pathlib import Path

import pytest

from harness.results.baselines import read_baseline
from tests.support.cli import run
from tests.support.corpus import VECTORS, needs_vectors

pytest.importorskip("onnxruntime")
pytestmark = needs_vectors

BASELINE = Path(__file__).resolve().parents[2] / "data" / "onnxruntime.baseline"


def run_vectors(folder):
    flags = "--device", "onnxruntime", "--baseline", BASELINE
    most = run(folder, VECTORS, *flags, "-k", "not while_infinite_loop")
    # These last until their deadline, so they get a short one. The ADD shows that the device computes.
    hasty = "onnxruntime: {backend: onnxruntime, execute_timeout: 1}"
    loops = VECTORS / "V1_3" / "while_infinite_loop.cases.json.gz", VECTORS / "V1_0" / "add.cases.json.gz"
    return most, run(folder, *loops, *flags, config=hasty)


# One test, since each of xdist's workers would run the vectors for a fixture.
def test_nearly_every_vector_passes_and_each_other_result_is_in_the_baseline_with_its_cause(tmp_path):
    runs = run_vectors(tmp_path)
    results = {result["case"]: result for done in runs for result in done.results}.values()
    assert len(results) == 9602
    assert sum(result["status"] == "pass" and not result.get("rejected_at") for result in results) >= 9400

    assert [done.code for done in runs] == [0, 0], runs[0].stdout
    failures = [entry for entry in read_baseline(BASELINE).entries if entry.status != "unsupported"]
    assert 0 < len(failures) <= 100
    assert all(entry.reason for entry in failures)

    reasons = {r["message"] for r in results if r["status"] == "unsupported"}
    ours = {reason for reason in reasons if reason.startswith("a limit of the harness's converter")}
    assert all("finds the graph invalid" in each or "only known at run time" in each for each in ours)
    assert all(reason.startswith("a limit of the target: ONNX") for reason in reasons - ours)
