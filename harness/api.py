"""The Python API: load cases, run one on a device, and compare. `docs/api.md` describes it."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from os import PathLike
from pathlib import Path

from harness.backends.base import Backend, Ending, Outcome
from harness.engine.session import DeviceSession, Rules, open_session
from harness.engine.tasks import Task
from harness.engine.verdict import Judgement, judge
from harness.errors import ConfigError, DeviceError, HarnessError, InputError
from harness.ir import Case
from harness.judge import Comparison, Profile, Status, compare
from harness.loading.loader import Loader, as_they_are
from harness.loading.selection import Selection
from harness.loading.sources import find_sources
from harness.results.records import Identity

__all__ = [
    "Case",
    "Comparison",
    "ConfigError",
    "Device",
    "DeviceError",
    "Ending",
    "HarnessError",
    "Identity",
    "InputError",
    "Judgement",
    "Outcome",
    "Status",
    "compare",
    "judge",
    "load",
    "open_device",
]

# A skip can name a spec, which a case does not know. The hash tells a later object at the same address.
_specs: dict[tuple[int, int], str] = {}


def load(*paths: str | PathLike[str], select: str = "") -> list[Case]:
    """The cases of specs, case files and folders, or of the bundled suite if no path is given.

    `select` is an expression as `-k` takes it. Raises `InputError`, which names every bad file.
    """
    sources, problems = find_sources([Path(path) for path in paths])
    loaded = list(Loader(selection=Selection(select)).map(as_they_are, sources))
    if problems := problems + [each.problem for each in loaded if each.problem]:
        raise InputError("\n".join(problems))
    _specs.update({(id(case), hash(case)): each.source.spec for each in loaded for case in each.value or ()})
    return [case for each in loaded for case in each.value or ()]


class Device:
    """An open device, from `open_device`. `identity` says what it is."""

    def __init__(self, backend: Backend | DeviceSession) -> None:
        self._session = DeviceSession.around(backend, Rules()) if isinstance(backend, Backend) else backend
        self.identity: Identity = self._session.identity

    def run(self, case: Case) -> Outcome:
        """Runs a case. A refusal, a crash or a time-out is an `Outcome` too, and the device stays usable."""
        return self._session.compute(case.job())

    def check(self, case: Case, tolerance: str = "cts") -> Judgement:
        """Runs a case, and gives it the status that `harness run` would, by the device's own entry."""
        self._session.rules = replace(self._session.rules, profile=Profile(tolerance))
        (finding,) = self._session.run([Task.of(case, _specs.get((id(case), hash(case)), ""))])
        return finding.judgement


@contextlib.contextmanager
def open_device(name: str = "reference", config: str | PathLike[str] | None = None) -> Iterator[Device]:
    """Opens a built-in device or one of `devices.yaml`. Raises `ConfigError` or `DeviceError`.

    Where an entry gives several columns, name one of them, as in `phone/google-edgetpu`.
    """
    with open_session(name, None if config is None else Path(config), Rules()) as session:
        yield Device(session)
