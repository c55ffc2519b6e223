"""Qualcomm's real compiler and emulator, as `qnn-htp`."""

import re
import subprocess
import sys
from importlib.util import find_spec

import pytest

from harness import api
from harness.judge import Status
from harness.results.baselines import read_baseline
from tests.support.cli import ROOT, harness, run, write_spec

pytestmark = pytest.mark.skipif(not find_spec("onnxruntime_qnn"), reason="it needs the extra `qnn`")

SPECS = ROOT / "tests/data/known_faults/qnn"
BASELINE = ROOT / "tests/data/qnn.baseline"
FAULTS = sorted(path.name.removesuffix(".mod.py") for path in SPECS.iterdir())
ERRORS = ("scaled-softmax", "roi-pool", "fed-per-channel-weights", "depthwise-dilated", "declined-types")
ERRORS += ("dilated-conv-relu", "prelu-16-bits")
CRASHES = ("average-pool-crash", "max-pool-crash", "mirror-pad-crash")
STATUSES = dict.fromkeys(FAULTS, "fail") | dict.fromkeys(ERRORS, "error") | dict.fromkeys(CRASHES, "crash")
FIXED = "Is it fixed? Then docs/known-faults.md and tests/data/qnn.baseline are out of date."


def statuses(done, column):
    return {result["case"]: result["status"] for result in done.results if result["device"] == column}


# `cts` lets an index be off by one.
@pytest.mark.parametrize(("tolerance", "excused"), [("cts", {"argmin-pairs": "pass"}), ("strict", {})])
def test_each_known_fault_is_still_there_on_each_chip_and_not_on_the_cpu(tmp_path, tolerance, excused):
    config = "v79: {backend: onnxruntime, provider: QNN, provider_options: {soc_model: 69}, relaxed: true}"
    done = run(
        tmp_path, SPECS, "--device", "onnxruntime,qnn-htp,v79", "--tolerance", tolerance, config=config
    )
    assert statuses(done, "onnxruntime") == dict.fromkeys(FAULTS, "pass")
    for column in ("qnn-htp", "v79"):
        assert statuses(done, column) == STATUSES | excused, FIXED
    assert "soc_model 57" in done.stdout and "soc_model 69" in done.stdout


def test_the_script_confirms_each_fault_with_nothing_of_ours_and_the_page_has_each():
    script = ROOT / "scripts/known_faults/qnn.py"
    assert not re.search(r"^\s*(import|from) (harness|tests|scripts)", script.read_text(), re.MULTILINE)
    done = subprocess.run([sys.executable, "-I", script], capture_output=True, text=True)
    assert sorted(re.findall(r"^(\S+): still there", done.stdout, re.MULTILINE)) == FAULTS, FIXED
    assert done.returncode == 1
    page = (ROOT / "docs/known-faults.md").read_text().split("\n## Qualcomm")[1].split("\n## ")[0]
    assert sorted(re.findall(r"^### `(\S+)`", page, re.MULTILINE)) == FAULTS


def test_every_report_says_that_it_is_an_emulator(tmp_path):
    done = run(tmp_path, write_spec(tmp_path / "a.mod.py"), "--device", "qnn-htp")
    assert done.statuses == {"pass": 1}
    assert "vendor's emulator" in done.stdout
    for report in done.folder.iterdir():
        if report.suffix in (".html", ".md", ".csv", ".xml"):
            assert re.search(r"vendor\W+(\w+;)?s emulator", report.read_text()), report.name


def test_an_operator_that_the_provider_leaves_to_the_cpu_earns_no_pass():
    (case,) = api.load(select="control_flow_while_five_times_float32")
    with api.open_device("qnn-htp") as device:
        outcome = device.run(case)
        assert device.check(case).status == "fallback"
    assert re.fullmatch("the provider leaves .*Loop.* to the CPU", outcome.message) and not outcome.outputs


def test_a_model_that_is_wrong_on_the_cpu_too_does_not_count_against_the_vendor(tmp_path):
    done = run(tmp_path, write_spec(tmp_path / "a.mod.py", expected=(5, 99)), "--device", "qnn-htp")
    (result,) = done.results
    assert result["status"] == "unsupported"
    assert result["message"].startswith("it is wrong on ONNX Runtime CPU")


def test_a_chip_that_does_not_exist_is_refused(tmp_path):
    config = "d: {backend: onnxruntime, provider: qnn, provider_options: {soc_model: snapdragon}}"
    done = run(tmp_path, write_spec(tmp_path / "a.mod.py"), "--device", "d", config=config)
    assert done.code == 3 and "soc_model" in done.stderr


def test_reduce_shrinks_the_pad_fault(tmp_path):
    spec, case = ROOT / "specs/movement.mod.py", "movement_pad_int8"
    done = harness("reduce", spec, "--case", case, "--device", "qnn-htp", "--out", tmp_path / "small")
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "small/onnx/model.onnx").is_file() and not (tmp_path / "small/tflite").exists()
    (small,) = api.load(tmp_path / "small" / "reduced.mod.py")
    # A smaller case must keep its cause, and one wrong element is too little evidence for any.
    assert small.graphs[0].operands[0].array().size == 2
    with api.open_device("qnn-htp") as device:
        assert device.check(small).status == "fail" and 127 in device.run(small).outputs[0]


def test_a_crash_inside_the_library_costs_one_case(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import ctypes, os\n"
        "os.environ['ORT_DISABLE_TELEMETRY'] = '1'\n"
        "from onnxruntime import InferenceSession as S\n"
        "real = S.run\n"
        "S.run = lambda s, names, feed: ctypes.string_at(0) if 'bad' in feed else real(s, names, feed)\n"
    )
    specs = [write_spec(tmp_path / f"{name}.mod.py") for name in "abc"]
    specs[1].write_text(specs[1].read_text().replace('Input("a"', 'Input("bad"'))
    done = run(tmp_path, *specs, "--device", "qnn-htp", "-j", 1, env={"PYTHONPATH": str(tmp_path)})
    assert (done.code, statuses(done, "qnn-htp")) == (1, {"a": "pass", "b": "crash", "c": "pass"})


def test_fuzzing_finds_a_fault_that_the_cpu_lacks_and_excuses_no_chain_for_its_rounding(tmp_path):
    done = harness("fuzz", "--device", "qnn-htp", "--seed", 1, "--count", 60, "--out", tmp_path / "fuzz")
    assert done.returncode == 1 and "not blamed" not in done.stdout
    assert set(run(tmp_path, tmp_path / "fuzz/findings", "--device", "onnxruntime").statuses) == {"pass"}


def test_each_failure_in_the_quick_suite_is_a_known_fault_and_passes_on_the_cpu(tmp_path):
    done = run(tmp_path, "-k", "not sweep", "--device", "qnn-htp")  # the sweeps take minutes there
    assert done.statuses["pass"] + done.statuses["fail"] >= 750
    known = {entry.case: entry.reason for entry in read_baseline(BASELINE).entries}
    # Not the baseline's own check: a fault that shows stale memory can give the right value by chance.
    failed = [result["case"] for result in done.results if Status(result["status"]).is_failure]
    assert "movement_pad_int8" in failed and [case for case in failed if known.get(case) not in FAULTS] == []
    cases = [word for case in failed for word in ("--case", case)]
    assert run(tmp_path, *cases, "--device", "onnxruntime").statuses == {"pass": len(failed)}
