"""Pushes files to a board, through its shell alone: it may have neither sftp nor scp."""

import contextlib
import hashlib
import math
import re
import secrets
import shlex
from collections.abc import Sequence
from pathlib import Path

from harness.devices.transport import pushing
from harness.devices.transport.ssh.connection import Connection
from harness.devices.transport.ssh.hosts import Host
from harness.errors import DeviceError

_CHUNK = 1 << 18
_BUFFERED = 8 << 20  # what ssh and TCP may still hold when they have taken the last of a file
_SLOWEST_LINK = 200_000  # bytes a second
_USUAL = (
    '"${XDG_CACHE_HOME:-$HOME/.cache}/npu-harness" '
    "/var/tmp/npu-harness-$(id -u) /tmp/npu-harness-$(id -u) /dev/shm/npu-harness-$(id -u)"
)

# Prints `OK FOLDER` for each folder that will do, and else what is wrong with it. Another user could swap a
# file in a folder that is theirs.
_SURVEY = """
command -v sha256sum >/dev/null || exit 127
umask 077
for folder; do
    case $folder in /*) ;; *) folder=$PWD/$folder ;; esac
    trial=$folder/trial$$
    if ! mkdir -p "$folder"; then printf '%s cannot be made\\n' "$folder"
    elif [ ! -O "$folder" ]; then printf '%s belongs to another user\\n' "$folder"
    elif ! echo '#!/bin/sh' >"$trial"; then printf '%s is full or read-only\\n' "$folder"
    elif ! { chmod +x "$trial" && "$trial"; }; then printf '%s is mounted noexec\\n' "$folder"
    else printf 'OK %s\\n' "$folder"
    fi
    rm -f "$trial"
done
"""
# Under another name until it is verified, so that nobody runs half a file. It tidies up after a broken link.
_RECEIVE = """
trap '' HUP PIPE
mkdir -p "$folder" && cat >"$partial" || cat >/dev/null
if [ "$(sha256sum <"$partial")" = "$digest  -" ] && chmod 755 "$partial" && mv -f "$partial" "$path"
then echo whole.
else rm -f "$partial"; rmdir "$folder"; echo damaged.
fi
"""


class Storage:
    """For one connection, since a reboot may empty a folder."""

    def __init__(self, connection: Connection, host: Host) -> None:
        self._connection, self._host = connection, host
        named = _USUAL
        if host.folder:  # a session starts at home
            named = shlex.quote(f"{host.folder.rstrip('/')}/npu-harness".removeprefix("~/"))
        code, listing = connection.run(f"set -- {named}\n{_SURVEY}")
        if code == 127:
            raise DeviceError(
                f"{host} has no sha256sum, with which pushed files are checked; install it there"
            )
        lines = listing.splitlines()
        self._folders = [line.removeprefix("OK ") for line in lines if line.startswith("OK ")]
        self._unusable = [line for line in lines if not line.startswith("OK ")]

    def install(self, file: Path) -> str:
        with file.open("rb") as content:
            digest = hashlib.file_digest(content, "sha256").hexdigest()
        size = file.stat().st_size
        paths = [f"{folder}/{digest[:16]}/{file.name}" for folder in self._folders]
        for path in paths:
            # A power cut may have left part of it.
            script = f"rm -f {shlex.quote(path.rpartition('/')[0])}/*.part; sha256sum <{shlex.quote(path)}"
            if self._connection.run(script, pushing.storage_seconds(file))[1][:64] == digest:
                return path
        problems = list(self._unusable)
        for folder, path in zip(self._folders, paths, strict=True):
            if (free := self._free_bytes(folder)) < size:
                problems.append(f"{folder} has {free / 1e6:.1f} MB free")
            elif self._push(file, path, digest):
                return path
            else:
                problems.append(f"it did not arrive whole in {folder}")
        raise DeviceError(
            f"{self._host} has no place for {file.name} ({size / 1e6:.1f} MB): {'; '.join(problems)}. "
            'Make room, or name a folder as "folder" under "ssh"'
        )

    def install_folder(self, files: Sequence[Path]) -> str:
        return pushing.gather(files, self.install, self._place)

    def _place(self, script: str, extra_seconds: float) -> None:
        code, output = self._connection.run(f"exec 2>&1; {script}", extra_seconds)
        if code:
            raise DeviceError(f"cannot gather the libraries in one folder on {self._host}: {output.strip()}")

    def _free_bytes(self, folder: str) -> float:
        listing = self._connection.run(f"df -Pk {shlex.quote(folder)}")[1]
        sizes = re.search(r" ([1-9]\d*) +\d+ +(\d+) +\d+% ", listing)  # a root in memory says 0 for its size
        return int(sizes[2]) * 1024 if sizes else math.inf

    def _push(self, file: Path, path: str, digest: str) -> bool:
        folder = path.rpartition("/")[0]
        names = {
            "folder": folder,
            "path": path,
            "partial": f"{folder}/{secrets.token_hex(4)}.part",
            "digest": digest,
        }
        script = " ".join(f"{name}={shlex.quote(value)}" for name, value in names.items()) + _RECEIVE
        with (
            pushing.showing_progress(file, str(self._host)) as progress,
            contextlib.closing(self._connection.start(script)) as session,
            file.open("rb") as content,
        ):
            while chunk := content.read(_CHUNK):
                session.send_all(chunk)
                progress(content.tell())
            session.close_input()
            seconds = min(content.tell(), _BUFFERED) / _SLOWEST_LINK + pushing.storage_seconds(file)
            return session.read_until(".\n", seconds) == "whole"
