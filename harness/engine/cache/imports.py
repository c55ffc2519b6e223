"""Watches a spec's imports. Its own modules are reads, and most installed ones could read anything."""

import builtins
import contextlib
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType

import numpy as np

import harness
from harness.engine.cache.chance import ChanceWatch
from harness.engine.cache.ledger import Ledger
from harness.engine.cache.reads import Kind, observe
from harness.engine.sources import SPEC_SUFFIX

# These compute, or reach the world only by ways that are watched.
_WATCHED = frozenset(
    """__future__ _io abc array ast base64 binascii bisect builtins bz2 cmath codecs collections contextlib
    copy copyreg csv dataclasses decimal encodings enum fnmatch fractions functools glob gzip harness hashlib
    heapq importlib io itertools json lzma math numbers numpy operator os pathlib pprint random re runpy
    statistics string struct sys textwrap time tomllib types typing unicodedata warnings zipfile zlib
    """.split()  # noqa: SIM905
)
_INSTALLED = tuple(f"{Path(module.__file__ or '').parent}{os.sep}" for module in (os, np, harness))


def is_installed(file: object) -> bool:
    """Whether code comes with Python or a package, and so is not the spec's own."""
    return (
        isinstance(file, str)
        and (file.startswith((*_INSTALLED, "<frozen ")) or "-packages/" in file)
        and not file.lower().endswith(SPEC_SUFFIX)
    )


class ImportWatch:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._import, self._execute = builtins.__import__, SourceFileLoader.exec_module
        self._earlier = set(sys.modules)
        self._module_path = observe(Kind.MODULE_PATH)
        self._chance = ChanceWatch(ledger)

    @contextlib.contextmanager
    def tidying(self) -> Iterator[None]:
        """Afterwards the spec's own modules are forgotten, so the next spec reads and finds its own."""
        path, finders = list(sys.path), set(sys.path_importer_cache)
        self._chance.begin()
        sys.meta_path.insert(0, self)
        try:
            yield
        finally:
            self._chance.end()
            sys.meta_path[:] = [finder for finder in sys.meta_path if finder is not self]
            sys.path[:] = path
            for folder in sys.path_importer_cache.keys() - finders:
                if not is_installed(folder):
                    del sys.path_importer_cache[folder]
            self._forget_own_modules()

    def load(
        self,
        name: str,
        globals: Mapping[str, object] | None = None,
        locals: Mapping[str, object] | None = None,
        fromlist: Sequence[str] = (),
        level: int = 0,
    ) -> ModuleType:
        """Stands in for `__import__`."""
        ledger, package = self._ledger, name.partition(".")[0]
        if ledger.is_paused:
            return self._import(name, globals, locals, fromlist, level)
        by_installed = is_installed((globals or {}).get("__file__"))
        if by_installed or (package in _WATCHED and not level):
            with ledger.paused():
                module = self._import(name, globals, locals, fromlist, level)
                self._chance.begin()
            if not (by_installed or _has_installed_origin(sys.modules.get(package))):
                ledger.unpin(f"a module of its own hides {package}")
            return module
        module = self._import(name, globals, locals, fromlist, level)
        if not level and (package in self._earlier or _has_installed_origin(sys.modules.get(package))):
            ledger.unpin(f"it imports {package}")
        return module

    def execute(self, loader: SourceFileLoader, module: ModuleType) -> None:
        """Stands in for `exec_module`. A `.pyc` goes by its source's time and size, and so may be stale."""
        if self._ledger.is_paused or is_installed(loader.path):
            with self._ledger.paused():
                self._execute(loader, module)
        else:
            exec(loader.source_to_code(loader.get_data(loader.path), loader.path), vars(module))

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> None:
        """Finds nothing, but notes each place where the module is, or could come to be."""
        if self._ledger.is_paused or (path and all(map(is_installed, path))):
            return
        self._ledger.reads[Kind.MODULE_PATH, ""] = self._module_path
        for folder in sys.path if path is None else path:
            stem = Path(str(folder), name.rpartition(".")[2])
            for place in (stem, f"{stem}.py", stem / "__init__.py"):
                self._ledger.note(Kind.STATUS, place)

    def _forget_own_modules(self) -> None:
        new = {name: sys.modules[name] for name in sys.modules.keys() - self._earlier}
        own = {name: _origin(module) for name, module in new.items() if not _has_installed_origin(module)}
        if any(origin.endswith((".so", ".pyd")) for origin in own.values()):  # which cannot load twice
            self._ledger.unpin("it imports a compiled module")
            return
        for name in own:
            del sys.modules[name]


def _origin(module: object) -> str:
    """A module's file, or a bare package's folder. Empty for one that is built in."""
    known = getattr(module, "__dict__", {})
    with contextlib.suppress(KeyError, TypeError):  # a bare package looks for its parent
        return str(known.get("__file__") or next(iter(known.get("__path__", ())), ""))
    return "?"


def _has_installed_origin(module: object) -> bool:
    origin = _origin(module)
    return not origin or is_installed(origin)
