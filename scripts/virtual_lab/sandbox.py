"""What the sandboxes of phones and boards share: the drivers' state, Python, and the confinement."""

import os
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import harness

from .adb import start_quietly
from .common import PACKAGE, program
from .options import ADDER, DEVICE_TYPES, Machine
from .rules import RuleBook

Mount = tuple[str | Path, ...]  # an option of bwrap

_ISOLATION = ("--unshare-pid", "--unshare-ipc", "--as-pid-1", "--cap-drop", "ALL", "--die-with-parent")


def state_folder(lab: Path, machine: Machine) -> Path:
    """What it has as /dev/lab."""
    return lab / machine.name / "state"


def boot_log(lab: Path, machine: Machine) -> Path:
    return lab / machine.name / "boot.log"


def write_files(folder: Path, files: Mapping[str, str]) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content, "utf-8")


def lay_out_state(lab: Path, machine: Machine) -> None:
    state = state_folder(lab, machine)
    write_files(state, {"log": ""})
    machine.save(state)
    RuleBook(state).add(machine.rules)


def device_list(machine: Machine) -> str:
    """As native/device.c reads it."""
    lines = [f"{name} {DEVICE_TYPES[kind]} -1\n" for name, kind in machine.devices.items()]
    if machine.adder is not None:
        lines.insert(0, f"{ADDER} {DEVICE_TYPES['accelerator']} {round(machine.adder * 1e6)}\n")
    return "".join(lines)


def usual_mounts(state: Path) -> list[Mount]:
    return [("--proc", "/proc"), ("--dev", "/dev"), ("--tmpfs", "/tmp"), ("--bind", state, "/dev/lab")]


def host_libraries() -> list[Path]:
    return [*Path("/lib").glob("*-linux-gnu"), *Path("/lib").glob("ld-*")]


def python_mounts(has_usr: bool) -> Iterator[Mount]:
    """These come last, since Python or the project may be under /tmp or /data."""
    prefix = Path(sys.base_prefix)
    shared = {prefix, prefix.resolve(), _python(), PACKAGE, *_imports()}
    mounted = [Path("/usr")] if has_usr else []
    for path in sorted(shared - set(map(Path, ("/", "/tmp", "/data", "/usr")))):
        if not any(map(path.is_relative_to, mounted)):
            mounted.append(path)
            yield "--ro-bind", path, path


def boot(
    lab: Path, machine: Machine, mounts: Iterable[Mount], bwrap: Sequence[str], launcher: Sequence[str] = ()
) -> subprocess.Popen[bytes]:
    # The driver gets this Python's import path as it stands, and none of its start-up hooks.
    options = [str(word) for mount in mounts for word in mount]
    command = [*bwrap, *_ISOLATION, *options, *launcher, *program("init", str(_python()), "-S")]
    environment = {
        "PYTHONPATH": os.pathsep.join(map(str, _imports())),
        "OPENBLAS_NUM_THREADS": "1",
        "LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH", ""),
    }
    return start_quietly(command, environment, boot_log(lab, machine))


def _python() -> Path:
    return Path(sys.executable).resolve()


def _imports() -> list[Path]:
    paths = [Path(harness.__file__).parent.parent, *map(Path, filter(None, sys.path))]
    return [path.resolve() for path in paths if path.exists()]
