"""An entry's `libraries`, with a delegate that needs its siblings as a vendor's does."""

import os
import shutil
import struct
import time
import zipfile
from functools import cache
from pathlib import Path

import pytest

from harness.backends import Ending
from harness.backends.registry import create_backend
from harness.backends.runner import build, elf
from harness.backends.runner.client import find_runner
from harness.backends.runner.libraries import search_paths
from harness.devices.stream import LinkError
from harness.devices.transport import pushing
from harness.devices.transport.adb import server
from harness.devices.transport.adb.discovery import survey
from harness.devices.transport.adb.phone import Phone
from harness.devices.transport.local import LocalTransport
from harness.errors import ConfigError, DeviceError
from harness.formats.cases import write_cases
from tests.support.cli import HARNESS, call_in_lab
from tests.support.graphs import entry
from tests.support.lab import needs_lab, run_in_lab
from tests.support.tflite import add, c_library, delegate_source, empty_library, shared_library

ODD = '-it\'s a "$(touch x)" é*.bin'

# Android's linker gives a library its real path, so this looks beside that.
SIBLINGS = r"""
#include <dlfcn.h>
#include <libgen.h>

static void need(bool found, const char *what) {
    if (!found) fprintf(stderr, "the vendor lacks %s\n", what), _exit(9);
}

static bool is_in(const char *folder, const char *name) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return !access(path, R_OK);
}

__attribute__((constructor)) static void find_siblings(void) {
    Dl_info self;
    dladdr((void *)find_siblings, &self);
    const char *folder = dirname(realpath(self.dli_fname, NULL));
    void *sdk = dlopen("libsdk.so", RTLD_LAZY);
    need(sdk, "libsdk.so");
    need(sdk == dlopen("libsdk.so.1", RTLD_LAZY), "one copy of its SDK");
    need(dlopen("libstub.so", RTLD_LAZY), "libstub.so");
    need(is_in(folder, "libstub.so") && is_in(folder, "-it's a \"$(touch x)\" é*.bin"), "files beside it");
    char *dsp = strdup(getenv("ADSP_LIBRARY_PATH"));
    need(strstr(dsp, ";/mine;") && strstr(dsp, ";/dsp"), "the DSP's other folders");
    need(is_in(strtok(dsp, ";"), "libskel.so"), "libskel.so");
}
"""
KEYS = (
    "backend: tflite, delegate: libvendor.so, env: {ADSP_LIBRARY_PATH: /mine}, "
    'libraries: ["-sdk $(x): it\'s", dsp/libskel.so, stub.aar]'
)


@cache
def vendor_delegate():
    return shared_library("libvendor.so", "#define _GNU_SOURCE\n" + delegate_source() + SIBLINGS)


def built_for(machine):
    content = bytearray(empty_library().read_bytes())
    struct.pack_into("<H", content, 18, machine)
    return content


def write_aar(path, name, content, abi=None):
    with zipfile.ZipFile(path, "w") as aar:
        aar.writestr(f"jni/{abi or find_runner(LocalTransport(path))[0]}/{name}", content)
        aar.writestr(f"jni/mips/{name}", "another machine's")


@pytest.fixture
def vendor(tmp_path):
    c_library()
    sdk = tmp_path / "-sdk $(x): it's"
    for folder in (sdk, tmp_path / "dsp"):
        folder.mkdir()
    shutil.copy(vendor_delegate(), tmp_path)
    shutil.copy(empty_library(), sdk / "libsdk.so.1")
    (sdk / "libsdk.so").symlink_to("libsdk.so.1")
    (sdk / ODD).write_text("firmware")
    (tmp_path / "dsp/libskel.so").write_bytes(built_for(164))  # Hexagon
    write_aar(tmp_path / "stub.aar", "libstub.so", empty_library().read_bytes())
    return tmp_path


def backend(keys, folder):
    return create_backend(entry(f"{{library: {c_library()}, {keys}}}", folder=folder))


