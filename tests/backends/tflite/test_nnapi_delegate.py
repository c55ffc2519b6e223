"""The whole path in the lab: adb, the runner, real TFLite, its real NNAPI delegate, and the lab's driver."""

import shlex
import subprocess

import numpy as np
import pytest

from harness.formats.cases import write_cases
from harness.ir.signature import F16, F32, I32, U8
from harness.reference.answers import with_reference_outputs
from tests.support import tflite as cases
from tests.support.cli import HARNESS, run
from tests.support.corpus import VECTORS, needs_vectors
from tests.support.graphs import constant, result, single, tensor
from tests.support.lab import lab_command, lab_environment, needs_lab, run_in_lab
from tests.support.tflite import c_library, external_delegate, run_cases, statuses

pytestmark = needs_lab

ENTRY = "backend: tflite, adb: {}, library: libtensorflowlite_c.so, delegate: nnapi"


@pytest.fixture(autouse=True)
def _the_phones_have_the_library():
    c_library()


def on_phone(folder, *lab, config=None, given=None):
    """By default, a MAXIMUM between two cases that no rule touches."""
    given = given or [cases.add("before"), cases.maximum(), cases.max_pool()]
    return run_cases(folder, given, config and f"{{{config}}}", lab)


def test_the_bundled_entry_passes_through_the_driver(tmp_path):
    done, results = on_phone(tmp_path)
    assert (done.code, statuses(results)) == (0, ["pass"] * 3)
    identity = done.run["devices"]["pixel-tflite"]
    assert (identity["backend"], identity["driver"], identity["simulated"]) == ("tflite", "lab-npu", True)
    assert (identity["details"]["delegate"], identity["details"]["version"]) == ("nnapi", "2.17.1")


def test_the_drivers_wrong_answer_is_the_result(tmp_path):
    image = tensor(U8, np.arange(9).reshape(1, 3, 3, 1), 0.5)
    pool = with_reference_outputs(single("AVERAGE_POOL_2D", [image, 2, 1, 1, 1, 1, 2], result(U8, (), 0.5)))
    done, results = on_phone(tmp_path, "--driver", "fault,name=activation-dropped", given=[pool])
    assert (done.code, statuses(results)) == (1, ["fail"])
    assert "lab-npu" in done.log(results[0])


def test_a_fallback_says_whether_the_driver_or_the_delegate_refused(tmp_path):
    tile = with_reference_outputs(
        single("TILE", [tensor(F32, [1, 2]), tensor(I32, [2])], result(F32), "tile")
    )
    given = [cases.add(), cases.add_then("FLOOR"), cases.add_inside_if(), tile]
    done, results = on_phone(tmp_path, "--driver", "refuse,op=FLOOR", given=given)
    assert (done.code, statuses(results)) == (0, ["pass", "fallback", "fallback", "unsupported"])
    _, by_driver, by_delegate, tiled = (result.get("message") for result in results)
    assert by_driver.startswith("the delegate leaves FLOOR (float32) to the CPU. The driver refused")
    assert "IF (bool, float32) to the CPU. The limit is the NNAPI delegate's" in by_delegate
    assert "kept TILE from the delegate: the delegate needs static shapes" in tiled


