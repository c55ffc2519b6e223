"""The adb transport, against the real server and daemon where that can be done."""

import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness.devices.stream import LinkError
from harness.devices.transport.adb import server as adb
from harness.devices.transport.adb.discovery import survey
from harness.devices.transport.adb.phone import HOME, Phone
from harness.devices.transport.adb.server import AdbServer
from tests.support.cli import call_in_lab
from tests.support.lab import needs_lab


def the_phone():
    (info,) = survey(AdbServer())
    return Phone(info)


def shell(command):
    return subprocess.run(
        ["adb", "shell", command], capture_output=True, text=True, check=True
    ).stdout.strip()


def push_once_and_mend():
    phone = the_phone()
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "tool")
        file.write_bytes(bytes(range(256)) * 1000)
        path = phone.install(file)
        first = shell(f"stat -c '%i %y' {path}")
        assert phone.install(file) == path
        assert shell(f"stat -c '%i %y' {path}") == first
        shell(f"echo damage >> {path}")
        assert phone.install(file) == path
        assert shell(f"stat -c %s {path}") == "256000"
        assert shell(f"ls {path.rpartition('/')[0]}") == "tool"


@needs_lab
def test_a_file_is_pushed_once_and_again_only_if_its_hash_is_wrong():
    call_in_lab(push_once_and_mend)


def pass_text_through():
    text = "a b; $(touch /data/local/tmp/x) `id` \"'é"
    stream = the_phone().start(["sh", "-c", 'echo "$1|$NAME"; echo noise >&2', "-", text], {"NAME": text})
    assert stream.finish() == (0, f"{text}|{text}\n")
    assert shell("ls /data/local/tmp") == ""


@needs_lab
def test_arguments_and_environment_reach_the_phone_as_text():
    call_in_lab(pass_text_through)


def echo_a_lot():
    data = bytes(range(256)) * 40_000
    stream = the_phone().start(["cat"], {})
    stream.send(data)
    echoed = b""
    while len(echoed) < len(data):
        echoed += stream.receive(30)
    assert echoed == data


@needs_lab
def test_a_stream_carries_every_byte_both_ways_without_deadlock():
    call_in_lab(echo_a_lot)


def stay_awake():
    setting = "settings get global stay_on_while_plugged_in"
    shell("settings put global stay_on_while_plugged_in 2")
    phone = the_phone()
    phone.attend()
    phone.attend()
    assert shell(setting) == "7"
    phone.close()
    assert shell(setting) == "2"
    # A shell that is killed outright, as in a reboot, cannot put it back, so the next one does.
    killed, phone = the_phone(), the_phone()
    killed.attend()
    shell(f"kill -9 $(cat {HOME}/awake.owner)")
    phone.attend()
    phone.close()
    assert shell(setting) == "2"
    phone = the_phone()
    phone.attend()
    phone._awake.close()  # as when the harness is killed
    assert shell(f"for i in $(seq 100); do [ $({setting}) = 2 ] && break; sleep 0.1; done; {setting}") == "2"


@needs_lab
def test_the_phone_is_kept_awake_and_its_setting_is_put_back():
    call_in_lab(stay_awake)


def test_a_frozen_server_meets_our_deadline():
    with socket.create_server(("127.0.0.1", 0)) as frozen, pytest.raises(LinkError, match="listing devices"):
        AdbServer("127.0.0.1", frozen.getsockname()[1], seconds=0.2).attached()


def test_a_named_server_that_is_down_is_reported_and_none_is_started(monkeypatch):
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: pytest.fail("a server was started"))
    with (
        socket.socket() as reserved,
        pytest.raises(LinkError, match=r"no adb server answers at 127\.0\.0\.1"),
    ):
        reserved.bind(("127.0.0.1", 0))
        AdbServer("127.0.0.1", reserved.getsockname()[1]).attached()


def test_output_that_is_cut_short_is_an_error():
    with socket.create_server(("127.0.0.1", 0)) as server:
        stream = adb.ShellStream(socket.create_connection(server.getsockname()))
        with server.accept()[0] as daemon:
            daemon.sendall(b"\x01\x04\x00\x00\x00half")
        with pytest.raises(LinkError, match="connection closed"):
            stream.finish()
