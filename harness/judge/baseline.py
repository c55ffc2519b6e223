"""Baselines: the status that each case is expected to have, and how a result differs from it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from pathlib import PurePosixPath

from harness.ir.modes import Mode
from harness.judge.status import Status


class Change(StrEnum):
    REGRESSION = "regression"  # it fails, and did not
    DROPPED = "dropped"  # it passed, and is now unsupported, on the CPU or skipped
    FIX = "fix"
    OTHER = "changed"


def change_between(expected: Status, actual: Status) -> Change | None:
    """`lost` says nothing about the driver, and `flaky` is reported in its own right."""
    if actual in (expected, Status.LOST, Status.FLAKY) or expected is Status.LOST:
        return None
    if expected is Status.FLAKY and (actual is Status.PASS or actual.is_failure):
        return None
    if actual is Status.PASS:
        return Change.FIX
    if actual.is_failure:
        return Change.OTHER if expected.is_failure else Change.REGRESSION
    return Change.DROPPED if expected in (Status.PASS, Status.FLAKY) else Change.OTHER


@dataclass(frozen=True, order=True)
class Entry:
    """`spec` is empty unless two specs give this case name."""

    case: str
    device: str
    mode: str
    spec: str
    status: Status
    reason: str = ""


@dataclass(frozen=True)
class Covered:
    """A column of the run that a baseline was written from. What is not known is empty."""

    kind: str  # its name with its model in it
    tolerance: str = ""
    paths: str = ""  # where all its entries came from


class Baseline:
    """A case that is not listed is expected to pass. Tell it of a run's specs and columns before asking."""

    def __init__(
        self,
        entries: Iterable[Entry] = (),
        comments: Iterable[str] = (),
        devices: Mapping[str, Covered] | None = None,
    ) -> None:
        self.entries = sorted(entries)
        self.comments = list(comments)
        self.devices = dict(devices or {})
        self._by_name: dict[tuple[str, str, str], list[Entry]] = defaultdict(list)
        for entry in self.entries:
            self._by_name[entry.case, entry.device, entry.mode].append(entry)
        self._kinds = {entry.device: entry.device for entry in self.entries}
        self._kinds |= {name: device.kind for name, device in self.devices.items()}
        self._columns: dict[str, tuple[str, str]] = {}  # each one's name here, and its kind
        self._specs: dict[str, str | None] = {}  # the run's spec that each entry's `spec` means

    def among(self, specs: Collection[str]) -> None:
        """An entry's `spec` means one spec of the run: the nearest in depth, of those that end as it does."""
        by_name = defaultdict(list)
        for spec in specs:
            by_name[spec.rpartition("/")[2]].append(spec)
        for named in {entry.spec for entry in self.entries if entry.spec and specs}:
            alike = (spec for spec in by_name[named.rpartition("/")[2]] if _same_file(named, spec))
            distances = {spec: abs(spec.count("/") - named.count("/")) for spec in alike}
            nearest = [spec for spec in distances if distances[spec] == min(distances.values())]
            self._specs[named] = nearest[0] if len(nearest) == 1 else None

    def bind(self, column: str, kind: str) -> None:
        self._columns[column] = counterpart(column, kind, self._kinds), kind

    def name_of(self, column: str) -> str:
        return self._columns[column][0] if column in self._columns else column

    def absent(self, entries: Collection[str]) -> list[str]:
        """Its devices that belong to these entries of `devices.yaml`, and that no column stands for."""
        present = {kind for _, kind in self._columns.values()}
        for column, (name, kind) in self._columns.items():
            if kind == column or self._kinds.get(name) in (kind, name):  # unless it is another model
                present.add(name)
        return [
            kind if name == kind or name in entries else name
            for name, kind in sorted(self._kinds.items())
            if name not in present and any(f"{name}/".startswith(f"{entry}/") for entry in entries)
        ]

    def find(self, spec: str, case: str, device: str, mode: str = Mode.SYNC) -> Entry | None:
        if not (named := self._by_name.get((case, self.name_of(device), mode))):
            return None
        fitting = [
            entry
            for entry in named
            if not entry.spec or (_same_file(entry.spec, spec) and self._specs.get(entry.spec, spec) == spec)
        ]
        return max(fitting, key=lambda entry: (entry.spec == spec, len(entry.spec)), default=None)

    def expected(self, spec: str, case: str, device: str, mode: str = Mode.SYNC) -> Status:
        entry = self.find(spec, case, device, mode)
        return entry.status if entry else Status.PASS


def counterpart(column: str, kind: str, earlier: Mapping[str, str]) -> str:
    """The name that a column had earlier. `earlier` gives the kind of each name."""
    alike = [name for name in earlier if earlier[name] == kind]
    return alike[0] if len(alike) == 1 and column not in alike else column


def _same_file(a: str, b: str) -> bool:
    """A spec's path starts wherever the PATH that was typed ends, so only the tails must agree."""
    return all(
        x == y for x, y in zip(PurePosixPath(a).parts[::-1], PurePosixPath(b).parts[::-1], strict=False)
    )