@pytest.mark.parametrize(
    ("lab", "status", "message"),
    [
        (["crash,op=MAXIMUM,phase=support"], "crash", "it refused the case. Then it refused a model"),
        (["crash,op=MAXIMUM,phase=compile"], "crash", "the driver died at compile"),
        (["crash,op=MAXIMUM"], "crash", "the driver died at execute"),
        (["crash,op=MAXIMUM", "--api", "29"], "crash", "Then it refused a model that it is known to take"),
        (["crash-client,op=MAXIMUM"], "crash", "was killed by SIGSEGV at execute"),
        (["hang,op=MAXIMUM,seconds=4"], "timeout", "no answer within 3 s (execute_timeout)"),
        (["error,op=MAXIMUM,phase=compile"], "error", "the delegate failed while it prepared the model"),
        (["error,op=MAXIMUM"], "error", "ANEURALNETWORKS_OP_FAILED"),
        (["unwritten,op=MAXIMUM"], "fail", "elements wrong"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_a_driver_that_dies_or_fails_is_never_rescued_by_the_cpu(tmp_path, lab, status, message):
    done, results = on_phone(tmp_path, "--driver", *lab, config=f"{ENTRY}, execute_timeout: 3")
    assert (done.code, statuses(results)) == (1, ["pass", status, "pass"])
    assert message in results[1]["message"]


def test_a_driver_that_stays_down_is_never_a_run_of_fallbacks(tmp_path):
    done, results = on_phone(
        tmp_path, "--driver", "die,op=MAXIMUM,phase=support", config=f"{ENTRY}, recovery_timeout: 2"
    )
    assert (done.code, statuses(results)) == (3, ["pass", "crash", "lost"])


@pytest.mark.parametrize(
    ("lab", "message"),
    [
        (["--devices", "none"], "there is no accelerator. NNAPI lists nnapi-reference (cpu)"),
        (["--devices", "dsp,mdla"], "several accelerators"),
        (["--api", "28"], "Before API 29 (Android 10) no driver can be chosen"),
        (["--driver", "refuse"], "cannot be told from a dead driver"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_no_usable_accelerator_is_exit_3(tmp_path, lab, message):
    done, results = on_phone(tmp_path, *lab)
    assert (done.code, results) == (3, [])
    assert message in done.stderr


def test_each_column_reaches_its_own_driver_alone(tmp_path):
    lab = ["--devices", "dsp,mdla", "--driver", "refuse,op=MAXIMUM,device=dsp"]
    _, results = on_phone(
        tmp_path, *lab, config=f"{ENTRY}, accelerator: all", given=[cases.add(), cases.maximum()]
    )
    assert {result["device"]: result["status"] for result in results if result["case"] == "maximum"} == {
        "pixel-tflite/dsp": "fallback",
        "pixel-tflite/mdla": "pass",
    }


def test_descriptors_that_tflite_leaks_are_not_taken_for_a_dead_driver(tmp_path):
    write_cases([cases.add(f"add{i}") for i in range(600)], tmp_path / "many.cases.json")
    command = (
        f"ulimit -n 1024; exec {shlex.join(lab_command([*HARNESS, 'run', '.', '--device', 'pixel-tflite']))}"
    )
    done = subprocess.run(["sh", "-c", command], cwd=tmp_path, env=lab_environment(), capture_output=True)
    assert (done.returncode, b"Passed: 600 pass" in done.stdout) == (0, True), done.stdout


def test_forms_that_only_tflites_own_kernels_get_right_are_not_blamed_on_the_driver(tmp_path):
    halves = with_reference_outputs(single("DEQUANTIZE", [tensor(U8, [1, 2], 0.5)], result(F16), "halves"))
    one = tensor(F32, [[[1.0]]])
    weights, state = constant(F32, [[0.5]]), tensor(F32, [[2.0]])
    inputs = [one, weights, weights, constant(F32, [0]), state, 0, 0]
    rnn = with_reference_outputs(
        single("UNIDIRECTIONAL_SEQUENCE_RNN", inputs, [result(F32), result(F32)], "rnn")
    )
    _, results = on_phone(tmp_path, given=[cases.add(), halves, rnn])
    assert statuses(results) == ["pass", "unsupported", "unsupported"]
    assert "float16" in results[1]["message"]
    assert "reads a final state from a variable" in results[2]["message"]


def test_a_named_cpu_can_pass_and_is_labelled(tmp_path):
    done, results = on_phone(tmp_path, config=f"{ENTRY}, accelerator: nnapi-reference")
    assert (statuses(results), done.run["devices"]["pixel-tflite"]["type"]) == (["pass"] * 3, "cpu")


def test_the_library_and_an_external_delegate_are_pushed(tmp_path):
    keys = f"library: {c_library()}, delegate: {external_delegate()}, delegate_options: {{offset: 2}}"
    _, results = on_phone(tmp_path, config=f"backend: tflite, adb: {{}}, {keys}")
    assert statuses(results) == ["pass", "fail", "fallback"]


def test_doctor_says_where_to_get_the_library(tmp_path):
    config = "mine: {backend: tflite, adb: {}, library: libs/litert.aar, delegate: nnapi}"
    (tmp_path / "devices.yaml").write_text(f"devices:\n  {config}\n")
    for lab in ([], ["--phones", "0"]):
        done = run_in_lab([*HARNESS, "doctor"], *lab, cwd=tmp_path)
        steps = done.stdout.partition("Next:")[2]
        assert f"{tmp_path}/libs/litert.aar" in steps
        assert "com.google.ai.edge.litert:litert" in steps


@needs_vectors
def test_the_examples(tmp_path):
    done = run(tmp_path, VECTORS.parent / "examples", "--device", "pixel-tflite", lab=[])
    assert done.code == 0
    assert {result["status"] for result in done.results if "pool" in result["spec"]} == {"pass"}
    assert all("TILE" in result["message"] for result in done.results if result["status"] != "pass")
