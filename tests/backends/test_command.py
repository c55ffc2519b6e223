"""The `command` backend, with small programs in a simulator's place."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.lib import format as npy

from harness import api
from harness.backends.registry import create_backend
from harness.devices.leases import FOLDER_VARIABLE, Lease
from harness.ir.signature import F32
from tests.support import manual
from tests.support.cli import HARNESS, ROOT, Finished, harness, run, write_spec
from tests.support.graphs import entry, expected, single, tensor
from tests.support.models import write_model

RIGHT = np.array([[1, 2], [3, 4]], np.float32)
CASE = single("ABS", [tensor(F32, -RIGHT)], expected(F32, RIGHT))
ANSWER = 'cp right.npy "$3/0.npy"'
# Three children: one in the command's group, one in a group of its own, and one in a session of its own.
HANG = """
sleep 600 & echo $! >> pids
timeout 600 sleep 600 & echo $! >> pids
setsid sleep 600 & echo $! >> pids
echo $$ >> pids; echo simulating; touch started; wait
"""
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Both it and the temporary folder have a space in their names."""
    home, temporary = tmp_path / "my board", tmp_path / "my temp"
    home.mkdir()
    temporary.mkdir()
    np.save(home / "right.npy", RIGHT)
    monkeypatch.setenv("TMPDIR", str(temporary))
    monkeypatch.setattr(tempfile, "tempdir", None)
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path / "leases"))
    return home


def leftovers(folder):
    return list((folder.parent / "my temp").iterdir())


def configure(folder, script, **keys):
    (folder / "sim.sh").write_text(script)
    words = ["sh", "sim.sh", "{model}", "{inputs}", "{outputs}"]
    device = {"backend": "command", "format": "tflite", "run": words, **keys}
    (folder / "devices.yaml").write_text(json.dumps({"devices": {"sim": device}}))
    return folder / "devices.yaml"


def opened(folder, script, **keys):
    return api.open_device("sim", configure(folder, script, **keys))


def judged(folder, script, **keys):
    with opened(folder, script, **keys) as device:
        judgement = api.judge(CASE, device.run(CASE))
    assert leftovers(folder) == []
    return judgement.status, judgement.message


def eventually(condition):
    for _ in range(6000):  # only a guard against a hang
        if condition():
            return True
        time.sleep(0.01)
    return False


def has_ended(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    return True


def all_ended(folder):
    return eventually(lambda: all(map(has_ended, (folder / "pids").read_text().split())))


@pytest.mark.parametrize(
    ("script", "status", "message"),
    [
        (ANSWER, "pass", ""),
        (f"cat; {ANSWER}", "pass", ""),
        (f"yes | head -c 20000000; yes | head -c 20000000 >&2; {ANSWER}", "pass", ""),
        (f"trap '' TERM; kill 0; {ANSWER}", "pass", ""),
        ("echo no ABS here; exit 77", "unsupported", "the command declined the model: no ABS here"),
        (f"{ANSWER}; exit 78", "fallback", "the command left the model to a CPU"),
        (f"{ANSWER}; echo a >&2; echo b >&2; exit 1", "error", "the command exited with status 1: b"),
        ("echo why >&2; echo 50%; exit 2", "error", "the command exited with status 2: why; on stdout: 50%"),
        (r"printf 'caf\351'; exit 139", "error", "the command exited with status 139: caf\ufffd"),
        (f"{ANSWER}; kill -KILL $$", "crash", "the command was killed by SIGKILL"),
    ],
)
def test_how_the_command_ends_gives_the_status(folder, script, status, message):
    assert judged(folder, script) == (status, message)


def huge(file):
    npy.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": (1 << 40,)})


def cut_short(file):
    np.save(file, RIGHT)
    file.truncate(file.tell() - 1)


@pytest.mark.parametrize(
    ("write", "status", "message"),
    [
        (lambda file: np.save(file, np.asfortranarray(RIGHT.astype(">f4"))), "pass", ""),
        (lambda file: np.save(file, RIGHT + 1), "fail", "4 of 4 elements wrong"),
        (lambda file: np.save(file, RIGHT.ravel()), "fail", "has shape [4], expected [2, 2]"),
        (lambda file: np.save(file, RIGHT.astype("f8")), "fail", "is float64, expected float32"),
        (lambda file: np.save(file, RIGHT.astype("U4")), "error", "holds <U4, not numbers"),
        (lambda file: np.save(file, RIGHT.astype(object)), "error", "holds pickled objects"),
        (lambda file: np.savez(file, RIGHT), "error", "is not a .npy file"),
        (lambda file: file.write(RIGHT.tobytes()), "error", "is not a .npy file"),
        (lambda file: None, "error", "is not a .npy file"),
        (cut_short, "error", "it has 15 bytes of data, and its header says 16"),
        (huge, "fail", "4,398,046,511,104 bytes, where there is room for 16"),
    ],
)
def test_a_wrong_output_file_is_named_with_its_cause(folder, write, status, message):
    with (folder / "right.npy").open("wb") as file:
        write(file)
    found, said = judged(folder, ANSWER)
    assert found == status
    assert message in said


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("echo done", "was never written. It printed: done"),
        ('cp right.npy "$3/out.npy"', "was never written; it wrote out.npy"),
        ('rm -r "$3"', "was never written"),
        ('mkfifo "$3/0.npy"', "is not a regular file"),
    ],
)
def test_a_missing_output_is_an_error(folder, script, message):
    assert judged(folder, script) == ("error", f'it exited with 0, but 0.npy, for output "op1", {message}')


