"""A phone's files, and the sandbox in which it boots."""

import os
import platform
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from . import sandbox
from .options import Phone

_RELEASES = {27: "8.1.0", 28: "9", 29: "10", 30: "11", 31: "12", 32: "12", 33: "13"}
_FROM_HOST = ("/usr", "/lib64", "/etc/ld.so.cache", "/etc/alternatives")


def lay_out(lab: Path, phone: Phone) -> None:
    files = {
        "system/build.prop": "".join(f"{key}={value}\n" for key, value in sorted(_properties(phone).items())),
        "system/etc/nnapi-devices": sandbox.device_list(phone),
        "system/etc/passwd": f"shell:x:{os.getuid()}:{os.getgid()}::/:/system/bin/sh\n",
        "system/etc/group": f"shell:x:{os.getgid()}:\n",
        "data/system/settings/global.stay_on_while_plugged_in": "0\n",
    }
    sandbox.write_files(lab / phone.name, files)
    (lab / phone.name / "data/local/tmp").mkdir(parents=True)
    sandbox.lay_out_state(lab, phone)


def boot(lab: Path, phone: Phone, system: Path, bwrap: Sequence[str]) -> subprocess.Popen[bytes]:
    mounts = [*_mounts(lab, phone, system), *sandbox.python_mounts(has_usr=True), ("--remount-ro", "/")]
    return sandbox.boot(lab, phone, mounts, bwrap)


def _mounts(lab: Path, phone: Phone, system: Path) -> Iterator[sandbox.Mount]:
    own = lab / phone.name
    yield from [*sandbox.usual_mounts(sandbox.state_folder(lab, phone)), ("--bind", own / "data", "/data")]
    for part in (system / "bin", system / "lib64", own / "system/etc", own / "system/build.prop"):
        yield "--ro-bind", part, f"/system/{part.name}"
    yield from (("--symlink", f"/system/{name}", f"/{name}") for name in ("bin", "etc/passwd", "etc/group"))
    yield from (("--ro-bind-try", path, path) for path in _FROM_HOST)
    yield from (("--ro-bind", path, path) for path in sandbox.host_libraries())
    # The loader searches /lib, so the phone's libraries are found by name whatever the environment.
    yield from (
        ("--symlink", f"/system/lib64/{x.name}", f"/lib/{x.name}") for x in (system / "lib64").iterdir()
    )


def _properties(phone: Phone) -> dict[str, object]:
    abi, release = f"linux-{platform.machine()}", _RELEASES[phone.api]
    return {
        "ro.build.fingerprint": f"npu-harness/lab/lab:{release}/LAB.{phone.api}/1:userdebug/test-keys",
        "ro.build.version.release": release,
        "ro.build.version.sdk": phone.api,
        "ro.npu_harness.simulated": 1,
        "ro.product.cpu.abi": abi,
        "ro.product.cpu.abilist": abi,
        "ro.product.device": "lab",
        "ro.product.manufacturer": "npu-harness",
        "ro.product.model": phone.model,
        "ro.product.name": "lab",
        "ro.serialno": phone.serial,
        "sys.boot_completed": 1,
    }
