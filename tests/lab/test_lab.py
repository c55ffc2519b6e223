"""The lab as a command: its processes, its phones and its confinement."""

import os
import shutil
import signal
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.lab import LAB, lab_command, lab_environment, needs_lab, run_in_lab

pytestmark = needs_lab


def start(command, *options, **arguments):
    arguments = {"env": lab_environment(), "stdin": subprocess.PIPE, "stdout": subprocess.PIPE, **arguments}
    return subprocess.Popen(lab_command(command, *options), text=True, start_new_session=True, **arguments)


def processes_in(namespace):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if str((process / "ns/net").readlink()) == namespace:
                found.append((process / "comm").read_text().strip())
    return found


def test_the_command_keeps_its_folder_input_environment_and_files(tmp_path):
    script = 'pwd; cat; echo "$GIVEN" "${ANDROID_SERIAL-none}"; echo kept > file; exit 7'
    given = {"GIVEN": "a b", "ANDROID_SERIAL": "elsewhere"}
    done = run_in_lab(script, cwd=tmp_path, input="typed\n", env=given)
    assert (done.returncode, done.stdout, done.stderr) == (7, f"{tmp_path}\ntyped\na b none\n", "")
    assert (tmp_path / "file").read_text() == "kept\n"


@pytest.mark.parametrize(("command", "code"), [("kill -9 $$", 137), (["no-such-thing"], 127), (["/"], 126)])
def test_exit_codes(command, code):
    assert run_in_lab(command, "--phones", 0).returncode == code


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_arrives_once_while_the_phones_are_up(send, number):
    script = f"""if True:
        import os, signal
        signal.pthread_sigmask(signal.SIG_BLOCK, [{number}])
        print("ready", flush=True)
        signal.sigwait([{number}])
        os.system("adb shell getprop ro.product.model")
        print(len(signal.sigpending()))
        raise SystemExit(9)"""
    with start([sys.executable, "-c", script]) as lab:
        assert lab.stdout.readline() == "ready\n"
        send(lab.pid, number)
        assert (lab.stdout.read(), lab.wait()) == ("Pixel Lab\n0\n", 9)


@pytest.mark.parametrize("killed", [False, True])
def test_nothing_is_left_running(killed):
    script = "setsid sleep 600 >/dev/null & readlink /proc/self/ns/net; read line"
    with start(script, "--phones", 2) as lab:
        namespace = lab.stdout.readline().strip()
        assert processes_in(namespace).count("adbd") == 2
        # Holding the namespace stops another lab from getting its number.
        child = Path(f"/proc/{lab.pid}/task/{lab.pid}/children").read_text().split()[0]
        first = Path(f"/proc/{child}/task/{child}/children").read_text().split()[0]
        held = os.open(f"/proc/{first}/ns/net", os.O_RDONLY)
        if killed:
            lab.kill()
            lab.wait()
    deadline = time.monotonic() + 30
    while killed and processes_in(namespace) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert processes_in(namespace) == []
    os.close(held)


def test_labs_run_side_by_side():
    script = "echo ready; read line; adb shell getprop ro.product.model"
    labs = {model: start(script, "--model", model) for model in ("One", "Two")}
    assert [lab.stdout.readline() for lab in labs.values()] == ["ready\n"] * 2
    assert [lab.communicate("\n")[0] for lab in labs.values()] == ["One\n", "Two\n"]


def test_adb_shows_each_state():
    options = ("--phones", 3, "--state", "2:unauthorized", "--state", "3:offline")
    rows = [line.split() for line in run_in_lab("adb devices -l", *options).stdout.strip().splitlines()[1:]]
    assert [row[1] for row in rows] == ["device", "unauthorized", "offline"]
    assert "model:Pixel_Lab" in rows[0]
    assert run_in_lab("adb devices", "--phones", 0).stdout.strip() == "List of devices attached"


def test_each_phone_has_its_own_properties_and_files():
    script = """
        adb -s 127.0.0.1:5601 shell 'echo one > /data/local/tmp/file; getprop ro.serialno'
        adb -s 127.0.0.1:5602 shell 'ls /data/local/tmp; getprop ro.serialno; getprop | grep simulated'
        cat "$LAB_DIR/1/data/local/tmp/file"
    """
    serial = "a 'b'; $(c)"
    lines = run_in_lab(script, "--phones", 2, "--serial", f"2:{serial}").stdout.splitlines()
    assert lines == ["LAB0001", serial, "[ro.npu_harness.simulated]: [1]", "one"]