def test_an_earlier_cases_output_never_passes(folder):
    with opened(folder, f"test -e once || {ANSWER}; touch once") as device:
        assert [device.check(CASE).status for _ in range(2)] == ["pass", "error"]


def test_placeholders_are_filled_within_words_and_other_braces_stay(folder):
    words = ["sh", "sim.sh", "--in={inputs}/0.npy", "{a} {} {{model}} $HOME *", "{outputs}"]
    script = f'cp "${{1#--in=}}" seen.npy; echo "$2" > seen; {ANSWER}'
    assert judged(folder, script, run=words) == ("pass", "")
    np.testing.assert_array_equal(np.load(folder / "seen.npy"), -RIGHT, strict=True)
    seen = (folder / "seen").read_text()
    assert seen.startswith(f"{{a}} {{}} {{{folder.parent}/my temp/")
    assert seen.endswith("/model.tflite} $HOME *\n")


@on_linux
def test_a_child_that_holds_the_pipes_neither_delays_the_case_nor_outlives_it(folder):
    assert judged(folder, f"sleep 600 & echo $! > pids; yes & echo $! >> pids; {ANSWER}") == ("pass", "")
    assert all_ended(folder)


@on_linux
def test_a_hang_costs_one_case_and_ends_every_child(folder):
    with opened(folder, f"test -e started && {ANSWER} && exit\n{HANG}", execute_timeout=2) as device:
        first, second = device.check(CASE), device.check(CASE)
        assert all_ended(folder)
    assert (first.status, first.message) == ("timeout", "the command did not finish within 2 s: simulating")
    assert second.status == "pass"


@contextlib.contextmanager
def started_run(folder):
    write_spec(folder / "one.mod.py")
    words = ["run", "one.mod.py", "--device", "sim", "-j", "1", "--out", "out"]
    with subprocess.Popen([*HARNESS, *words], cwd=folder, stdout=subprocess.DEVNULL) as process:
        try:
            assert eventually((folder / "started").exists)
            yield process
            process.wait(60)
        finally:
            process.kill()


@on_linux
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=lambda number: number.name)
def test_nothing_outlives_the_harness(folder, number):
    configure(folder, HANG)
    with started_run(folder) as process:
        process.send_signal(number)
    assert all_ended(folder)
    assert eventually(lambda: not leftovers(folder))
    assert not (folder / "out" / "results.jsonl").read_text()


def test_time_in_which_the_harness_was_stopped_does_not_count(folder):
    np.save(folder / "right.npy", np.array([5, 20], np.uint8))
    configure(folder, f"touch started; until test -e go; do sleep 0.1; done; {ANSWER}", execute_timeout=4)
    with started_run(folder) as process:
        process.send_signal(signal.SIGSTOP)
        time.sleep(4.5)
        process.send_signal(signal.SIGCONT)
        time.sleep(0.2)
        (folder / "go").touch()
    assert process.returncode == 0


