import codecs
import json
import os
import shlex
import signal
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest

from harness import api
from harness.formats.cases import write_cases
from tests.support import mock_backend as mock
from tests.support.cli import HARNESS, harness, run, write_spec


def test_with_no_arguments_the_bundled_suite_passes_on_the_default_devices(tmp_path):
    done = harness("run", cwd=tmp_path)
    (folder,) = (tmp_path / "reports").iterdir()
    results = [json.loads(line) for line in (folder / "results.jsonl").read_text().splitlines()]
    assert done.returncode == 0
    assert sorted(path.name for path in folder.iterdir()) == [
        "index.html",
        "junit.xml",
        "results.csv",
        "results.jsonl",
        "run.json",
        "summary.md",
        "support.csv",
        "support.md",
    ]
    cases = api.load()
    assert sorted((r["device"], r["case"]) for r in results) == sorted(
        (device, case.name) for device in ("reference", "tflite", "xnnpack") for case in cases
    )
    assert {r["status"] for r in results if r["device"] == "reference"} == {"pass"}
    assert {r["status"] for r in results if r["device"] == "tflite"} == {"pass", "unsupported"}
    assert {r["status"] for r in results if r["device"] == "xnnpack"} == {"pass", "fallback", "unsupported"}
    assert ElementTree.parse(folder / "junit.xml").getroot().get("tests") == str(len(results))
    assert f"reference: {len(cases):,}/{len(cases):,}" in done.stderr
    assert f"Passed: {sum(r['status'] == 'pass' for r in results):,} pass" in done.stdout


@pytest.mark.parametrize(
    ("steps", "tolerance", "code"), [(1, "cts", 0), (1, "exact", 1), (2, "cts", 1), (2, "exact", 1)]
)
def test_the_judge_can_fail(tmp_path, steps, tolerance, code):
    spec = write_spec(tmp_path / "a.mod.py", [5, 20 + steps])
    done = run(tmp_path, spec, "--device", "reference", "--tolerance", tolerance)
    assert (done.code, done.statuses) == (code, {"fail" if code else "pass": 1})
    assert done.run["tolerance"] == tolerance


def test_a_failure_shows_its_worst_element_and_a_command_that_repeats_it(tmp_path):
    write_spec(tmp_path / "my spécs" / "off.mod.py", [5, 21])
    write_spec(tmp_path / "my spécs" / "right.mod.py")
    done = run(tmp_path, "--tolerance", "exact", "my spécs", "--device", "reference")
    (failure,) = done.with_status("fail")
    assert "1 of 2 elements wrong; the worst is at [1]: got 20, expected 21" in failure["message"]
    # One step off is imprecise, and reports keep the word "wrong" for the other severity.
    assert failure["message"].replace("elements wrong", "elements beyond tolerance") in done.stdout
    assert failure["repeat"] in done.stdout
    again = run(tmp_path, *shlex.split(failure["repeat"])[2:])
    assert [(result["case"], result["message"]) for result in again.results] == [("off", failure["message"])]
    kept = done.folder / failure["artifacts"]
    assert [np.load(kept / f"{name}_0.npy").tolist() for name in ("actual", "expected")] == [[5, 20], [5, 21]]
    assert [case.name for case in api.load(kept)] == ["off"]


BAD_SPECS = {
    "syntax": ("\nx = (1,\n", "syntax.mod.py:2: "),
    "operation": ("\n\nModel().Operation('MAXIMUMM')", 'operation.mod.py:3: unknown operation "MAXIMUMM"'),
    "loop": ("x = 0\nwhile True: x += 1\n", "loop.mod.py:2: it did not finish within 2 s"),
    "stubborn": (
        "import signal\nsignal.alarm(0)\nwhile True: pass",
        "stubborn.mod.py: it did not finish within 2 s",
    ),
    "exit": ("import os\nos._exit(0)", "exit.mod.py:2: it called os._exit(0)"),
    "abort": ("import os\nos.abort()", "abort.mod.py: the process that loads it was killed by SIGABRT"),
    "memory": ("\nx = bytearray(6 << 30)", "memory.mod.py:2: "),
    "reading": ("input()", "reading.mod.py:1: "),
    "interrupt": ("raise KeyboardInterrupt", "interrupt.mod.py: "),
}


def test_bad_specs_are_exit_2_and_the_good_ones_beside_them_run(tmp_path):
    specs = tmp_path / "specs"
    for name in ("a_good", "z_good"):
        write_spec(specs / f"{name}.mod.py")
    write_spec(specs / "few.mod.py", [5])
    write_spec(specs / "range.mod.py", [5, 256])
    (specs / "broken.cases.json").write_text("{")
    (specs / "dangling.mod.py").symlink_to("nowhere")
    os.mkfifo(specs / "pipe.mod.py")
    for name, (text, _) in BAD_SPECS.items():
        (specs / f"{name}.mod.py").write_text(text)
    done = run(tmp_path, "specs", "missing", "--device", "reference", "--spec-timeout", "2", "-j", "3")
    assert (done.code, done.statuses) == (2, {"pass": 2})
    others = [
        "few.mod.py:6: ",
        "range.mod.py:6: ",
        "broken.cases.json: ",
        "dangling.mod.py: ",
        "pipe.mod.py: ",
    ]
    messages = [*(message for _, message in BAD_SPECS.values()), *others, "missing: no such file"]
    assert [message for message in messages if message not in done.stderr] == []
    assert len(done.run["problems"]) == len(messages)
    assert ElementTree.parse(done.folder / "junit.xml").getroot().get("errors") == str(len(messages))


