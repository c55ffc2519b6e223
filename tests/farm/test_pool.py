"""Several phones, several servers and several runs, in the lab."""

import copy
import json
import os
import subprocess
import threading
from pathlib import Path

import pytest

from harness import api
from harness.backends.registry import create_backend
from harness.devices.config import load_config
from scripts.virtual_lab.mishaps import Victim
from scripts.virtual_lab.options import Phone
from tests.support.cli import HARNESS, call_in_lab, harness, run, write_spec
from tests.support.features import FEATURES, feature_cases
from tests.support.lab import needs_lab

pytestmark = needs_lab

FIRST, SECOND, THIRD = (Phone(number, "").address for number in (1, 2, 3))


def adb(*words):
    return subprocess.run(
        ["adb", *map(str, words)], capture_output=True, text=True, check=True
    ).stdout.strip()


def configure(folder, keys):
    path = Path(folder, "devices.yaml")
    path.write_text(f"devices:\n  pixel: {{backend: nnapi, {keys}}}\n")
    return path


def targets(folder, keys):
    return create_backend(load_config(configure(folder, keys)).entries["pixel"]).targets("pixel")


def lab_file(number, name):
    return Path(os.environ["LAB_DIR"], str(number), name)


def update(number, build):
    properties = lab_file(number, "system/build.prop")
    properties.write_text(properties.read_text() + f"ro.build.fingerprint={build}\n")


def serials(target):
    return [backend._phones[0].name for backend in (target.backend, *target.peers)]


def find_columns(folder):
    def columns(keys="adb: {}"):
        return {target.column: serials(target) for target in targets(folder, keys)}

    assert columns() == {"pixel/Other": [THIRD], "pixel/Pixel Lab": [FIRST, SECOND]}
    update(1, "new")
    split = {"pixel/Pixel Lab LAB0001": [FIRST], "pixel/Pixel Lab LAB0002": [SECOND]}
    assert columns("adb: {model: Pixel*}") == split
    update(2, "new")
    assert columns() == {"pixel/Other": [THIRD], "pixel/Pixel Lab": [FIRST, SECOND]}

    # A second server reaches phone 2 as well, and a third is down.
    usual = os.environ["ANDROID_ADB_SERVER_PORT"]
    adb("-P", 7001, "connect", SECOND)
    (target,) = targets(folder, "adb: [{port: 7001}, {model: Pixel*}, {port: 7002}]")
    assert serials(target) == [f"{FIRST}@127.0.0.1:{usual}", f"{SECOND}@127.0.0.1:7001"]
    assert target.remarks == ("left out: no adb server answers at 127.0.0.1:7002: Connection refused",)

    threading.Thread(
        target=Victim(lab_file(3, "").parent, Phone(3, "")).freeze_daemon, args=[900], daemon=True
    ).start()
    (target,) = targets(folder, "adb: {}, link_timeout: 900, accelerator: all")
    assert (target.column, serials(target)) == ("pixel/Pixel Lab/lab-npu", [FIRST, SECOND])
    assert f"{THIRD} (Other, unresponsive)" in target.remarks[0]


def test_columns_follow_model_and_build_on_any_server_and_a_frozen_phone_is_left_out(tmp_path):
    call_in_lab(find_columns, "--phones", "3", "--model", "3:Other", arguments=[tmp_path])


def contend(folder):
    folder = Path(folder)
    (target,) = targets(folder, "adb: {}")
    first = copy.copy(target.backend).__enter__()
    log = lab_file(1, "state/log").read_text()
    done = run(folder, FEATURES, "--device", "pixel")
    assert (done.code, {result["serial"] for result in done.results}) == (0, {SECOND})
    assert not done.run["problems"]
    assert lab_file(1, "state/log").read_text() == log
    assert not first.wanted_elsewhere

    second = copy.copy(target.peers[0]).__enter__()
    assert "pixel  in use" in harness("devices", "--device", "pixel", cwd=folder).stdout
    # It is the same phone through another server.
    adb("-P", 7001, "connect", FIRST)
    configure(folder, "adb: {port: 7001}, lease_timeout: 0.2, accelerator: all")
    done = run(folder, FEATURES, "--device", "pixel")
    assert done.code == 3
    assert f"in use, still after 0.2 s (lease_timeout): {FIRST} by process {os.getpid()}" in done.stderr

    configure(folder, "adb: {}")
    command = [*HARNESS, "run", FEATURES, "--device", "pixel", "--out", "waited"]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as waiter:
        assert any("waiting up to 600 s for a phone" in line for line in waiter.stderr)
        assert second.wanted_elsewhere
        second.close()
        waiter.communicate()
    assert waiter.returncode == 0
    assert not first.wanted_elsewhere


