"""The boards' sshd, the lab's keys, and an `ssh` that knows both and reads nothing of the user's."""

import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

from . import packages
from .cache import run
from .options import Board
from .sandbox import write_files

USER = "lab"

# There is no `Subsystem`, so a board has no sftp.
_SERVER = """\
ListenAddress 127.0.0.1:{port}
HostKey /etc/ssh/host_key
AuthorizedKeysFile /etc/ssh/authorized_keys
AuthenticationMethods publickey
StrictModes no
PidFile none
"""
_CLIENT = """\
Host *
    User {user}
    IdentityFile "{folder}/user_key"
    IdentityAgent none
    UserKnownHostsFile "{folder}/known_hosts"
    GlobalKnownHostsFile none
"""


def lay_out_client(lab: Path, boards: Sequence[Board]) -> None:
    folder = lab / "ssh"
    folder.mkdir()
    for name in ("host_key", "user_key"):
        run(
            "make a key",
            *_tool("ssh-keygen"),
            "-q",
            "-t",
            "ed25519",
            "-N",
            "",
            "-C",
            "lab",
            "-f",
            folder / name,
        )
    hosts = "".join(f"Host {each.name}\n    HostName 127.0.0.1\n    Port {each.port}\n" for each in boards)
    key = (folder / "host_key.pub").read_text()
    files = {
        "config": hosts + _CLIENT.format(user=USER, folder=str(folder).replace("%", "%%")),
        "known_hosts": "".join(f"[127.0.0.1]:{board.port} {key}" for board in boards),
    }
    write_files(folder, files)
    command = lab / "bin/ssh"
    command.write_text(f'#!/bin/sh\nexec {shlex.join([*_tool("ssh"), "-F", str(folder / "config")])} "$@"\n')
    command.chmod(0o755)


def lay_out_server(lab: Path, board: Board, root: Path) -> None:
    keys = "" if board.state == "unauthorized" else (lab / "ssh/user_key.pub").read_text()
    write_files(root / "etc/ssh", {"sshd_config": _SERVER.format(port=board.port), "authorized_keys": keys})
    shutil.copy(lab / "ssh/host_key", root / "etc/ssh")


def _tool(name: str) -> list[str]:
    tree = packages.board_tools()
    libraries = ":".join(map(str, packages.library_folders(tree)))
    return [*(["env", f"LD_LIBRARY_PATH={libraries}"] if libraries else []), str(tree / "usr/bin" / name)]