def test_a_failure_keeps_what_the_command_printed(folder):
    np.save(folder / "right.npy", np.array([0, 0], np.uint8))
    configure(folder, f"echo on stdout; echo on stderr >&2; {ANSWER}")
    finished = run(folder, write_spec(folder / "one.mod.py"), "--device", "sim")
    (failure,) = finished.with_status("fail")
    assert "on stdout\non stderr\n" in finished.log(failure)


@pytest.mark.parametrize(
    ("program", "message"),
    [
        ("no-such-simulator", "it is neither on PATH nor in"),
        ("tools/sim", "there is no "),
        ("sh sim.sh", "there is no shell"),
        ("./sim.sh", "sim.sh is not executable"),
    ],
)
def test_a_program_that_cannot_run_is_a_device_error(folder, program, message):
    with pytest.raises(api.DeviceError, match=message), opened(folder, ANSWER, run=program):
        pass
    assert leftovers(folder) == []


@pytest.mark.parametrize("script", ["#!/bin/sh\r\nexit 0\r\n", "exit 0\n"])
def test_a_script_with_no_interpreter_is_exit_3(folder, script):
    configure(folder, script, run=["./sim.sh"])
    (folder / "sim.sh").chmod(0o755)
    finished = run(folder, write_spec(folder / "one.mod.py"), "--device", "sim")
    assert finished.code == 3
    assert "its first line" in finished.stdout + finished.stderr


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("run: [sim]", ':1: device "device" needs a "format"'),
        ("format: tflite", ':1: device "device" needs a "run"'),
        ("format: tflite\nrun: []", ':3: device "device" needs a "run"'),
        ("format: tflit\nrun: [sim]", ':2: unknown format "tflit" .* did you mean "tflite"'),
        ("format: graphdef\nrun: [sim]", ':2: unknown format "graphdef" .* it takes .*tflite'),
        ("format: tflite\nrun: sim {model}", ":3: .* runs with no shell, so it must be a list"),
        ("format: tflite\nrun: [sim, {model}]", ":3: .* any braces in quotes"),
        ("format: tflite\nrun: [sim]\nlease_timeout: 5", ':4: "lease_timeout" needs a "lease"'),
        ("format: tflite\nrun: [sim]\nverison: [sim]", ':4: unknown key "verison"'),
    ],
)
def test_a_wrong_entry_is_refused_at_its_line(keys, message):
    with pytest.raises(api.ConfigError, match=f"devices.yaml{message}"):
        create_backend(entry(f"backend: command\n{keys}"))


def test_the_identity_follows_the_script_and_the_version_but_not_a_log(folder):
    def identity(script, version="1.0"):
        with opened(folder, script, run=["sh", "sim.sh", "log"], version=["echo", version]) as device:
            return device.identity

    first = identity(ANSWER)
    assert (str(first), first.details["version"]) == ("sim.sh (unknown)", "1.0")
    (folder / "log").write_text("a line")
    assert identity(ANSWER) == first
    assert "its fingerprint was" in first.difference_from(identity("exit 77"))
    assert first.difference_from(identity(ANSWER, "1.1")) == 'its version was "1.0" and is now "1.1"'


def test_a_version_command_that_fails_is_a_device_error(folder):
    failing = ["sh", "-c", "echo no licence; exit 1"]
    with pytest.raises(api.DeviceError, match="status 1: no licence"), opened(folder, "", version=failing):
        pass


def test_an_emulator_is_labelled(folder):
    with opened(folder, ANSWER, emulator=True) as device:
        assert device.identity.labels == ["vendor's emulator"]


def statuses_at_once(config):
    def statuses(_):
        with api.open_device("sim", config) as device:
            return [api.judge(CASE, device.run(CASE)).status for _ in range(3)]

    with ThreadPoolExecutor() as pool:
        return [status for each in pool.map(statuses, range(2)) for status in each]


