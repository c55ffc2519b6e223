"""Whole runs on the lab's boards: pools, leases, recovery, and their own libraries."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.backends.registry import create_backend
from harness.devices.leases import Lease
from harness.devices.pool import InUse
from harness.devices.stream import LinkError
from harness.devices.transport.base import Replaced
from harness.engine.session import DeviceSession, Rules
from harness.errors import DeviceError
from tests.support import tflite
from tests.support.boards import (
    NO_DRIVERS,
    board_file,
    connected,
    eventually,
    finder,
    lab_path,
    labctl,
    logins,
    prefer,
    running,
    ssh,
)
from tests.support.cli import HARNESS, call_in_lab, run, write_spec
from tests.support.graphs import entry
from tests.support.lab import needs_lab

pytestmark = needs_lab

SERIAL_NUMBER = "sys/firmware/devicetree/base/serial-number"


def targets(section):
    keys = f"backend: nnapi, accelerator: nnapi-reference, ssh: {section}, lease_timeout: 0.1"
    return create_backend(entry(f"{{{keys}}}")).targets("rack")


def form_pools():
    def columns(section):
        return {target.column: 1 + len(target.peers) for target in targets(section)}

    prefer("Host behind\n HostName 127.0.0.1\n Port 2201\n ProxyJump board2")
    assert columns("[board1, behind, board2, board3]") == {"rack/Lab Board": 2, "rack/Other": 1}
    board_file(2, "etc/os-release").write_text('PRETTY_NAME="Lab Linux 2"')
    assert columns("[board1, board2]") == {"rack/Lab Board BOARD0001": 1, "rack/Lab Board BOARD0002": 1}

    session = DeviceSession(targets("board1")[0], Rules())
    session.open()
    assert not Lease(finder("behind").discover().devices[0].identity).try_acquire()
    session.close()

    # With no number, boards with copies of one image are still told apart.
    for number in (1, 2):
        board_file(number, SERIAL_NUMBER).unlink()
    first, second = (each.identity for each in finder("[board1, board2]").discover().devices)
    assert first != second
    assert Lease(first).try_acquire()
    with pytest.raises(InUse):
        DeviceSession(targets("behind")[0], Rules()).open()


def test_boards_form_pools_and_a_lease_holds_however_one_is_reached():
    call_in_lab(form_pools, *NO_DRIVERS, "--boards", 3, "--model", "board3:Other")


def is_back(board):
    try:
        board.reconnect()
    except LinkError:
        return False
    return True


def reboot():
    board_file(1, SERIAL_NUMBER).unlink()
    with connected("board1") as board:
        board.shell("touch /tmp/before")
        board.reboot()
        eventually(lambda: is_back(board))
        assert board.shell("ls /tmp/before") == ""
        lease = Lease(finder("board1").discover().devices[0].identity)
        assert not lease.try_acquire()

        board_file(1, "usr/sbin/reboot").write_text("#!/bin/sh\necho must be root >&2; exit 1")
        with pytest.raises(DeviceError, match=r"must be root.* let sudo run `reboot`"):
            board.reboot()
        board_file(1, "etc/os-release").write_text("PRETTY_NAME=New")
        with pytest.raises(Replaced, match='is now "New'):
            board.reconnect()
        board_file(1, SERIAL_NUMBER).write_text("7")
        with pytest.raises(Replaced, match="is now another board"):
            board.reconnect()
    assert lease.try_acquire()


def test_a_rebooted_board_keeps_its_lease_and_must_be_the_same():
    call_in_lab(reboot, *NO_DRIVERS, "--boards", 1)


def test_a_dead_driver_s_board_is_rebooted_and_its_failure_keeps_the_kernel_s_log(tmp_path):
    for name in "abc":
        write_spec(tmp_path / f"specs/{name}.mod.py")
    config = "rack: {backend: nnapi, ssh: board1, reboot: true, recovery_timeout: 2}"
    lab = ["--phones", 0, "--boards", 1, "--driver", "die,op=MAXIMUM,count=1"]
    done = run(tmp_path, "specs", "--device", "rack", config=config, lab=lab)
    assert done.statuses == {"crash": 1, "pass": 2}
    assert "board1: rebooting it" in done.stderr
    (crash,) = done.with_status("crash")
    assert crash["serial"] == "board1"
    assert "the lab told this driver to crash" in done.log(crash).partition("--- kernel log ---")[2]


def use_its_libraries(folder, delegate):
    shutil.copy(delegate, board_file(1, "usr/lib/libvx_delegate.so"))
    shutil.copy(delegate, board_file(1, "opt/a 'b' $(c).so"))
    for keys in (
        {"delegate": "/usr/lib/libvx_delegate.so"},
        {"delegate": "/opt/a 'b' $(c).so", "library": "/usr/lib/libtensorflowlite_c.so"},
    ):
        before = logins(1)
        keys |= {"backend": "tflite", "ssh": {"host": "board1"}, "delegate_options": {"offset": 1}}
        _, results = tflite.run_cases(Path(folder), [tflite.add(), tflite.maximum()], json.dumps(keys))
        assert tflite.statuses(results) == ["pass", "fail"]
        assert logins(1) - before == 2  # to find it, and to use it
    assert ssh("board1", "ls .cache/npu-harness/*") == "npu-runner\n"


def test_a_library_may_be_the_board_s_own(tmp_path):
    tflite.c_library()
    arguments = [tmp_path, tflite.external_delegate()]
    call_in_lab(use_its_libraries, *NO_DRIVERS, "--boards", 1, arguments=arguments)


def be_killed(folder):
    prefer("Host behind\n HostName 127.0.0.1\n Port 2201\n ProxyJump board1")
    Path(folder, "devices.yaml").write_text("devices: {rack: {backend: nnapi, ssh: behind}}")
    labctl("--driver", "hang,op=MAXIMUM")
    command = [*HARNESS, "run", write_spec(Path(folder, "a.mod.py")), "--device", "rack"]
    with subprocess.Popen(command, cwd=folder) as process:
        eventually(lambda: "execute: MAXIMUM" in lab_path("board1/state/log").read_text())
        arguments = (Path(f"/proc/{pid}/cmdline").read_text().split("\0") for pid in running("ssh"))
        (socket,) = {Path(words[words.index("-S") + 1]) for words in arguments if "-S" in words}
        assert socket.exists()
        assert running("npu-runner")
        process.kill()
    eventually(lambda: not running("ssh", "sh", "npu-runner") and not socket.parent.exists())


def test_a_killed_run_leaves_no_ssh_and_no_runner(tmp_path):
    call_in_lab(be_killed, "--phones", 0, "--boards", 1, arguments=[tmp_path])
