"""What a run folder stores. `docs/formats.md` defines each field."""

import msgspec

from harness.judge.status import Phase, Status

FORMAT_VERSION = 1


class Identity(msgspec.Struct, frozen=True):
    """What computed a column's results, as far as it can be told."""

    backend: str
    driver: str
    type: str  # accelerator, gpu, cpu, other or unknown
    simulated: bool = False
    details: dict[str, str] = {}

    @property
    def labels(self) -> list[str]:
        """What every report must say beside this device's results."""
        return ["simulated"] * self.simulated + ["CPU"] * (self.type == "cpu")

    def __str__(self) -> str:
        kind = "CPU" if self.type == "cpu" else self.type
        place = f" on {self.details['model']}" if "model" in self.details else ""
        return f"{self.driver} ({kind}{', simulated' * self.simulated}){place}"


class Result(msgspec.Struct, frozen=True, omit_defaults=True):
    """One line of `results.jsonl`."""

    spec: str
    case: str
    device: str
    status: Status
    message: str = ""
    operations: tuple[str, ...] = ()
    type: str = ""
    rejected_at: Phase | None = None
    compared_nothing: bool = False
    simulated: bool = False
    serial: str = ""
    computed_as: str = ""
    helper_operations: tuple[str, ...] = ()
    compile_ms: float | None = None
    execute_ms: float | None = None
    repeat: str = ""
    artifacts: str = ""

    @property
    def key(self) -> tuple[str, str, str]:
        return self.spec, self.case, self.device


class Problem(msgspec.Struct, frozen=True):
    """Something that went wrong outside any one case, such as a bad spec or a missing phone."""

    message: str
    exit_code: int


class Run(msgspec.Struct):
    """`run.json`. It is written when a run starts, and `finished` and `exit_code` are set when it ends."""

    format_version: int
    command: list[str]
    versions: dict[str, str]
    tolerance: str
    started: str
    devices: dict[str, Identity] = {}
    problems: list[Problem] = []
    selected_cases: int = 0
    finished: str | None = None
    exit_code: int | None = None