def test_the_phones_commands():
    script = """
        echo "${KSH_VERSION%% R*}"
        settings get global stay_on_while_plugged_in
        settings put global stay_on_while_plugged_in 7
        settings get global stay_on_while_plugged_in
        settings get global unknown
        logcat -b main -b crash -v threadtime -T 1 |&
        read -p banner
        input keyevent KEYCODE_WAKEUP
        while read -p line && [[ $line != *WAKEUP ]]; do :; done
        echo "${line#* I }"
        kill $!
    """
    lines = run_in_lab(["adb", "shell", script]).stdout.splitlines()
    assert lines == ["@(#)MIRBSD KSH", "0", "7", "null", "Input   : keyevent KEYCODE_WAKEUP"]


def test_labctl_changes_rules_while_the_phones_run():
    script = """
        rules() { cat "$LAB_DIR/$1/state/rules.json" 2>/dev/null | grep -c '"hang"'; }
        labctl --driver 2:hang; rules 1; rules 2
        labctl --reset 1; rules 2
        labctl --reset; rules 2
        labctl --driver 3:hang; echo $?
    """
    done = run_in_lab(script, "--phones", 2)
    assert done.stdout.split() == ["0", "1", "1", "0", "125"]
    assert "there is no phone 3" in done.stderr


def test_confinement(tmp_path):
    (tmp_path / "private").touch()
    make_vsock = "import socket; socket.socket(socket.AF_VSOCK)"
    inspection = f"""
        readlink /proc/self/ns/net; readlink /proc/self/ns/pid
        sed -n 's/:.*//p' /proc/net/dev | xargs
        {Path(sys.executable).resolve()} -c '{make_vsock}' 2>&1 | tail -n 1 | cut -d : -f 1
    """
    script = f"""
        sh -c "$INSPECTION"; adb shell "$INSPECTION"
        adb shell 'test -e {tmp_path}/private; echo $?'
        adb shell 'test -w /usr -o -w /system/bin -o -w {LAB.parent}; echo $?'
        adb shell grep CapEff /proc/self/status
    """
    lines = run_in_lab(script, env={"INSPECTION": inspection}).stdout.splitlines()
    outside = [str(Path("/proc/self/ns", kind).readlink()) for kind in ("net", "pid")]
    command, phone = lines[:4], lines[4:8]
    assert outside[0] != command[0] == phone[0]
    assert len({outside[1], command[1], phone[1]}) == 3
    assert command[2:] == phone[2:] == ["lo", "PermissionError"]
    assert lines[8:] == ["1", "1", "CapEff:\t0000000000000000"]


def test_a_board_is_confined_and_its_keys_are_its_lab_s(tmp_path):
    (tmp_path / "private").touch()
    script = f"""
        readlink /proc/self/ns/net; readlink /proc/self/ns/pid; ssh board1 "$INSPECTION"
        ssh board1 'test -e {tmp_path}/private || touch {LAB.parent} || touch /system/tools; echo $?'
        ssh board1 grep CapEff /proc/self/status
        ssh -G board1 | grep -c '~/.ssh/id_\\|/.ssh/known_hosts'
        cat "$LAB_DIR/ssh/user_key.pub"
    """
    inspection = f"""
        readlink /proc/self/ns/net; readlink /proc/self/ns/pid
        {Path(sys.executable).resolve()} -c 'import socket; socket.socket(socket.AF_VSOCK)' 2>&1 | tail -n 1
    """
    options = ("--phones", 0, "--boards", 1)
    lines = run_in_lab(script, *options, env={"INSPECTION": inspection}).stdout.splitlines()
    assert str(Path("/proc/self/ns/net").readlink()) != lines[0] == lines[2]
    assert lines[1] != lines[3]
    assert lines[4].startswith("PermissionError")
    assert lines[5:8] == ["1", "CapEff:\t0000000000000000", "0"]
    assert lines[8] != run_in_lab('cat "$LAB_DIR/ssh/user_key.pub"', *options).stdout.strip() != ""


def test_first_runs_at_once_from_a_checkout_elsewhere(tmp_path):
    scripts = shutil.copytree(
        LAB.parent, tmp_path / "a checkout", ignore=shutil.ignore_patterns("__pycache__")
    )
    before = sorted(scripts.rglob("*"))
    environment = lab_environment(XDG_CACHE_HOME=tmp_path / "a cache")
    word = uuid.uuid4().hex
    command = [scripts / "lab", "--", "adb", "shell", "echo", word]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    labs = [subprocess.Popen(command, env=environment, text=True, **pipes) for _ in range(2)]
    outputs, errors = zip(*(lab.communicate() for lab in labs), strict=True)
    if "apt cannot find" in errors[0] and os.environ.get("CI") != "true":
        pytest.skip("apt's mirror cannot be reached")
    assert outputs == (f"{word}\n",) * 2, errors
    assert "".join(errors).count("downloading adbd") == 1
    assert sorted(scripts.rglob("*")) == before
