"""Blame lands on the right party: the device, the spec, the runtime or the host."""

import os
import signal
import subprocess
import time

import pytest
from msgspec.structs import replace

from harness import api
from harness.formats.cases import write_cases
from harness.ir.signature import I32
from harness.process.worker import Worker, WorkerFailure
from tests.support import mock_backend as mock
from tests.support.cli import HARNESS, Finished, harness, run, write_spec
from tests.support.graphs import expected, single, tensor
from tests.support.lab import needs_lab

# A multiplier of 1 cannot turn 2 channels into 3.
INVALID = """
x, y = Input("x", ("TENSOR_FLOAT32", [1, 1, 1, 2])), Output("y", ("TENSOR_FLOAT32", [1, 1, 1, 3]))
w = Parameter("w", ("TENSOR_FLOAT32", [1, 1, 1, 3]), [1] * 3)
b = Parameter("b", ("TENSOR_FLOAT32", [3]), [0] * 3)
Model().Operation("DEPTHWISE_CONV_2D", x, w, b, 0, 0, 0, 0, 1, 1, 1, 0).To(y)
Example({x: [1, 1], y: [1] * 3}).DisableLifeTimeVariation()
"""


@pytest.mark.parametrize(("action", "status"), [(mock.ABORT, "crash"), (mock.HANG_EXECUTING, "timeout")])
def test_a_live_device_that_fails_on_its_only_case_exits_1(tmp_path, action, status):
    write_cases([mock.order(action)], tmp_path / "a.cases.json")
    config = "m: {backend: mock, execute_timeout: 0.2}"
    done = run(tmp_path, "a.cases.json", "--device", "m", config=config, env=mock.installed(tmp_path))
    assert (done.code, done.statuses, done.run["problems"]) == (1, {status: 1}, [])


@pytest.mark.parametrize(("device", "lab"), [("reference", None), pytest.param("pixel", [], marks=needs_lab)])
def test_an_invalid_spec_is_blamed_with_its_rule_and_the_device_is_not(tmp_path, device, lab):
    write_spec(tmp_path / "specs" / "good.mod.py")
    (tmp_path / "specs" / "bad.mod.py").write_text(INVALID)
    done = run(tmp_path, "specs", "--device", device, lab=lab)
    (problem,) = done.run["problems"]
    assert (done.code, problem["exit_code"]) == (2, 2)
    assert problem["message"].startswith('bad.mod.py: the case "bad" is invalid: DEPTHWISE_CONV_2D')
    assert "but must have [1, 1, 1, 2]" in done.with_status("error")[0]["broken_rule"]
    assert "correctness 100%" in done.stdout and "invalid spec" in done.stdout
    assert harness("merge", done.folder, "--out", tmp_path / "merged").returncode == 2


@needs_lab
def test_a_case_that_is_newer_than_the_runtime_never_reaches_the_driver(tmp_path):
    (case,) = api.load(write_spec(tmp_path / "a.mod.py"))
    write_cases([replace(case, name=v, version=v) for v in ("V1_2", "V1_3")], tmp_path / "a.cases.json")
    done = run(tmp_path, "a.cases.json", "--device", "pixel", lab=["--api", "29"])
    assert {r["case"]: r["status"] for r in done.results} == {"V1_2": "pass", "V1_3": "unsupported"}
    assert done.with_status("unsupported")[0]["message"].endswith("NNAPI V1_3, which needs feature level 30")


def family(pid):
    listing = subprocess.check_output(["ps", "-eo", "pid=,ppid="], text=True)
    children = [int(line.split()[0]) for line in listing.splitlines() if int(line.split()[1]) == pid]
    return [pid, *(each for child in children for each in family(child))]


