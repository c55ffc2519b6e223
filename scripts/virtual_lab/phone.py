"""A phone's files, and the sandbox in which it boots."""

import os
import platform
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import harness

from .adb import start_quietly
from .common import PACKAGE, program
from .options import ADDER, DEVICE_TYPES, Phone
from .rules import RuleBook

_RELEASES = {27: "8.1.0", 28: "9", 29: "10", 30: "11", 31: "12", 32: "12", 33: "13"}
_FROM_HOST = ("/usr", "/lib64", "/etc/ld.so.cache", "/etc/alternatives")


def state_folder(lab: Path, number: int) -> Path:
    """What the phone has as /dev/lab."""
    return lab / str(number) / "state"


def boot_log(lab: Path, phone: Phone) -> Path:
    return lab / str(phone.number) / "boot.log"


def lay_out(lab: Path, phone: Phone) -> None:
    state = state_folder(lab, phone.number)
    files = {
        "state/log": "",
        "system/build.prop": "".join(f"{key}={value}\n" for key, value in sorted(_properties(phone).items())),
        "system/etc/nnapi-devices": "".join(_device_lines(phone)),
        "system/etc/passwd": f"shell:x:{os.getuid()}:{os.getgid()}::/:/system/bin/sh\n",
        "system/etc/group": f"shell:x:{os.getgid()}:\n",
        "data/system/settings/global.stay_on_while_plugged_in": "0\n",
    }
    for name, content in files.items():
        (state.parent / name).parent.mkdir(parents=True, exist_ok=True)
        (state.parent / name).write_text(content, "utf-8")
    (state.parent / "data/local/tmp").mkdir(parents=True)
    phone.save(state)
    RuleBook(state).add(phone.rules)


def _device_lines(phone: Phone) -> Iterator[str]:
    """As native/device.c reads them."""
    if phone.adder is not None:
        yield f"{ADDER} {DEVICE_TYPES['accelerator']} {round(phone.adder * 1e6)}\n"
    yield from (f"{name} {DEVICE_TYPES[kind]} -1\n" for name, kind in phone.devices.items())


def boot(lab: Path, phone: Phone, system: Path, bwrap: Sequence[str]) -> subprocess.Popen[bytes]:
    # The driver gets this Python's import path as it stands, and none of its start-up hooks.
    paths = [Path(harness.__file__).parent.parent, *map(Path, filter(None, sys.path))]
    imports = [path.resolve() for path in paths if path.exists()]
    python = Path(sys.executable).resolve()
    shared = [Path(sys.base_prefix), Path(sys.base_prefix).resolve(), python, PACKAGE, *imports]
    mounts = [word for mount in _mounts(lab, phone, system, shared) for word in mount]
    isolation = ["--unshare-pid", "--unshare-ipc", "--as-pid-1", "--cap-drop", "ALL", "--die-with-parent"]
    command = [*bwrap, *isolation, *mounts, "--remount-ro", "/", *program("init", str(python), "-S")]
    environment = {
        "PYTHONPATH": os.pathsep.join(map(str, imports)),
        "OPENBLAS_NUM_THREADS": "1",
        "LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH", ""),
    }
    return start_quietly(list(map(str, command)), environment, boot_log(lab, phone))


def _mounts(
    lab: Path, phone: Phone, system: Path, shared: Sequence[Path]
) -> Iterator[tuple[str | Path, ...]]:
    own = state_folder(lab, phone.number).parent
    yield from [("--proc", "/proc"), ("--dev", "/dev"), ("--tmpfs", "/tmp")]
    yield from [("--bind", own / "data", "/data"), ("--bind", own / "state", "/dev/lab")]
    for part in (system / "bin", system / "lib64", own / "system/etc", own / "system/build.prop"):
        yield "--ro-bind", part, f"/system/{part.name}"
    yield from (("--symlink", f"/system/{name}", f"/{name}") for name in ("bin", "etc/passwd", "etc/group"))
    yield from (("--ro-bind-try", path, path) for path in _FROM_HOST)
    # The loader searches /lib, so the phone's libraries are found by name whatever the environment.
    for path in [*Path("/lib").glob("*-linux-gnu"), *Path("/lib").glob("ld-*")]:
        yield "--ro-bind", path, path
    yield from (
        ("--symlink", f"/system/lib64/{x.name}", f"/lib/{x.name}") for x in (system / "lib64").iterdir()
    )
    # These come last, since Python or the project may be under /tmp or /data.
    mounted = [Path("/usr")]
    for path in sorted(set(shared) - {Path("/"), Path("/tmp"), Path("/data")}):
        if not any(map(path.is_relative_to, mounted)):
            mounted.append(path)
            yield "--ro-bind", path, path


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
