"""All of AOSP's CTS vectors, on TFLite's built-in kernels."""

import importlib.util
from pathlib import Path

import pytest

from tests.support.cli import run
from tests.support.corpus import VECTORS, needs_vectors

pytestmark = needs_vectors

DIFFERENCES = Path(__file__).resolve().parents[1] / "data" / "tflite-differences.baseline"
ENDLESS = "while_infinite_loop"


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vectors")
    most = run(folder, VECTORS, "--device", "tflite", "-k", f"not {ENDLESS}")
    # These last until their deadline, so they get a short one.
    hasty = "tflite: {backend: tflite, compile_timeout: 1, execute_timeout: 1}"
    endless = run(folder, VECTORS, "--device", "tflite", "-k", ENDLESS, config=hasty)
    return most.results + endless.results


def test_nearly_every_vector_passes(results):
    assert len(results) == 9602
    assert sum(result["status"] == "pass" and not result.get("rejected_at") for result in results) >= 8900


def test_the_failures_are_exactly_the_listed_differences(results):
    heading, *lines = DIFFERENCES.read_text().splitlines()
    assert heading == "# npu-harness baseline, format 1"
    assert lines == sorted(lines)
    rows = [line.split("\t") for line in lines]
    assert all(len(row) == 4 and row[3].strip() for row in rows)
    failures = [r for r in results if r["status"] not in ("pass", "unsupported")]
    if not importlib.util.find_spec("ai_edge_litert"):  # tflite-runtime cannot be fed uint16
        failures = [r for r in failures if "expected type UINT16" not in r["message"]]
    assert sorted([r["case"], r["device"], r["status"]] for r in failures) == [row[:3] for row in rows]


def test_every_unsupported_case_says_whose_limit_it_is(results):
    reasons = {r["message"] for r in results if r["status"] == "unsupported"}
    ours = {reason for reason in reasons if reason.startswith("a limit of the harness's converter")}
    assert all("it finds the graph invalid" in reason for reason in ours)
    assert all(reason.startswith("a limit of the target: TFLite") for reason in reasons - ours)