def test_ordinary_files_just_work(tmp_path):
    specs = tmp_path / "mes spécs"
    text = write_spec(specs / "plain.mod.py").read_text()
    (specs / "café crème.mod.py").write_bytes(codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode())
    (specs / os.fsdecode(b"latin\xe9.mod.py")).write_text(text)
    (specs / "a_wanderer.mod.py").write_text(f"import os\nos.chdir('/')\nprint('hello')\n{text}")
    done = run(tmp_path, "mes spécs", "--device", "reference", "-j", "1", env={"LC_ALL": "C"})
    assert (done.code, done.statuses) == (0, {"pass": 4})
    assert "café crème.mod.py" in [result["spec"] for result in done.results]
    assert "a_wanderer.mod.py printed:\nhello" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-k", "nothing"], "no case was selected"),
        (["-k", "a and"], "expected a word at the end"),
        (["--device", "refrence"], 'did you mean "reference"?'),
        (["--config", "absent.yaml"], "absent.yaml: cannot read it"),
        (["-j", "0"], "not a whole number from 1"),
    ],
)
def test_bad_usage_is_exit_2(tmp_path, arguments, message):
    done = run(tmp_path, write_spec(tmp_path / "a.mod.py"), "--device", "reference", *arguments)
    assert done.code == 2
    assert message in done.stderr


def test_an_earlier_run_is_never_overwritten(tmp_path):
    spec = write_spec(tmp_path / "a.mod.py")
    first = run(tmp_path, spec, "--device", "reference")
    before = first.results
    again = harness("run", spec, "--out", first.folder)
    assert again.returncode == 2
    assert "already holds results.jsonl" in again.stderr
    assert first.results == before
    assert "cannot start a run" in harness("run", spec, "--out", spec).stderr


def test_a_named_device_that_computes_no_valid_case_is_exit_3(tmp_path):
    spec = write_spec(tmp_path / "a.mod.py")
    spec.write_text(
        spec.read_text().replace('"MAXIMUM", a, b', '"MAXIMUM", a, b, 0').strip() + ".ExpectFailure()"
    )
    done = run(tmp_path, spec, "--device", "reference")
    assert (done.code, done.results[0]["status"], done.results[0]["rejected_at"]) == (3, "pass", "execute")
    assert "reference: it computed no valid case" in done.stderr
    assert "1 rejected as invalid" in done.stdout


def test_another_packages_backend_that_crashes_costs_one_case(tmp_path):
    actions = [mock.ECHO, mock.ABORT, mock.ECHO]
    write_cases([mock.order(action, f"c{i}") for i, action in enumerate(actions)], tmp_path / "a.cases.json")
    done = run(
        tmp_path, "a.cases.json", "--device", "m", config="m: {backend: mock}", env=mock.installed(tmp_path)
    )
    assert (done.code, [result["status"] for result in done.results]) == (1, ["pass", "crash", "pass"])
    assert "last words" in done.log(done.results[1])


def test_lanes_share_the_cases_and_each_gets_one_result(tmp_path):
    write_cases([mock.order(mock.SLOW, f"c{i:03}") for i in range(160)], tmp_path / "a.cases.json")
    config = "m: {backend: mock}\n  n: {backend: mock}"
    done = run(
        tmp_path, "a.cases.json", "--device", "m,n", "-j", "4", config=config, env=mock.installed(tmp_path)
    )
    order = [result["case"] for result in done.results if result["device"] == "m"]
    assert done.statuses == {"pass": 320}
    assert sorted(order) == [f"c{i:03}" for i in range(160)]
    assert order != sorted(order), "one lane would have kept the order"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_is_exit_130_with_a_whole_folder(tmp_path, number):
    write_cases([mock.order(mock.ECHO, "first"), mock.order(mock.HANG, "second")], tmp_path / "a.cases.json")
    (tmp_path / "devices.yaml").write_text("devices: {m: {backend: mock}}")
    results = tmp_path / "out" / "results.jsonl"
    command = [*HARNESS, "run", "a.cases.json", "--device", "m", "--out", "out"]
    with subprocess.Popen(command, cwd=tmp_path, env=os.environ | mock.installed(tmp_path)) as process:
        while not results.exists() or not results.read_text():
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.05)
        process.send_signal(number)
    assert process.returncode == 130
    assert [json.loads(line)["case"] for line in results.read_text().splitlines()] == ["first"]
    assert "Interrupted" in results.with_name("index.html").read_text()
    assert "the run did not finish" in results.with_name("junit.xml").read_text()
