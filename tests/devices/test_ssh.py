"""The parts of the SSH transport that need no board."""

import json
import pickle
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness.backends.runner.settings import read_library
from harness.backends.tflite.library import Candidates
from harness.devices.transport.ssh import SshFinder, distinct, openssh
from harness.devices.transport.ssh.board import hottest
from harness.devices.transport.ssh.hosts import Host
from harness.devices.transport.ssh.identity import parse
from harness.devices.transport.ssh.kernel_log import KernelLog
from harness.errors import ConfigError, DeviceError
from tests.support.boards import finder
from tests.support.graphs import entry


@pytest.mark.parametrize(
    ("section", "hosts"),
    [
        ("imx8", [Host("imx8")]),
        ("[a, b, a]", [Host("a"), Host("b")]),
        ("{host: [a, me@b:22], user: root, port: 2222}", [Host("a", "root", 2222), Host("b", "me", 22)]),
        ("[{host: a}, {host: b, port: 23}]", [Host("a"), Host("b", port=23)]),
        ("{host: 'ssh://me@corp@[fe80::1%eth0]:24'}", [Host("fe80::1%eth0", "me@corp", 24)]),
        ("{host: 'root@fd00::7'}", [Host("fd00::7", "root")]),
    ],
)
def test_ways_to_name_hosts(section, hosts):
    assert pickle.loads(pickle.dumps(finder(section))).hosts == hosts
    assert finder(json.dumps(list(map(str, hosts)))).hosts == hosts


@pytest.mark.parametrize("key", ["host", "user"])
@pytest.mark.parametrize(
    "text", ["-oProxyCommand=x", "a b", "it's", 'a"b', "$(x)", "`x`", "a;b", "a\nb", "-l@a"]
)
def test_a_name_that_ssh_could_take_for_an_option_or_hand_to_a_shell_is_refused(key, text):
    with pytest.raises(ConfigError, match=r"devices\.yaml:1: (?s:.*) cannot name a"):
        finder(json.dumps({"host": "a", key: text}))


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ("{}", 'needs a "host"'),
        ("[]", "is an empty list; name a board"),
        ("{host: 'a, b'}", "write several as a list"),
        ("{host: 'a:ssh'}", '"ssh" in the host "a:ssh" is not a port number'),
        ("{host: a, password: b}", 'unknown key "password"'),
        ("{host: a, folder: 'b:c'}", "goes into search paths"),
    ],
)
def test_bad_sections(section, message):
    with pytest.raises(ConfigError, match=message):
        finder(section)


@pytest.fixture
def tools(tmp_path, monkeypatch):
    """A folder that is all of PATH. The function puts an `ssh` there that only gives its version."""

    def install(version):
        (tmp_path / "ssh").write_text(f"#!/bin/sh\necho '{version}' >&2\n")
        (tmp_path / "ssh").chmod(0o755)

    monkeypatch.setenv("PATH", str(tmp_path))
    openssh.version.cache_clear()
    yield install
    openssh.version.cache_clear()


def test_no_ssh_and_another_ssh_are_named(tools):
    with pytest.raises(DeviceError, match=r"a: cannot run ssh: .* Install OpenSSH's client"):
        finder("a").discover()
    tools("Dropbear v2022.83")
    assert "is not OpenSSH's" in SshFinder.checkup().tool


@pytest.mark.parametrize(("release", "newer"), [("7.4p1", 0), ("8.2p1", 1), ("10.0p2", 2)])
def test_ssh_gets_only_settings_that_it_knows_and_none_on_host_keys(tools, release, newer):
    tools(f"OpenSSH_{release} Debian-1, OpenSSL 3.0.1")
    command = openssh.master_command(Host("a"), Path("control"))
    assert len({"-oRemoteCommand=none", "-oSessionType=default"} & set(command)) == newer
    assert "-oBatchMode=yes" in command
    assert command[-3:] == ["--", "a", "sh"]
    assert not [word for word in command if "HostKey" in word or "KnownHosts" in word]


