"""`harness run` on the lab's phones: real adb, the real runner, and a driver that misbehaves on request."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from harness import api
from harness.backends.nnapi.widening import widened
from harness.ir.nnapi.fit import form_beyond_nnapi, operation_beyond_nnapi
from tests.support.cli import HARNESS, call_in_lab, run, write_spec
from tests.support.features import FEATURES, feature_cases
from tests.support.lab import needs_lab, run_in_lab

pytestmark = needs_lab

CASES = len(feature_cases())
QUICK = "pixel: {backend: nnapi, adb: {}, compile_timeout: 3, execute_timeout: 3, recovery_timeout: 8}"


def on_pixel(tmp_path, *lab, config=None):
    """The feature cases, with their only IF in the middle."""
    return run(tmp_path, FEATURES, "--device", "pixel", lab=lab, config=config)


def test_the_bundled_suite_passes_and_every_report_says_simulated(tmp_path):
    done = run(tmp_path, "--device", "pixel", lab=[])
    assert done.code == 0
    sent = ((widened(case.job()) or case).graphs for case in api.load())
    lacking = [operation_beyond_nnapi(graphs) or form_beyond_nnapi(graphs) for graphs in sent]
    reasons = sorted(f"NNAPI has no {each}" for each in lacking if each)
    assert done.statuses == {"pass": lacking.count(""), "unsupported": len(reasons)}
    assert sorted(result["message"] for result in done.with_status("unsupported")) == reasons
    assert all(result["simulated"] for result in done.results)
    identity = done.run["devices"]["pixel"]
    assert (identity["driver"], identity["type"], identity["simulated"]) == ("lab-npu", "accelerator", True)
    assert "simulated" in done.stdout
    assert 'name="pixel (simulated)"' in (done.folder / "junit.xml").read_text()
    assert ">simulated<" in (done.folder / "index.html").read_text()


def test_every_way_of_passing_an_operand_works_through_noise(tmp_path):
    done = on_pixel(tmp_path, "--driver", "noise")
    assert (done.code, done.statuses) == (0, {"pass": CASES})
    assert [result["rejected_at"] for result in done.results if "rejected_at" in result] == ["execute"]


def test_the_cpu_cannot_earn_the_pass_of_a_refused_case(tmp_path):
    done = on_pixel(tmp_path, "--driver", "refuse,op=IF")
    (refused,) = done.with_status("unsupported")
    assert (done.code, refused["message"]) == (0, "the driver does not support IF in this form")


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["crash,op=IF,phase=support"], "crash", "the driver died at support: it refused the case, and then"),
        (["crash,op=IF,phase=compile"], "crash", "the driver died at compile"),
        (["crash,op=IF"], "crash", "ANeuralNetworksExecution_compute returned DEAD_OBJECT"),
        (["crash-client,op=IF"], "crash", "was killed by SIGSEGV at execute"),
        (["hang,op=IF,seconds=5"], "timeout", "no answer within 3 s (execute_timeout) at execute"),
        (
            ["hang,op=IF,phase=compile,seconds=5"],
            "timeout",
            "no answer within 3 s (compile_timeout) at compile",
        ),
        (["error,op=IF"], "error", "ANeuralNetworksExecution_compute returned OP_FAILED"),
        (["unwritten,op=IF"], "fail", 'output "y" was never written'),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_one_case_costs_one_case_and_keeps_its_own_part_of_logcat(tmp_path, options, status, message):
    done = on_pixel(tmp_path, "--driver", *options, config=QUICK)
    assert (done.code, done.statuses) == (1, {"pass": CASES - 1, status: 1})
    (failure,) = done.with_status(status)
    assert failure["case"] == "features_subgraphs"
    assert message in failure["message"]
    log = done.log(failure)
    assert (log.count("npu-harness: begin"), log.count("npu-harness: end")) == (1, 1)
    assert "SIGABRT" in log or not options[0].startswith("crash,")


def test_before_api_30_a_death_is_told_from_an_error_by_the_canary(tmp_path):
    done = on_pixel(tmp_path, "--api", "29", "--driver", "crash,op=MAXIMUM")
    (crash,) = done.with_status("crash")
    assert "returned OP_FAILED, and then a graph that it is known to support" in crash["message"]
    assert done.results[-1]["status"] == "pass"
    assert {result["message"] for result in done.with_status("unsupported")} == {
        f"the runtime, at feature level 29, does not know {cause}, which needs feature level 30"
        for cause in ("TENSOR_QUANT8_ASYMM_SIGNED", "SUBGRAPH")
    }


@pytest.mark.parametrize(
    ("rule", "status"), [("die,op=IF,phase=support", "crash"), ("hang,op=IF", "timeout")]
)
def test_a_driver_that_stays_down_is_never_a_run_of_unsupported(tmp_path, rule, status):
    done = on_pixel(
        tmp_path, "--driver", rule, config=QUICK.replace("recovery_timeout: 8", "recovery_timeout: 3")
    )
    assert done.code == 3
    assert [result["status"] for result in done.results] == ["pass"] * (CASES - 3) + [status, "lost", "lost"]
    assert "lab-npu did not come back within 3 s" in done.results[-1]["message"]


def test_compiling_and_executing_have_separate_deadlines(tmp_path):
    config = "pixel: {backend: nnapi, adb: {}, compile_timeout: 60, execute_timeout: 2}"
    done = on_pixel(tmp_path, "--driver", "slow,op=IF,phase=compile,seconds=3", config=config)
    assert done.statuses == {"pass": CASES}


def test_a_driver_that_crashes_on_the_first_canary_is_still_tested(tmp_path):
    spec = write_spec(tmp_path / "a.mod.py")
    done = run(tmp_path, spec, "--device", "pixel", lab=["--api", "29", "--driver", "crash,op=ADD"])
    assert (done.code, done.statuses) == (0, {"pass": 1})


def test_a_faulty_driver_fails_with_its_log(tmp_path):
    lab = ["--driver", "fault,name=activation-dropped"]
    done = run(tmp_path, "-k", "MAX_POOL_2D", "--device", "pixel", lab=lab)
    failure = done.with_status("fail")[0]
    assert done.code == 1
    assert "elements wrong; the worst is at" in failure["message"]
    assert "lab-npu" in done.log(failure)


@pytest.mark.parametrize(
    ("lab", "message"),
    [
        (["--phones", "0"], 'no phone matches model "Pixel*". adb sees no device'),
        (["--model", "SM-G991B"], 'no phone matches model "Pixel*". adb sees 127.0.0.1:5601 (SM-G991B)'),
        (["--state", "unauthorized"], "(unauthorized): accept the prompt on its screen"),
        (["--state", "offline"], "(offline): replug it"),
        (["--api", "28"], "Before API 29 (Android 10) no driver can be chosen"),
        (["--api", "27"], "Before API 29 (Android 10) no driver can be chosen"),
        (["--devices", "none"], "there is no accelerator. NNAPI lists nnapi-reference (cpu)"),
        (
            ["--devices", "dsp,mdla"],
            "several accelerators. NNAPI lists dsp (accelerator), mdla (accelerator)",
        ),
        (["--driver", "refuse"], "cannot be told from a dead driver"),
    ],
    ids=lambda value: "=".join(value) if isinstance(value, list) else "",
)
def test_an_unusable_phone_is_exit_3_and_the_other_devices_still_run(tmp_path, lab, message):
    done = run(tmp_path, write_spec(tmp_path / "a.mod.py"), "--device", "pixel,reference", lab=lab)
    assert done.code == 3
    assert message in done.stderr
    assert [(result["device"], result["status"]) for result in done.results] == [("reference", "pass")]


def test_columns_for_models_and_drivers(tmp_path):
    config = (
        "every: {backend: nnapi, adb: {}, accelerator: all}\n"
        "  cpu: {backend: nnapi, adb: {serial: 0123456701}, accelerator: nnapi-reference}"
    )
    lab = ["--phones", "2", "--model", "2:Other", "--serial", "2:0123456701", "--devices", "2:dsp,mali=gpu"]
    done = run(tmp_path, write_spec(tmp_path / "a.mod.py"), "--device", "every,cpu", lab=lab, config=config)
    assert (done.code, done.statuses) == (0, {"pass": 4})
    assert [(column, identity["type"]) for column, identity in done.run["devices"].items()] == [
        ("every/Other/dsp", "accelerator"),
        ("every/Other/mali", "gpu"),
        ("every/Pixel Lab/lab-npu", "accelerator"),
        ("cpu", "cpu"),
    ]


def phone_processes():
    listing = subprocess.run(["adb", "shell", "ps -A -o PID,ARGS"], capture_output=True, text=True).stdout
    return [line.split(None, 1) for line in listing.splitlines()[1:]]


def kill_the_runner_between_cases():
    first, second = feature_cases()[:2]
    with api.open_device("pixel") as device:
        assert device.check(first).status == "pass"
        supervisor = min(int(pid) for pid, command in phone_processes() if "npu-runner" in command)
        subprocess.run(["adb", "shell", f"kill -9 {supervisor}"], check=True)
        assert device.check(second).status == "pass"


def test_a_broken_link_is_not_blamed_on_the_driver():
    call_in_lab(kill_the_runner_between_cases)


def interrupt_a_hung_case(folder):
    command = [*HARNESS, "run", FEATURES, "--device", "pixel", "--out", folder]
    results = Path(folder, "results.jsonl")
    with subprocess.Popen(command) as process:
        while not results.exists() or results.read_text().count("\n") < CASES - 3:
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.1)
        os.kill(process.pid, signal.SIGINT)
    assert process.returncode == 130
    assert results.read_text().count('"pass"') == results.read_text().count("\n") == CASES - 3
    for _ in range(100):
        left = [command for _, command in phone_processes() if "npu-runner" in command or "logcat" in command]
        if not left:
            break
    assert not left


def test_an_interrupted_run_blames_nothing_and_leaves_nothing_running(tmp_path):
    call_in_lab(interrupt_a_hung_case, "--driver", "hang,op=IF", arguments=[tmp_path / "out"])


def test_devices_and_doctor(tmp_path):
    script = "harness devices && harness doctor"
    done = run_in_lab(script, "--phones", "2", "--state", "2:unauthorized", cwd=tmp_path)
    assert done.returncode == 0
    assert "ready    lab-npu (accelerator, simulated) on Pixel Lab" in done.stdout
    assert "runners: arm64-v8a, armeabi-v7a, x86_64" in done.stdout
    assert "127.0.0.1:5602 is unauthorized: accept the prompt on its screen" in done.stdout
    assert "Run the bundled suite: harness run --device pixel" in done.stdout
    done = run_in_lab("harness devices && harness doctor && harness devices --device pixel", "--phones", "0")
    assert done.returncode == 3
    assert "turn on USB debugging" in done.stdout