def test_a_delegate_finds_its_siblings_on_this_host(vendor):
    with backend(KEYS, vendor) as opened:
        assert opened.run(add().job()).ending is Ending.COMPUTED
    with pytest.raises(DeviceError, match=r"the vendor lacks libsdk\.so"):
        backend("backend: tflite, delegate: libvendor.so", vendor).open()


@needs_lab
@pytest.mark.parametrize(
    ("way", "lab"),
    [("adb: {}", []), ("ssh: {host: board1}", ["--phones", "0", "--boards", "1"])],
    ids=["phone", "board"],
)
def test_on_a_device_too_and_only_a_changed_file_is_pushed_again(vendor, way, lab):
    with (vendor / "dsp/libskel.so").open("ab") as skeleton:
        skeleton.truncate(10_000_000)
    (vendor / "devices.yaml").write_text(f"devices:\n  it: {{library: {c_library()}, {way}, {KEYS}}}")
    write_cases([add()], vendor / "add.cases.json")
    run = " ".join([*HARNESS, "run add.cases.json --device it --log-file"])
    done = run_in_lab(f"{run} 1.log && echo 2 | tee -a ./-sdk*/*.bin && {run} 2.log", *lab, cwd=vendor)
    assert done.returncode == 0, done.stdout + done.stderr

    def pushed(log):
        lines = (vendor / log).read_text().splitlines()
        return sorted(line.split(": pushed ")[1].split(" to ")[0] for line in lines if ": pushed " in line)

    names = ["libsdk.so.1", "libskel.so", "libstub.so", "libtensorflowlite_c.so", "libvendor.so"]
    assert (pushed("1.log"), pushed("2.log")) == ([ODD, *names, "npu-runner"], [ODD])
    assert done.stderr.count("10.0 MB, only this once") == 1


def gather_without_hard_links(folder):
    """Android's shell may make none."""
    (info,) = survey(server.AdbServer())
    phone, files = Phone(info), sorted(Path(folder).glob("-sdk*/*"))

    def shell(script, _seconds=0):
        code, output = info.server.run(
            info.serial, f'ln() {{ [ "$1" = -sf ] && command ln "$@"; }}; {script}'
        )
        assert code == 0, output
        return output.split()

    there = pushing.gather(files, phone.install, shell)
    first = shell(f"stat -c '%h %i' {there}/libsdk.so.1")
    assert first[0] == "1"
    shell(f"echo damage | tee {there}/*.bin")
    assert pushing.gather(files, phone.install, shell) == there
    assert shell(f"stat -c '%h %i' {there}/libsdk.so.1; cat {there}/*.bin") == [*first, "firmware"]


@needs_lab
def test_where_files_must_be_copied_only_a_damaged_one_is_copied_again(vendor):
    call_in_lab(gather_without_hard_links, arguments=[vendor])


@pytest.mark.parametrize("stalls", [False, True])
def test_a_slow_push_shows_progress_and_ends_only_if_it_stalls(tmp_path, monkeypatch, capsys, stalls):
    class Client:
        def sync(self, serial):
            return self

        def push(self, source, destination):
            while source.read(100_000):
                time.sleep(2 if stalls else 0.05)

    monkeypatch.setattr(server._adbutils(), "AdbClient", lambda *_, **__: Client())
    monkeypatch.setattr(server.AdbServer, "_reach", lambda _: None)
    monkeypatch.setattr(server, "_BUFFERED", 0)
    monkeypatch.setattr(pushing, "_PERIOD_SECONDS", 0.2)
    file = tmp_path / "large"
    file.write_bytes(bytes(3_000_000))
    with pushing.showing_progress(file, "P1") as progress:
        if stalls:
            with pytest.raises(LinkError, match="link_timeout"):
                server.AdbServer(seconds=0.3).push("P1", file, "there", progress)
        else:
            server.AdbServer(seconds=1).push("P1", file, "there", progress)
    line = capsys.readouterr().err.splitlines()[0]
    assert line.startswith("Pushing large to P1: ")
    assert line.endswith(" of 3.0 MB")