@pytest.mark.parametrize(
    ("machine", "elf_class", "loaders", "abis"),
    [
        ("aarch64", 2, "aarch64.so.1", ["linux-aarch64"]),
        ("aarch64", 2, "aarch64.so.1 armhf.so.3", ["linux-aarch64", "linux-armv7l"]),
        ("aarch64", 1, "armhf.so.3", ["linux-armv7l"]),
        ("aarch64", 1, "aarch64.so.1 armhf.so.3", ["linux-armv7l", "linux-aarch64"]),
        ("armv8l", 1, "armhf.so.3", ["linux-armv7l"]),
        ("aarch64", 2, "", ["linux-aarch64 without glibc (it lacks ld-linux-aarch64.so.1)"]),
        ("riscv64", 2, "", ["linux-riscv64"]),
    ],
)
def test_the_abi_is_the_userland_s(machine, elf_class, loaders, abis):
    lines = [f"machine={machine}", f"class={elf_class}", *(f"loader=ld-linux-{x}" for x in loaders.split())]
    assert list(parse("\n".join(lines), Host("a")).abis) == abis


@pytest.mark.parametrize(
    ("listing", "identity"),
    [
        ("serial=0000000000000000\nserial=1a2b\nmac=00:04:9f:00:00:01", "EVK 1a2b"),
        ("serial=0123456789ABCDEF\nmac=02:00:00:00:00:01\nmac=00:04:9f:00:00:01", "EVK 00:04:9f:00:00:01"),
        ("serial=\nmac=a6:12:34:56:78:9a\nmac=00:00:00:00:00:00", "EVK first"),
    ],
)
def test_an_identity_is_never_a_placeholder_or_a_made_up_address(listing, identity):
    assert parse(f"model=EVK \nboot=first\n{listing}", Host("a")).identity == identity


def test_a_board_with_two_names_is_one_and_two_with_one_serial_number_are_two():
    board = parse("model=EVK\nserial=7\nboot=first", Host("a"))
    alias, twin = replace(board, host=Host("b")), replace(board, host=Host("c"), boot="second")
    assert distinct([board, alias]) == [board]
    assert [each.identity for each in distinct([board, alias, twin])] == ["EVK first", "EVK second"]


def test_the_hottest_sensor_that_works_counts():
    assert hottest("cpu 61500\ngpu 48000\nPMIC-Die 100000\ncv0 -256000\nbroken 250000\nnpu\n") == 61.5
    assert hottest("\n") is None


def test_a_failure_gets_the_kernel_s_recent_lines(monkeypatch):
    now = [0]
    monkeypatch.setattr("harness.clock.now", lambda: now[0])

    def showing(text, code=0):
        return SimpleNamespace(run=lambda script: (code, text))

    log = KernelLog()
    log.start(showing("boot\nusb\n"))
    assert log.read(showing("boot\nusb\n")) == "(nothing new)"
    assert log.read(showing("usb\nhang\n")) == log.read(showing("usb\nhang\n")) == "hang"
    now[0] = 10
    assert log.read(showing("hang\nreset\n")) == "reset"
    assert "not permitted; log in as root" in log.read(showing("not permitted\n", code=1))


def test_whose_library_a_path_is(tmp_path, monkeypatch):
    (ours := tmp_path / "libours.so").touch()

    def library(path, way="ssh: a"):
        return read_library(entry(f"{{{way}, library: {path}}}", folder=tmp_path).options, "library")

    assert library(ours) == library("libours.so") == ours
    assert library("/opt/vendor/lib.so") == library("/opt/vendor/lib.so", "adb: {}") == "/opt/vendor/lib.so"
    assert library("/opt/vendor/lib.so", "abi: x86_64") == Path("/opt/vendor/lib.so")
    assert library("libs/gone.so") == tmp_path / "libs/gone.so"
    monkeypatch.setattr("os.path.lexists", lambda path: True)
    for path in ("/usr/lib/libvx_delegate.so", "/lib/aarch64-linux-gnu/lib.so", "/usr/local/lib/lib.so.2"):
        assert library(path) == path
        assert Candidates.read(entry(f"{{ssh: a, library: {path}}}").options) == Candidates((), (path,))
    assert isinstance(library("/usr/lib/python3/site-packages/lib.so"), Path)
