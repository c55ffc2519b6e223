"""What every transport needs to push files: progress, and a way to gather them in one folder."""

import contextlib
import hashlib
import logging
import os
import shlex
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePosixPath

_LARGE_BYTES = 10_000_000
_PERIOD_SECONDS = 3.0
_SLOWEST_STORAGE = 2_000_000  # bytes a second, to hash or to copy on a device

# Android's linker resolves a symbolic link, so a library behind one would look for its siblings elsewhere.
# Android also forbids the shell a hard link, hence the copy.
_PLACE = """
mkdir -p "${to%/*}" || exit
[ "$from" -ef "$to" ] || cmp -s "$from" "$to" && exit
part=${to%/*}/.$$.part
{ ln -f "$from" "$part" 2>/dev/null || cp "$from" "$part"; } && mv -f "$part" "$to" && exit
rm -f "$part"
exit 1
"""

_log = logging.getLogger(__name__)


@contextlib.contextmanager
def showing_progress(file: Path, device: str) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with the bytes sent so far. A small file on a quick link shows nothing."""
    size, subject = file.stat().st_size, f"{file.name} to {device}"
    started = shown = time.monotonic()

    def show(sent: int) -> None:
        nonlocal shown
        if time.monotonic() - shown >= _PERIOD_SECONDS:
            shown = time.monotonic()
            print(f"Pushing {subject}: {sent / 1e6:,.1f} of {size / 1e6:,.1f} MB", file=sys.stderr)

    if size >= _LARGE_BYTES:
        print(f"Pushing {subject}: {size / 1e6:,.1f} MB, only this once", file=sys.stderr)
    yield show
    _log.info("pushed %s: %d bytes in %.1f s", subject, size, time.monotonic() - started)


def storage_seconds(file: Path) -> float:
    """How long a device may take to hash or to copy it."""
    return file.stat().st_size / _SLOWEST_STORAGE


def aliases(files: Sequence[Path]) -> dict[str, str]:
    """Each further name of one file, such as libfoo.so for libfoo.so.1, with the name that it stands for."""
    first: dict[Path, str] = {}
    for file in sorted(files, key=Path.is_symlink):
        first.setdefault(file.resolve(), file.name)
    return {file.name: first[file.resolve()] for file in files if first[file.resolve()] != file.name}


def gather(files: Sequence[Path], install: Callable[[Path], str], run: Callable[[str, float], None]) -> str:
    """`Transport.install_folder`, for a device whose `install` puts each file in a folder of its own.

    `run` takes a shell script and the extra seconds that it may need, and raises if the script fails.
    The folder is named for just these files, so that a removed one is not found there.
    """
    links = aliases(files)
    paths = {file: install(file) for file in files if file.name not in links}
    listing = "\0".join(sorted([*paths.values(), *map("/".join, links.items())]))
    home = PurePosixPath(next(iter(paths.values()))).parents[1]
    folder = f"{home}/folder-{hashlib.sha256(os.fsencode(listing)).hexdigest()[:16]}"
    for file, path in paths.items():
        names = f"from={shlex.quote(path)} to={shlex.quote(f'{folder}/{file.name}')}"
        run(names + _PLACE, 2 * storage_seconds(file))
    for name, target in links.items():
        run(shlex.join(["ln", "-sf", f"./{target}", f"{folder}/{name}"]), 0)
    return folder
