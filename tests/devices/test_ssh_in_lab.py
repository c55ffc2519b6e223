"""The SSH transport, against the real ssh and sshd of the lab."""

import json
import os
import random
import signal
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from harness.devices.stream import LinkError
from harness.errors import DeviceError
from tests.support.boards import (
    NO_DRIVERS,
    board_file,
    connected,
    eventually,
    finder,
    lab_path,
    log_in_with,
    logins,
    prefer,
    running,
)
from tests.support.cli import call_in_lab
from tests.support.lab import needs_lab

pytestmark = needs_lab

AWKWARD = """-a b 'c' "d" $(touch ran) `touch ran` \\n * é"""


def on_board(path):
    return board_file(1, path.lstrip("/"))


def output_of(stream):
    output = b""
    with closing(stream), pytest.raises(LinkError):
        while True:
            output += stream.receive(1)
    return output.decode()


def refusal(section, keys=""):
    with pytest.raises(DeviceError) as caught:
        finder(section, keys).discover()
    return str(caught.value)


def be_refused(folder):
    known, asked = lab_path("ssh/known_hosts"), Path(folder, "asked")
    (askpass := Path(folder, "askpass")).write_text(f"#!/bin/sh\ntouch '{asked}'\necho yes\n")
    askpass.chmod(0o755)
    os.environ.update(SSH_ASKPASS=str(askpass), SSH_ASKPASS_REQUIRE="force")
    assert "never asks for a password" in (message := refusal("board2"))
    assert "`ssh-copy-id board2`" in message
    assert "board3: nothing listens there" in refusal("board3")
    assert "the name is unknown" in refusal("no..name")  # which no resolver is asked about
    found = finder("[board3, board1]").discover()
    assert ([each.name for each in found.devices], len(found.left_out)) == (["board1"], 1)

    prefer(
        "Host behind\n HostName 127.0.0.1\n Port 2201\n ProxyJump board1\nHost mute\n ProxyCommand sleep 99"
    )
    assert "did not answer ssh within 0.5 s (link_timeout)" in refusal("mute", "link_timeout: 0.5")
    other_key = f"[127.0.0.1]:2201 {lab_path('ssh/user_key.pub').read_text()}"
    for keys, words in ((other_key, "has changed. If you expect that"), ("", "is not known. Run `ssh")):
        known.write_text(keys)
        assert words in refusal("board1")
        assert words in refusal("behind")
        assert known.read_text() == keys
    assert not asked.exists()
    eventually(lambda: not running("ssh", "sleep"))


def test_each_refusal_gives_the_way_out_and_nobody_is_asked_anything(tmp_path):
    states = ["--state", "board2:unauthorized", "--state", "board3:offline"]
    call_in_lab(be_refused, *NO_DRIVERS, "--boards", 3, *states, arguments=[tmp_path])


def work_through_an_awkward_login(folder):
    # As with csh or fish, a script for sh would not get through this login shell.
    log_in_with(1, """printf 'Welcome\\377'; echo oops >&2; [ "$*" = "-c sh" ] && exec sh""")
    prefer(f"""Host board1
        ProxyJump board2
        ControlMaster auto
        ControlPath {folder}/theirs
        ControlPersist 600
        RequestTTY force
        RemoteCommand tmux attach
        SessionType none
        StdinNull yes
        ForkAfterAuthentication yes
        PermitLocalCommand yes
        LocalCommand touch {folder}/ran
        LocalForward 2202 127.0.0.1:2201
        ExitOnForwardFailure yes
        LogLevel DEBUG3""")
    (long := Path(folder, "long " * 40)).mkdir()
    os.environ["TMPDIR"] = str(long)
    os.chdir(folder)
    (file := Path(folder, AWKWARD)).write_bytes(random.Random(0).randbytes(3_000_000))
    with connected(json.dumps({"host": "board1", "folder": AWKWARD})) as board:
        path = board.install(file)
        assert path.startswith(f"/home/lab/{AWKWARD}/npu-harness/")
        assert on_board(path).read_bytes() == file.read_bytes()
        assert on_board(f"{board.install_folder([file])}/{AWKWARD}").samefile(on_board(path))
        command = ["sh", "-c", 'printf "%s|%s" "$0" "$VALUE"', AWKWARD]
        assert output_of(board.start(command, {"VALUE": f"{AWKWARD}\n}}"})) == f"{AWKWARD}|{AWKWARD}\n}}"
        assert board.shell("printf one; cat; echo two >&2; exit 3") == "one"
        assert board.shell("if ('") == ""
        assert not on_board("home/lab/ran").exists()
    assert logins(1) == logins(2) == 2  # to find it, and to use it
    assert not {"ran", "theirs"} & {each.name for each in Path(folder).iterdir()}
    eventually(lambda: not running("ssh"))


def test_text_stays_text_through_a_jump_host_a_noisy_login_and_settings_made_for_logging_in(tmp_path):
    call_in_lab(work_through_an_awkward_login, *NO_DRIVERS, "--boards", 2, arguments=[tmp_path])


def push(folder):
    (file := Path(folder, "lib.so")).write_bytes(bytes(200_000))
    with connected("board1") as board:
        there = on_board(path := board.install(file))
        first = there.stat().st_ino
        (remnant := there.with_name("0.part")).touch()
        assert (board.install(file), there.stat().st_ino, remnant.exists()) == (path, first, False)
        there.write_bytes(b"damaged")
        assert (board.install(file), there.read_bytes()) == (path, file.read_bytes())
        file.write_bytes(bytes(200_001))
        assert board.install(file) != path

    mounts = "mount -t tmpfs -o noexec none /home/lab/.cache; mount -t tmpfs -o size=64k none /var/tmp"
    log_in_with(1, f"exec unshare -rm sh -c '{mounts}; exec sh'")
    with connected("board1") as board:
        assert board.install(file).startswith("/tmp/npu-harness-")
    for place, problem in (("~/.cache", "is mounted noexec"), ("/var/tmp", "has 0.1 MB free")):
        message = f"no place for lib.so .*{problem}. Make room, or name"
        with (
            connected(f"{{host: board1, folder: {place}}}") as board,
            pytest.raises(DeviceError, match=message),
        ):
            board.install(file)


def test_a_file_is_pushed_once_and_where_it_can_run(tmp_path):
    call_in_lab(push, *NO_DRIVERS, "--boards", 1, arguments=[tmp_path])


def lose_the_link():
    with connected("board1", "link_timeout: 2") as board:
        before = set(running("sshd", "sshd-session"))
        stream = board.start(["cat"], {})
        eventually(lambda: running("cat"))
        (stray,) = running("cat")
        # With these stopped the board never learns that the connection has closed, as when a cable is pulled.
        listener = min(before)
        for pid in set(running("sshd", "sshd-session")) - {listener}:
            os.kill(pid, signal.SIGSTOP)
        with pytest.raises(LinkError, match="link_timeout"):
            board.ping()
        stream.close()
        assert running("cat") == [stray]
        board.reconnect()
        eventually(lambda: not running("cat"))

    config = board_file(1, "etc/ssh/sshd_config")
    config.write_text(f"{config.read_text()}MaxSessions 1\n")
    os.kill(listener, signal.SIGHUP)
    eventually(lambda: subprocess.run(["ssh", "-n", "board1", "true"]).returncode == 0)
    with connected("board1") as board, pytest.raises(LinkError, match="Raise MaxSessions"):
        board.start(["cat"], {})


def test_a_program_that_a_lost_link_left_behind_is_ended():
    call_in_lab(lose_the_link, *NO_DRIVERS, "--boards", 1)
