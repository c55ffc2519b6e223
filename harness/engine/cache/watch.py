"""Finds out what a spec reads, with an audit hook and with stand-ins for the calls that have no event.

It errs towards not caching: an event or an import that it does not know unpins the spec.
"""

import builtins
import contextlib
import functools
import os
import random
import sys
import time
from collections.abc import Callable, Iterator
from importlib.machinery import SourceFileLoader
from types import CodeType
from typing import Any

from harness.engine.cache.imports import ImportWatch, is_installed
from harness.engine.cache.ledger import Ledger
from harness.engine.cache.reads import Kind

_HARMLESS_EVENTS = frozenset(
    """array.__new__ builtins.id code.__new__ compile function.__new__ glob.glob glob.glob/2 import
    marshal.loads object.__delattr__ object.__getattr__ object.__setattr__ os.walk pathlib.Path.glob
    pathlib.Path.rglob pathlib.Path.walk sys._getframe sys._getframemodulename time.sleep""".split()  # noqa: SIM905
)
# Calls whose answer can differ each time.
_VOLATILE: dict[object, str] = {
    time: """asctime clock_gettime clock_gettime_ns ctime gmtime localtime mktime monotonic monotonic_ns
    perf_counter perf_counter_ns process_time process_time_ns strftime thread_time thread_time_ns
    time time_ns""",
    os: """access cpu_count getcwdb getegid geteuid getgid getloadavg getlogin getpid getppid getrandom getuid
    isatty sched_getaffinity statvfs sysconf times uname urandom""",
    random: "_urandom",  # where NumPy's unseeded generators get their seeds
    type(os.environ): "__iter__ __len__ __repr__",
}
# What cannot be given a stand-in is known by its name in the spec's code.
_VOLATILE_NAMES = frozenset(
    """argv datetime64 environb executable getatime getctime getmtime import_module modules st_atime
    st_atime_ns st_ctime st_ctime_ns st_gid st_ino st_mtime st_mtime_ns st_nlink st_uid stdin
    """.split()  # noqa: SIM905
)

_Before = Callable[..., None]
_ledger: Ledger | None = None


@contextlib.contextmanager
def watching() -> Iterator[Ledger]:
    """Only for a worker: an audit hook stays for the life of its process."""
    global _ledger
    _add_hook()
    ledger = Ledger()
    imports = ImportWatch(ledger)
    stand_ins = [
        (builtins, "__import__", imports.load),
        (SourceFileLoader, "exec_module", lambda loader, module: imports.execute(loader, module)),
        *((owner, name, _preceded(getattr(owner, name), before)) for owner, name, before in _taps(ledger)),
    ]
    originals = [(owner, name, getattr(owner, name)) for owner, name, _ in stand_ins]
    with imports.tidying():
        try:
            _assign(stand_ins)
            _ledger = ledger
            yield ledger
        finally:
            _ledger = None
            _assign(originals)


def _assign(attributes: list[tuple[Any, str, Any]]) -> None:
    for owner, name, value in attributes:
        setattr(owner, name, value)


def _preceded(function: Callable[..., object], before: _Before) -> Callable[..., object]:
    def stand_in(*arguments: object, **keywords: object) -> object:
        before(*arguments, **keywords)
        return function(*arguments, **keywords)

    return stand_in


def _taps(ledger: Ledger) -> Iterator[tuple[object, str, _Before]]:
    """Functions, each with what to do before it is called."""

    def volatile(name: str) -> _Before:
        return lambda *_, **__: ledger.unpin(f"it calls {name}")

    def looks(*kinds: Kind) -> _Before:
        def before(path: object = "", *_: object, dir_fd: int | None = None, **__: object) -> None:
            if dir_fd is not None:
                ledger.unpin("it names a path from a folder's descriptor")
            for kind in kinds:
                ledger.note(kind, path)

        return before

    def seeds(a: object = None, *_: object, **__: object) -> None:
        if a is None:
            ledger.unpin("it seeds a generator by chance")

    for owner, names in _VOLATILE.items():
        yield from ((owner, name, volatile(name)) for name in names.split() if hasattr(owner, name))
    yield os, "open", looks()
    yield os, "stat", looks(Kind.STATUS, Kind.LINK)
    yield os, "lstat", looks(Kind.STATUS, Kind.LINK)
    yield os, "readlink", looks(Kind.LINK)
    yield os, "getcwd", looks(Kind.FOLDER)
    yield type(os.environ), "__getitem__", lambda _, name: ledger.note(Kind.VARIABLE, name)
    yield random, "seed", seeds
    yield random.Random, "seed", lambda _, *arguments, **keywords: seeds(*arguments, **keywords)


@functools.cache
def _add_hook() -> None:
    sys.addaudithook(_hear)


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _HARMLESS_EVENTS or not (ledger := _ledger) or ledger.is_paused:
        return
    if event == "open":
        path, _, flags = arguments
        if flags & os.O_EXCL:
            ledger.note(Kind.STATUS, path)
        elif not flags & os.O_WRONLY:
            ledger.note(Kind.CONTENT, path)
    elif event in ("os.listdir", "os.scandir"):
        # An import lists whole folders, but depends only on the names that `ImportWatch` notes.
        if not sys._getframe(1).f_code.co_filename.startswith("<frozen importlib"):
            ledger.note(Kind.LISTING, "." if arguments[0] is None else arguments[0])
    elif event == "exec":
        code = arguments[0]
        if not is_installed(code.co_filename) and (names := _VOLATILE_NAMES & _names_in(code)):
            ledger.unpin(f"it uses {min(names)}")
    else:
        ledger.unpin(f"it causes the event {event}")


def _names_in(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names_in(x) for x in code.co_consts if isinstance(x, CodeType)))