@pytest.mark.parametrize("during", ["loading", "computing"])
def test_time_in_which_the_harness_is_stopped_counts_against_nobody(tmp_path, during):
    """The spec or the backend leaves a mark, and goes on only once the test has removed it."""
    mark = tmp_path / "mark"
    if during == "loading":
        spec = write_spec(tmp_path / "a.mod.py")
        spec.write_text(
            f"from tests.support.mock_backend import wait_at_mark\nwait_at_mark()\n{spec.read_text()}"
        )
    else:
        write_cases([mock.order(mock.WAIT_AT_MARK)], spec := tmp_path / "a.cases.json")
    (tmp_path / "devices.yaml").write_text("devices: {m: {backend: mock, execute_timeout: 3}}")
    device = "reference" if during == "loading" else "m"
    command = [
        *HARNESS,
        "run",
        spec,
        "--device",
        device,
        "--spec-timeout",
        "3" if during == "loading" else "30",
        "--out",
        "out",
    ]
    with subprocess.Popen(command, cwd=tmp_path, env=os.environ | mock.installed(tmp_path)) as process:
        while not mark.exists():
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.02)
        for pid in (stopped := family(process.pid)):
            os.kill(pid, signal.SIGSTOP)
        time.sleep(6.5)  # past the deadline, and past the loader's grace
        for pid in stopped:
            os.kill(pid, signal.SIGCONT)
        time.sleep(0.2)
        mark.unlink()
    assert (process.returncode, Finished(0, "", "", tmp_path / "out").statuses) == (0, {"pass": 1})


def test_only_a_spec_is_told_to_look_for_a_loop(tmp_path, monkeypatch):
    def overdue(*_):
        raise WorkerFailure("late", "", timed_out=True)

    monkeypatch.setattr(Worker, "stream", overdue)
    write_cases([mock.order(mock.ECHO)], tmp_path / "a.cases.json")
    with pytest.raises(api.InputError) as caught:
        api.load(tmp_path / "a.cases.json", write_spec(tmp_path / "b.mod.py"))
    assert ["endless loop" in line for line in str(caught.value).splitlines()] == [False, True]


@pytest.mark.parametrize(
    ("keys", "status"),
    [
        ("", "fail"),
        ("skips: {pattern: bad, reason: r}", "skip"),
        ("skips: {pattern: 'v2/*.mod.py', reason: r}", "skip"),
        ("tolerances: {operation: MAXIMUM, atol: 90, reason: r}", "pass"),
    ],
)
def test_the_api_gives_the_status_that_a_run_would(tmp_path, keys, status):
    write_spec(tmp_path / "specs" / "v2" / "bad.mod.py", (5, 99))
    done = run(tmp_path, "specs", "--device", "d", config=f"d: {{backend: reference, {keys}}}")
    (case,) = api.load(tmp_path / "specs")
    with api.open_device("d", tmp_path / "devices.yaml") as device:
        assert device.check(case).status == done.results[0]["status"] == status


@pytest.mark.parametrize("redirection", ["2>&1 | true", ">&-", ">&- 2>&- <&-", ">/dev/full 2>&1"])
@pytest.mark.parametrize(("answer", "code"), [((5, 20), 0), ((5, 99), 1)])
def test_output_that_nobody_reads_costs_neither_the_reports_nor_the_exit_code(
    tmp_path, redirection, answer, code
):
    write_spec(tmp_path / "a.mod.py", answer)
    script = f'"$@" {redirection}; exit "${{PIPESTATUS[0]}}"'
    command = [
        "bash",
        "-c",
        script,
        "-",
        *HARNESS,
        "run",
        "a.mod.py",
        "--device",
        "reference",
        "--out",
        "out",
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (code, False)
    assert (
        len(Finished(0, "", "", tmp_path / "out").results) == 1 and (tmp_path / "out" / "index.html").exists()
    )


@needs_lab
@pytest.mark.parametrize(("api_level", "status"), [("29", "unsupported"), ("30", "pass")])
def test_nor_does_an_invalid_case_whose_rule_is_newer(tmp_path, api_level, status):
    cast = single("CAST", [tensor(I32, [[1, 2]])], expected(I32, [1, 2, 0]))
    write_cases([replace(cast, expect_failure=True)], tmp_path / "a.cases.json")
    assert run(tmp_path, "a.cases.json", "--device", "pixel", lab=["--api", api_level]).statuses == {
        status: 1
    }
