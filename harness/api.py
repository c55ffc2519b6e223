"""The Python API: load cases, run one on a device, and compare. `docs/api.md` describes it."""

import contextlib
from collections.abc import Iterator
from os import PathLike
from pathlib import Path

from harness.backends.base import Backend, Ending, Outcome
from harness.backends.input_sets import run_all
from harness.engine.opening import open_column
from harness.engine.verdict import Judgement, judge
from harness.errors import ConfigError, DeviceError, HarnessError, InputError
from harness.ir import Case
from harness.judge import Comparison, Status, compare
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


def load(*paths: str | PathLike[str], select: str = "") -> list[Case]:
    """The cases of specs, case files and folders, or of the bundled suite if no path is given.

    `select` is an expression as `-k` takes it. Raises `InputError`, which names every bad file.
    """
    sources, problems = find_sources([Path(path) for path in paths])
    loaded = list(Loader(selection=Selection(select)).map(as_they_are, sources))
    if problems := problems + [each.problem for each in loaded if each.problem]:
        raise InputError("\n".join(problems))
    return [case for each in loaded for case in each.value or ()]


class Device:
    """An open device, from `open_device`. `identity` says what it is."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self.identity: Identity = backend.identity

    def run(self, case: Case) -> Outcome:
        """Runs a case. A refusal, a crash or a time-out is an `Outcome` too, and the device stays usable."""
        (outcome,) = run_all(self._backend, [case.job()])
        return outcome

    def check(self, case: Case, tolerance: str = "cts") -> Judgement:
        """Runs a case, and gives it the status that `harness run` would."""
        return judge(case, self.run(case), tolerance)


@contextlib.contextmanager
def open_device(name: str = "reference", config: str | PathLike[str] | None = None) -> Iterator[Device]:
    """Opens a built-in device or one of `devices.yaml`. Raises `ConfigError` or `DeviceError`.

    Where an entry gives several columns, name one of them, as in `phone/google-edgetpu`.
    """
    with open_column(name, None if config is None else Path(config)) as (_, _, backend):
        yield Device(backend)