def test_without_a_lease_commands_run_side_by_side(folder):
    meet = f'touch here.$$; until test "$(ls here.* | wc -l)" -gt 1; do sleep 0.05; done; {ANSWER}'
    assert statuses_at_once(configure(folder, meet)) == ["pass"] * 6


def test_with_a_lease_they_take_turns(folder):
    alone = f"mkdir busy || exit 1; sleep 0.1; rmdir busy; {ANSWER}"
    assert statuses_at_once(configure(folder, alone, lease="board")) == ["pass"] * 6


def test_a_lease_that_is_never_free_is_not_the_devices_failure(folder):
    held = Lease("command board")
    assert held.try_acquire()
    status, message = judged(folder, ANSWER, lease="board", lease_timeout=0.1)
    held.release()
    assert status == "lost"
    assert f"(lease_timeout): board by process {os.getpid()}" in message


def test_a_whole_model_gets_its_own_file_once_for_each_input_set(folder):
    manual.write_files(ROOT / "docs" / "backends.md", folder)
    script = f'cmp "$1" net.tflite && echo >> calls && exec "{sys.executable}" sim.py "$@"'
    configure(folder, script)
    model = write_model(folder)
    np.save(folder / "two.npy", np.random.default_rng(1).uniform(-1, 1, (2, 12, 12, 3)))
    finished = run(folder, model, "--input", "two.npy", "-k", "whole", "--device", "sim")
    assert (finished.code, finished.statuses) == (0, {"pass": 1}), finished.stdout
    assert (folder / "calls").read_text() == "\n\n"
    assert harness("devices", "--device", "sim", cwd=folder).stdout.split()[:3] == ["sim", "ready", "sim.sh"]


def test_an_onnx_command_gets_an_onnx_model(folder):
    pytest.importorskip("onnxruntime")
    (folder / "sim.py").write_text("""
import sys, numpy as np, onnxruntime
model, inputs, outputs = sys.argv[1:]
assert model.endswith(".onnx")
session = onnxruntime.InferenceSession(model)
feed = {x.name: np.load(f"{inputs}/{i}.npy") for i, x in enumerate(session.get_inputs())}
np.save(f"{outputs}/0.npy", session.run(None, feed)[0])
""")
    assert judged(folder, f'exec "{sys.executable}" sim.py "$@"', format="onnx") == ("pass", "")


@pytest.fixture
def faulty(folder):
    """The manual's simulator, but for an extra 1,000 in the first element of its first output, if a float."""
    manual.write_files(ROOT / "docs" / "backends.md", folder)
    (folder / "faulty.py").write_text("""
import sys, numpy as np, sim
sim.simulate(*sys.argv[1:])
values = np.load(path := f"{sys.argv[3]}/0.npy")
if values.dtype.kind == "f":
    values.flat[0] += 1000
np.save(path, values)
""")
    configure(folder, f'exec "{sys.executable}" faulty.py "$@"')
    return folder


def test_fuzzing_finds_a_simulators_fault_and_nothing_else(faulty):
    done = harness("fuzz", "--device", "sim", "--count", 20, "--out", "out", cwd=faulty)
    results = Finished(done.returncode, done.stdout, done.stderr, faulty / "out").results
    assert done.returncode == 1
    assert all(" has 1 of " in r["message"] for r in results if r["status"] == "fail")
    assert {"pass", "fail"} <= {r["status"] for r in results} <= {"pass", "fail", "unsupported"}


def test_reduce_shrinks_a_simulators_fault(faulty):
    (faulty / "wide.mod.py").write_text('Check("abs", "float32", Op("ABS", Random([3, 4])), repeat="")')
    done = harness("reduce", "wide.mod.py", "--device", "sim", "--out", "small", cwd=faulty)
    assert done.returncode == 0, done.stderr
    (small,) = api.load(faulty / "small" / "reduced.mod.py")
    assert small.graphs[0].operands[0].array().size == 1
    with api.open_device("sim", faulty / "devices.yaml") as device:
        assert device.check(small).status == "fail"


def test_a_crash_costs_one_case(folder):
    with opened(folder, f"test -e once && {ANSWER} && exit; touch once; kill -KILL $$") as device:
        assert [api.judge(CASE, device.run(CASE)).status for _ in range(2)] == ["crash", "pass"]
