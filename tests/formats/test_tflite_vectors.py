"""All of AOSP's CTS vectors, on TFLite's built-in kernels."""

from pathlib import Path

import pytest

from harness.results.baselines import read_baseline
from tests.support.cli import run
from tests.support.corpus import VECTORS, needs_vectors

pytestmark = needs_vectors

BASELINE = Path(__file__).resolve().parents[1] / "data" / "tflite.baseline"


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vectors")
    flags = VECTORS, "--device", "tflite", "--baseline", BASELINE
    most = run(folder, *flags, "-k", "not while_infinite_loop")
    # These last until their deadline, so they get a short one. The ADD shows that the device computes.
    hasty = "tflite: {backend: tflite, execute_timeout: 1}"
    loops = VECTORS / "V1_3" / "while_infinite_loop.cases.json.gz", VECTORS / "V1_0" / "add.cases.json.gz"
    return most, run(folder, *loops, *flags[1:], config=hasty)


@pytest.fixture(scope="module")
def results(runs):
    return list({result["case"]: result for done in runs for result in done.results}.values())


def test_nearly_every_vector_passes(results):
    assert len(results) == 9602
    assert sum(result["status"] == "pass" and not result.get("rejected_at") for result in results) >= 8900


def test_the_results_are_exactly_the_baselines_and_each_failure_has_its_cause(runs):
    assert [done.code for done in runs] == [0, 0], runs[0].stdout
    failures = [entry for entry in read_baseline(BASELINE).entries if entry.status != "unsupported"]
    assert 0 < len(failures) <= 100
    assert all(entry.reason for entry in failures)


def test_every_unsupported_case_says_whose_limit_it_is(results):
    reasons = {r["message"] for r in results if r["status"] == "unsupported"}
    ours = {reason for reason in reasons if reason.startswith("a limit of the harness's converter")}
    assert all("it finds the graph invalid" in reason for reason in ours)
    assert all(reason.startswith("a limit of the target: TFLite") for reason in reasons - ours)
