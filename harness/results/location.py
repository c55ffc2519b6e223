"""`locate.json`, which `harness locate` adds to its run folder. `docs/formats.md` defines each field."""

import msgspec

from harness.judge.metrics import Metrics
from harness.judge.status import Status
from harness.results.folder import LOCATION, RunFolder
from harness.results.records import Identity

FORMAT = "npu-harness-locate"
FORMAT_VERSION = 1


class Place(msgspec.Struct, frozen=True):
    index: int  # among the file's operators
    operation: str  # the operation that does its work in our graph
    operator: str  # the file's name for it
    name: str

    def __str__(self) -> str:
        is_same = self.operation.rpartition(":")[2] == self.operator
        return f"layer {self.index} ({self.operator}{'' if is_same else f', read as {self.operation}'})"


class Error(msgspec.Struct, frozen=True):
    """At the element that is furthest out, measured against what is allowed there."""

    size: float | None  # None if it is not finite
    allowed: float
    unit: str  # `steps` or `absolute`

    @property
    def ratio(self) -> float:
        if self.size == 0:
            return 0.0
        return self.size / self.allowed if self.size and self.allowed else float("inf")

    def __str__(self) -> str:
        size = "not finite" if self.size is None else f"{self.size:.3g}"
        steps = f" step{'' if self.size == 1 else 's'}" if self.unit == "steps" else ""
        return f"{size}{steps}, where {self.allowed:.3g} is allowed"


class Verdict(msgspec.Struct, frozen=True):
    case: str
    status: Status
    message: str = ""
    error: Error | None = None
    diagnosis: tuple[str, ...] = ()
    evidence: str = ""
    metrics: Metrics | None = None


class LayerVerdict(Place, frozen=True):
    case: str
    status: Status
    message: str = ""
    error: Error | None = None
    diagnosis: tuple[str, ...] = ()
    evidence: str = ""
    only_with: tuple[Place, ...] = ()  # the earlier layers that it needs in its graph to go wrong

    @property
    def is_left_to_cpu(self) -> bool:
        return self.status in (Status.FALLBACK, Status.UNSUPPORTED)


class Reproducer(msgspec.Struct, frozen=True):
    folder: str
    scrubbed: bool
    shows_fault: bool
    notes: tuple[str, ...] = ()


class Accumulated(msgspec.Struct, frozen=True):
    """Each layer's result when the device computes all that come before it too."""

    layers: dict[int, Metrics] = {}  # by index
    problem: str = ""  # why some or all are missing


class Location(msgspec.Struct, frozen=True):
    format: str
    format_version: int
    model: str
    device: str
    identity: Identity
    finished: bool
    compilations: int
    first_wrong: LayerVerdict | None
    whole: Verdict | None
    fell_back: tuple[int, ...]
    layers: tuple[LayerVerdict, ...]
    reproducer: Reproducer | None = None
    not_tested: tuple[int, ...] = ()  # the layers that were never offered to the device
    intermittent: bool = False  # whether the fault comes and goes
    runs: int = 0  # if so: how often the failing part ran, and how many of those failed
    failed_runs: int = 0
    seeded_inputs: bool = False
    accumulated: Accumulated | None = None  # with `--accumulate`


def read_location(folder: RunFolder) -> Location:
    """Raises `InputError`."""
    return folder.read_record(LOCATION, Location, FORMAT_VERSION)