@pytest.mark.parametrize(
    ("libraries", "message"),
    [
        ("absent", r'"libraries" entry, .*/absent, does not exist'),
        ("absent.aar", r"absent\.aar, does not exist"),
        ("empty", r"empty, has no files$"),
        ("outer", r"outer, has no files; name the folders in it that you need, such as .*outer/inner"),
        ("dangling", r"dangling/libx\.so, is a link to libx\.so\.1, which does not exist"),
        ("pipe", "pipe, is not a file"),
        (
            "[stub.aar, other]",
            r"libstub\.so in .*stub\.aar and .*other/libstub\.so differ, but would both be",
        ),
        ("libarm.so", r"libarm\.so, is built for 32-bit Arm.*, but the runner's ABI is linux-"),
        ("android.aar", r"android\.aar has libraries for arm64-v8a, mips, but the runner's ABI is linux-"),
        ("misfiled.aar", r"libarm\.so in .*misfiled\.aar, is built for 32-bit Arm"),
    ],
)
def test_wrong_libraries_are_explained(vendor, libraries, message):
    for folder in ("empty", "outer/inner", "dangling", "other"):
        (vendor / folder).mkdir(parents=True)
    (vendor / "empty/.DS_Store").touch()
    (vendor / "dangling/libx.so").symlink_to("libx.so.1")
    (vendor / "other/libstub.so").write_text("another")
    (vendor / "libarm.so").write_bytes(built_for(40))
    os.mkfifo(vendor / "pipe")
    write_aar(vendor / "android.aar", "libx.so", "", "arm64-v8a")
    write_aar(vendor / "misfiled.aar", "libarm.so", bytes(built_for(40)))
    with pytest.raises(DeviceError, match=message):
        backend(f"backend: tflite, libraries: {libraries}", vendor).open()


def test_one_file_may_be_named_twice(vendor):
    shutil.copy(vendor / "libvendor.so", vendor / "dsp")
    with backend(KEYS.replace("stub.aar", "stub.aar, dsp, stub.aar"), vendor) as opened:
        assert opened.run(add().job()).ending is Ending.COMPUTED


def test_a_python_package_takes_none():
    with pytest.raises(ConfigError, match='"libraries" are for the runner'):
        create_backend(entry("{backend: tflite, delegate: libx.so, libraries: libs}"))


def test_androids_and_linuxs_builds_for_one_cpu_are_told_apart(tmp_path):
    names = {
        "arm64-v8a": "64-bit Arm Android",
        "armeabi-v7a": "32-bit Arm Android",
        "x86_64": "x86-64 Android",
    }
    for own, name in names.items():  # an Android runner is a shared object too
        found = {abi: elf.mismatch(build.binary_path(own), abi) for abi in build.ABIS}
        assert found == {**dict.fromkeys(build.ABIS, name), own: ""}
    assert elf.mismatch(c_library(), "x86_64").endswith(" Linux")
    content = build.binary_path("armeabi-v7a").read_bytes()
    for size in range(0, 600, 7):
        (tmp_path / "cut").write_bytes(content[:size])
        assert elf.mismatch(tmp_path / "cut", "armeabi-v7a") == ""


def test_the_folder_comes_before_the_users_paths_and_the_systems():
    system = {"LD_LIBRARY_PATH": "/system", "ADSP_LIBRARY_PATH": "/vendor"}
    assert search_paths("/f", {}, system) == {
        "LD_LIBRARY_PATH": "/f:/system",
        "ADSP_LIBRARY_PATH": "/f;/vendor",
    }
    own = dict.fromkeys(system, "/own")
    assert search_paths("/f", own, system) == {
        "LD_LIBRARY_PATH": "/f:/own",
        "ADSP_LIBRARY_PATH": "/f;/own;/vendor",
    }
