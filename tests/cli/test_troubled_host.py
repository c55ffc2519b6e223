"""Bad paths, full disks and adb's variables each get a message that names the cause."""

import errno
import re
import resource
import subprocess

import pytest

from harness.cli import main
from harness.devices.transport.adb import AdbFinder
from harness.devices.transport.adb.server import AdbServer
from harness.errors import ConfigError
from tests.support.cli import HARNESS, harness, run, write_spec
from tests.support.lab import needs_lab, run_in_lab

VARIABLES = (
    "ADB_SERVER_SOCKET",
    "ANDROID_ADB_SERVER_ADDRESS",
    "ANDROID_ADB_SERVER_HOST",
    "ANDROID_ADB_SERVER_PORT",
)


def with_room_for(size, folder, *words):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    done = subprocess.run([*HARNESS, *words], cwd=folder, preexec_fn=limit, capture_output=True, text=True)
    assert "Traceback" not in done.stderr
    return done


def test_a_home_of_nobody_is_a_file_that_does_not_exist(tmp_path):
    write_spec(tmp_path / "a.mod.py")
    done = run(
        tmp_path, "a.mod.py", "--device", "d", config="d: {backend: nnapi, library: ~nobody-such/x.so}"
    )
    assert (done.code, "~nobody-such/x.so, does not exist" in done.stderr) == (3, True)


@pytest.mark.parametrize(
    "words",
    [
        "run a.mod.py --out loop",
        "run a.mod.py --out loop/x",
        "run loop",
        "run a.mod.py --baseline loop",
        "run a.mod.py --log-file loop",
        "run --resume loop",
        "export a.mod.py --out loop",
        "export a.mod.py --format tflite --out loop",
        "fuzz --device reference --out loop",
        "reduce a.mod.py --device reference --out loop",
        "baseline run0 --out loop/x",
        "merge run0 --out loop",
        "report loop",
        "diff run0 loop",
    ],
)
def test_a_loop_of_links_is_named(tmp_path, words):
    write_spec(tmp_path / "a.mod.py", (5, 99))
    (tmp_path / "loop").symlink_to("loop")
    if "run0" in words:
        run(tmp_path, "a.mod.py", "--device", "reference")
    done = harness(*words.split(), cwd=tmp_path)
    assert (done.returncode, "loop" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    "words", ["report run0", "diff run0 run0", "baseline run0 --out b", "merge run0 --out m"]
)
def test_results_that_cannot_be_read_are_named(tmp_path, monkeypatch, capsys, words):
    run(tmp_path, write_spec(tmp_path / "a.mod.py"), "--device", "reference")
    real = type(tmp_path).open

    def guarded(path, *arguments, **keywords):  # permissions do not stop root
        if path.name == "results.jsonl":
            raise PermissionError(errno.EACCES, "Permission denied")
        return real(path, *arguments, **keywords)

    monkeypatch.setattr(type(tmp_path), "open", guarded)
    monkeypatch.chdir(tmp_path)
    assert main(words.split()) == 2
    assert "run0/results.jsonl: cannot read it: Permission denied" in capsys.readouterr().err


def test_a_folder_whose_run_never_began_can_be_used_again(tmp_path):
    write_spec(tmp_path / "a.mod.py")
    words = "run", "a.mod.py", "--device", "reference", "--out", "out"
    full = with_room_for(100, tmp_path, *words)
    assert (full.returncode, "cannot start a run in out" in full.stderr) == (3, True)
    assert harness(*words, cwd=tmp_path).returncode == 0
    assert harness(*words, cwd=tmp_path).returncode == 2


def test_a_full_temporary_folder_is_named(tmp_path, monkeypatch):
    (tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "scratch"))
    full = with_room_for(20_000, tmp_path, "run", "--device", "reference", "-k", "conv", "--out", "out")
    assert (full.returncode, f"the temporary folder {tmp_path}/scratch" in full.stderr) == (3, True)


@pytest.mark.parametrize(
    ("values", "server", "address"),
    [
        (("", "", "", ""), AdbServer(), ("127.0.0.1", 5037)),
        (("", "a", "b", "7"), AdbServer(), ("a", 7)),
        (("", "", "b", ""), AdbServer(), ("b", 5037)),
        (("tcp:c:9", "a", "b", "7"), AdbServer(), ("c", 9)),
        (("tcp:9", "a", "", "7"), AdbServer(), ("127.0.0.1", 9)),
        (("tcp:[::1]:9", "", "", ""), AdbServer(), ("::1", 9)),
        (("localfilesystem:/x", "", "", ""), AdbServer("d", 1), ("d", 1)),
    ],
)
def test_the_server_is_the_one_that_adb_would_use(monkeypatch, values, server, address):
    for name, value in zip(VARIABLES, values, strict=True):
        monkeypatch.setenv(name, value)
    assert server.address == address


@pytest.mark.parametrize("socket", ["localfilesystem:/x", "tcp:host", "tcp:host:99999"])
def test_a_socket_that_cannot_be_used_is_named(monkeypatch, socket):
    monkeypatch.setenv("ADB_SERVER_SOCKET", socket)
    with pytest.raises(ConfigError, match="ADB_SERVER_SOCKET"):
        _ = AdbServer().address


@pytest.mark.parametrize(
    ("on_path", "words"), [(True, "/adb (not adbutils' own)"), (False, "none is on PATH")]
)
def test_doctor_says_which_adb_it_uses_where_adbutils_brings_none(tmp_path, monkeypatch, on_path, words):
    monkeypatch.setattr("adbutils._utils._get_bin_dir", lambda: str(tmp_path / "absent"))
    monkeypatch.setattr("harness.devices.transport.adb.survey", lambda _: [])
    monkeypatch.delenv("ADBUTILS_ADB_PATH", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    if on_path:
        (tmp_path / "adb").write_text("#!/bin/sh\n")
        (tmp_path / "adb").chmod(0o755)
    assert AdbFinder.checkup().tool.endswith(words)


@needs_lab
def test_android_serial_chooses_the_phone_and_the_log_shows_each_call_restart_and_wait(tmp_path):
    for name in "ab":
        write_spec(tmp_path / f"{name}.mod.py")
    script = """
        export ADB_SERVER_SOCKET=tcp:127.0.0.1:$ANDROID_ADB_SERVER_PORT
        export ANDROID_SERIAL=127.0.0.1:5602 ANDROID_ADB_SERVER_PORT=
        harness run a.mod.py b.mod.py --device pixel --out out --log-file log.txt
    """
    done = run_in_lab(script, "--phones", "2", "--driver", "crash,op=MAXIMUM,count=1", cwd=tmp_path)
    log = (tmp_path / "log.txt").read_text()
    assert done.returncode == 1, done.stderr
    assert set(re.findall(r"(\S+): starting the runner", log)) == {"127.0.0.1:5602"}
    assert re.search(r"^[\d-]+ [\d:,]+ \d+ harness\.\S+: adb at .*listing devices: done after", log, re.M)
    story = (
        "took the lease",
        "push to",
        "lab-npu died",
        "waiting up to 30 s",
        "lab-npu is back",
        "gave up the",
    )
    assert re.search(".*".join(story), log, re.DOTALL)