def test_runs_share_no_phone_and_wait_only_when_all_are_held(tmp_path):
    call_in_lab(contend, "--phones", "2", arguments=[tmp_path])


def test_entries_on_one_phone_take_turns_and_one_crash_costs_one_case(tmp_path):
    config = "a: {backend: nnapi, adb: {}}\n  b: {backend: nnapi, adb: {}}"
    lab = ["--driver", "crash,op=IF,count=1", "--driver", "slow,seconds=0.02"]
    done = run(tmp_path, FEATURES, "--device", "a,b", lab=lab, config=config)
    assert done.statuses == {"pass": 2 * len(feature_cases()) - 1, "crash": 1}
    assert done.log(*done.with_status("crash")).count("npu-harness: begin") == 1


def reboot_and_replace(folder):
    case = feature_cases()[0]
    with api.open_device("pixel", configure(folder, "adb: {}, recovery_timeout: 2, reboot: true")) as device:
        subprocess.run(["labctl", "--driver", "die,count=1"], check=True)
        assert [device.check(case).status for _ in range(2)] == ["crash", "pass"]
        assert lab_file(1, "state/reboots").read_text() == "\n"
        update(1, "new")
        adb("kill-server")
        judgement = device.check(case)
        assert (judgement.status, judgement.message.endswith('and is now "new"')) == ("lost", True)
    # A phone with another build gets no runner, but its setting is put back.
    for _ in range(100):
        if (setting := adb("shell", "settings get global stay_on_while_plugged_in")) == "0":
            break
    assert setting == "0"


def test_a_reboot_revives_a_driver_and_another_build_is_never_used(tmp_path):
    call_in_lab(reboot_and_replace, arguments=[tmp_path])


def rest(folder):
    said = []

    def cool_down(message):
        said.append(message)
        adb("-s", FIRST, "shell", "dumpsys battery reset")

    adb("-s", FIRST, "shell", "dumpsys battery set temp 470")
    (target,) = targets(folder, "adb: {}, rest_timeout: 0.5")
    target.backend.announce = cool_down
    with copy.copy(target.backend):
        assert said == [f"{FIRST}: resting for up to 0.5 s: it is at 47 °C, over 45 °C (max_temperature)"]
    adb("-s", FIRST, "shell", "dumpsys battery set level 3")
    with pytest.raises(api.DeviceError, match=r"\(rest_timeout\), its battery is at 3%"):
        copy.copy(targets(folder, "adb: {}, rest_timeout: 0.5")[0].backend).__enter__()
    with copy.copy(targets(folder, "adb: {}")[0].roaming) as backend:
        assert backend.identity.details["serial"] == SECOND


def test_a_hot_or_flat_phone_rests_and_is_passed_over_if_that_does_not_help(tmp_path):
    call_in_lab(rest, "--phones", "2", arguments=[tmp_path])


HOSTILE = """a b; $(touch x) `touch x` "q" 'q' \\"""


def run_hostile_text(folder):
    folder = Path(folder, HOSTILE)
    spec = write_spec(folder / f"{HOSTILE}.mod.py", expected=(0, 0))
    library = folder / f"{HOSTILE}.so"
    library.write_bytes(
        subprocess.check_output(["adb", "exec-out", "cat /system/lib64/libneuralnetworks.so"])
    )
    entry = {
        "backend": "nnapi",
        "adb": {"serial": HOSTILE, "model": HOSTILE},
        "library": str(library),
        "env": {"TEXT": HOSTILE},
    }
    config = folder / "devices.yaml"
    config.write_text(json.dumps({"devices": {HOSTILE: entry}}))
    with api.open_device(HOSTILE, config):
        environments = adb("shell", "cat /proc/[0-9]*/environ; true").split("\0")
        assert f"TEXT={HOSTILE}" in environments
    done = run(folder, spec, "--device", HOSTILE)
    (result,) = done.results
    assert (result["device"], result["status"]) == (HOSTILE, "fail")
    pushed = {path.name for path in lab_file(1, "data/local/tmp").rglob("*") if path.is_file()}
    assert pushed == {"npu-runner", library.name}
    assert not list(folder.parent.rglob("x"))


def test_quotes_spaces_and_substitutions_reach_the_phone_as_text(tmp_path):
    call_in_lab(run_hostile_text, "--serial", HOSTILE, "--model", HOSTILE, arguments=[tmp_path])
