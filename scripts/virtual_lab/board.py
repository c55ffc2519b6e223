"""A Linux board's files, and the sandbox in which it boots."""

import os
import shutil
import subprocess
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path

from . import packages, sandbox, ssh, tflite
from .cache import run
from .common import PACKAGE
from .options import Board

# As root, sshd wants capabilities that a board does not get. So root becomes this user there.
_USER_FOR_ROOT = 1000
_LIBRARIES = ("libneuralnetworks.so", tflite.LIBRARY)
_TREE = "sys/firmware/devicetree/base"


def lay_out(lab: Path, board: Board) -> None:
    """Every board has a copy of one image, with the same machine-id and host key."""
    root = lab / board.name / "root"
    user, group = (os.getuid(), os.getgid()) if os.getuid() else (_USER_FOR_ROOT, _USER_FOR_ROOT)
    files = {
        "etc/passwd": f"{ssh.USER}:x:{user}:{group}::/home/{ssh.USER}:/bin/sh\n",
        "etc/group": f"{ssh.USER}:x:{group}:\n",
        "etc/os-release": 'ID=npu-harness-lab\nPRETTY_NAME="Lab Linux 1"\n',
        "etc/machine-id": f"{'1ab0' * 8}\n",
        "system/etc/nnapi-devices": sandbox.device_list(board),
        f"{_TREE}/model": f"{board.model}\0",
        f"{_TREE}/compatible": "npu-harness,lab\0npu-harness,lab-soc\0",
        f"{_TREE}/serial-number": f"{board.serial}\0",
        "sys/class/thermal/thermal_zone0/type": "soc-thermal\n",
        "sys/class/thermal/thermal_zone0/temp": "52000\n",
    }
    sandbox.write_files(root, files)
    for name in ("usr/bin", "usr/sbin", "usr/lib", "opt", "var/tmp", f"home/{ssh.USER}"):
        (root / name).mkdir(parents=True)
    for name in ("bin", "sbin", "lib"):
        (root / name).symlink_to(f"usr/{name}")
    for script in (PACKAGE / "board_commands").iterdir():
        Path(shutil.copy(script, root / "usr/sbin")).chmod(0o755)
    for name in run("list BusyBox's commands", packages.board_tools() / "usr/bin/busybox", "--list").split():
        if not (root / "usr/sbin" / name).exists():
            (root / "usr/bin" / name).symlink_to("/system/tools/usr/bin/busybox")
    for name in _LIBRARIES:
        (root / "usr/lib" / name).symlink_to(f"/system/lib64/{name}")
    ssh.lay_out_server(lab, board, root)
    sandbox.lay_out_state(lab, board)
    (sandbox.state_folder(lab, board) / "boot_id").write_text(f"{uuid.uuid4()}\n")


def boot(lab: Path, board: Board, system: Path, bwrap: Sequence[str]) -> subprocess.Popen[bytes]:
    mounts, launcher = list(_mounts(lab, board, system)), []
    if not os.getuid():
        # Mapping root takes this one capability, which is gone once `unshare` has started init.
        mounts += [("--cap-add", "CAP_SETFCAP"), ("--ro-bind", "/usr/bin/unshare", "/system/unshare")]
        launcher = ["/system/unshare", f"--map-user={_USER_FOR_ROOT}", f"--map-group={_USER_FOR_ROOT}"]
    return sandbox.boot(lab, board, [*mounts, *sandbox.python_mounts(has_usr=False)], bwrap, launcher)


def _mounts(lab: Path, board: Board, system: Path) -> Iterator[sandbox.Mount]:
    state, tools = sandbox.state_folder(lab, board), packages.board_tools()
    yield from [("--bind", state.parent / "root", "/"), *sandbox.usual_mounts(state)]
    yield "--ro-bind", state / "boot_id", "/proc/sys/kernel/random/boot_id"
    yield from [("--ro-bind", system / "lib64", "/system/lib64"), ("--ro-bind", tools, "/system/tools")]
    yield "--ro-bind", tools / "usr/lib/openssh", "/usr/lib/openssh"  # a newer sshd's other halves
    yield from (("--ro-bind-try", path, path) for path in ("/lib64", "/etc/ld.so.cache"))
    yield from (("--ro-bind", path, f"/usr{path}") for path in sandbox.host_libraries())
