"""The cache's folder: a file for each spec. Whatever goes wrong with it costs only speed."""

import contextlib
import functools
import hashlib
import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

import harness
from harness import limits
from harness.engine.cache.entries import Expansion, decoded, encoded
from harness.engine.cache.home import cache_home
from harness.errors import ConfigError

_DEFAULT_MIB = 512
_OURS = re.compile(r"[0-9a-f]{40}\.cases(\.[0-9a-f]+\.part)?")  # nothing else is ever removed


@dataclass(frozen=True)
class Cache:
    folder: Path
    bound: int = _DEFAULT_MIB * limits.MIB

    @classmethod
    def of_user(cls) -> Self | None:
        """None if there is no home to keep it in. Raises `ConfigError`."""
        size = os.environ.get("HARNESS_CACHE_MIB") or str(_DEFAULT_MIB)
        if not size.isdecimal() or len(size) > 9:
            raise ConfigError(f'HARNESS_CACHE_MIB: "{size}" is not a whole number of MiB')
        try:
            folder = Path(os.environ.get("HARNESS_CACHE_DIR") or cache_home() / "cases").absolute()
        except (RuntimeError, OSError):
            return None
        return cls(folder, int(size) * limits.MIB)

    def get(self, spec: Path) -> Expansion | None:
        """What this spec gave before, if all that it read is still the same."""
        path = self._path(spec)
        try:
            content = path.read_bytes() if path.is_file() else b""
        except OSError:
            return None
        expansion = decoded(path.name, content)
        if expansion is None or not all(read.holds() for read in expansion.reads):
            return None
        with contextlib.suppress(OSError):
            os.utime(path)  # for `trim`
        return expansion

    def put(self, spec: Path, expansion: Expansion) -> int:
        """Returns the bytes written. A reader meets the old entry or the new one, and never a part."""
        path = self._path(spec)
        content = encoded(path.name, expansion)
        if content is None or len(content) > self.bound // 2:
            return 0
        partial = path.with_name(f"{path.name}.{os.urandom(8).hex()}.part")
        try:
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            partial.write_bytes(content)
            partial.replace(path)
        except OSError:
            with contextlib.suppress(OSError):
                partial.unlink()
            return 0
        return len(content)

    def trim(self) -> None:
        """Removes the entries that were used longest ago, until the rest are within the bound."""
        files = []
        with contextlib.suppress(OSError), os.scandir(self.folder) as entries:
            for entry in entries:
                with contextlib.suppress(OSError):  # another run may be trimming too
                    if _OURS.fullmatch(entry.name):
                        files.append((entry.stat().st_mtime_ns, entry.stat().st_size, entry.name))
        room = self.bound
        for _, size, name in sorted(files, reverse=True):
            room -= size
            if room < 0:
                with contextlib.suppress(OSError):
                    (self.folder / name).unlink()

    def _path(self, spec: Path) -> Path:
        # A spec can see both forms of its path, and its cases are named after it.
        key = ascii((_makers(), str(spec), str(spec.absolute())))
        return self.folder / f"{hashlib.sha256(key.encode()).hexdigest()[:40]}.cases"


@functools.cache
def _makers() -> tuple[str, ...]:
    """What else can alter a spec's cases. In a checkout, our source moves and our version does not."""
    package, source = Path(harness.__file__).parent, hashlib.sha256()
    for folder, subfolders, files in os.walk(package):
        subfolders[:] = sorted(name for name in subfolders if name not in ("__pycache__", "data"))
        for name in sorted(name for name in files if name.endswith(".py")):
            with contextlib.suppress(OSError):  # such as an editor's lock, which is a link to nothing
                source.update(os.fsencode(name) + Path(folder, name).read_bytes())
    machine = f"{sys.platform} {os.uname().machine}"
    return harness.__version__, source.hexdigest(), sys.version, np.__version__, machine
