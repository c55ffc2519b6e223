"""Finds out which files a spec reads, so that `--resume` can notice a change in one."""

import contextlib
import functools
import hashlib
import os
import sys
from collections.abc import Iterator
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

import harness

_DIGEST_LENGTH = 16
_INSTALLED = tuple(f"{Path(module.__file__ or '').parent}{os.sep}" for module in (os, harness))

_opened: set[str] | None = None


def digest(path: str | Path) -> str:
    """Of a file's content, or of the names below a folder. Empty for what cannot be read."""
    with contextlib.suppress(OSError, ValueError):
        if Path(path).is_dir():
            names = sorted(os.fsencode(each.relative_to(path)) for each in Path(path).rglob("[!.]*"))
            return hashlib.sha256(b"\0".join(names)).hexdigest()[:_DIGEST_LENGTH]
        if Path(path).is_file():
            with Path(path).open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()[:_DIGEST_LENGTH]
    return ""


@contextlib.contextmanager
def watching() -> Iterator[set[str]]:
    """Gathers the files opened for reading. Only for a worker: an audit hook stays for the process's life.

    Afterwards the spec's own modules are forgotten, so that the next spec finds and reads its own.
    """
    global _opened
    _add_hook()
    modules, path, finders = set(sys.modules), list(sys.path), set(sys.path_importer_cache)
    opened: set[str] = set()
    _opened = opened
    try:
        yield opened
    finally:
        _opened = None
        for name in sorted(sys.modules.keys() - modules, reverse=True):  # a package goes after its modules
            known = getattr(sys.modules[name], "__dict__", {})
            origin = str(known.get("__file__") or next(iter(known.get("__path__", ())), ""))
            if origin and not _is_installed(origin) and not origin.endswith(".so"):  # which cannot load twice
                del sys.modules[name]
        sys.path[:] = path
        for folder in sys.path_importer_cache.keys() - finders:
            del sys.path_importer_cache[folder]


def _is_installed(file: str) -> bool:
    return file.startswith(_INSTALLED) or "-packages/" in file


@functools.cache
def _add_hook() -> None:
    sys.addaudithook(_hear)


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and _opened is not None:
        path, _, flags = arguments
        if not isinstance(path, int) and not flags & (os.O_WRONLY | os.O_RDWR):
            name = os.fsdecode(path)
            if "__pycache__" in name:  # a module's source is not opened while this is fresh
                with contextlib.suppress(ValueError):
                    name = source_from_cache(name)
            if not _is_installed(name):
                _opened.add(name)
