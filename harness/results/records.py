"""What a run folder stores. `docs/formats.md` defines each field."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

import msgspec

from harness import limits
from harness.files import as_text
from harness.judge.metrics import Metrics
from harness.judge.status import Phase, Severity, Status

FORMAT_VERSION = 1


class Identity(msgspec.Struct, frozen=True):
    """What computed a column's results, as far as it can be told."""

    backend: str
    driver: str
    type: str  # accelerator, gpu, cpu, other or unknown
    simulated: bool = False
    details: dict[str, str] = {}
    emulator: bool = False  # a vendor's own toolchain, computing on a host in place of its chip

    @property
    def labels(self) -> list[str]:
        """What every report must say beside this device's results."""
        facts = {"simulated": self.simulated, "vendor's emulator": self.emulator, "CPU": self.type == "cpu"}
        return [label for label, holds in facts.items() if holds]

    def difference_from(self, other: "Identity") -> str:
        """How another identity differs from this one, or nothing. Another phone of one build is the same."""
        before, after = (
            {"backend": each.backend, "driver": each.driver, "simulated": str(each.simulated), **each.details}
            for each in (self, other)
        )
        return ", ".join(
            f'its {name.replace("_", " ")} was "{before.get(name, "")}" and is now "{after.get(name, "")}"'
            for name in before | after
            if name != "serial" and before.get(name) != after.get(name)
        )

    def __str__(self) -> str:
        kind = "CPU" if self.type == "cpu" else self.type
        place = f" on {self.details['model']}" if "model" in self.details else ""
        facts = [kind, *(label for label in self.labels if label != kind)]
        return f"{self.driver} ({', '.join(facts)}){place}"


class Fit(msgspec.Struct, frozen=True):
    """A fault under which the reference gives a failure's output."""

    fault: str
    bits: int  # unrelated damage would match so well about once in 2 ** bits times
    evidence: str


class Result(msgspec.Struct, frozen=True, omit_defaults=True):
    """One line of `results.jsonl`."""

    spec: str
    case: str
    device: str
    status: Status
    message: str = ""
    operations: tuple[str, ...] = ()
    type: str = ""
    mode: str = "sync"  # a `Mode` is never this default object itself, so a run always writes it
    invalid: bool = False
    rejected_at: Phase | None = None
    compared_nothing: bool = False
    simulated: bool = False
    serial: str = ""
    computed_as: str = ""
    helper_operations: tuple[str, ...] = ()
    compile_ms: float | None = None
    execute_ms: float | None = None
    diagnosis: tuple[str, ...] = ()  # names of faults, best first
    evidence: str = ""  # a sentence on the diagnosis, or on the pattern of the errors if no fault fits
    fits: tuple[Fit, ...] = ()  # with `pattern`, what those two are settled from when a run ends or is merged
    pattern: str = ""
    repeat: str = ""
    artifacts: str = ""
    broken_rule: str = ""  # the case is invalid by mistake, so its failure is not the device's
    oracle: str = ""  # what gave the expected values, if neither the spec nor the reference did
    translated: bool = False  # the device does not take the model's format, and got our graph in its place
    metrics: Metrics | None = None
    runs: int = 0  # with `--repeat`: how often it ran, and how many of those failed
    failed_runs: int = 0
    severity: Severity | None = None  # of wrong values
    effective_bits: float | None = None  # of a 16-bit result
    condition: str = ""  # what separates this failure and its like from the same operation's passes
    classes: str = ""  # the case's measured facts, which that is settled from when a run ends or is merged
    not_offered: bool = False  # an `unsupported` case that never reached the device

    @property
    def key(self) -> tuple[str, str, str, str]:
        return self.spec, self.case, self.device, self.mode


class Problem(msgspec.Struct, frozen=True):
    """Something that went wrong outside any one case, such as a bad spec or a missing phone."""

    message: str
    exit_code: int  # 0 for a warning
    # It follows from the results as a whole, so a merge decides it anew. The first such was an empty run.
    derived: bool = msgspec.field(default=False, name="emptiness")


class Request(msgspec.Struct, frozen=True):
    """What `harness run` was asked for. With `Run.shard` and `Run.tolerance`, it can be run again."""

    paths: tuple[str, ...] = ()
    devices: tuple[str, ...] = ()
    config: str = ""
    expression: str = ""
    cases: tuple[str, ...] = ()
    variations: str = "spec"
    modes: tuple[str, ...] = ("sync",)
    models: dict[str, Any] = {}  # the fields of `ModelOptions`
    retries: int | None = None
    jobs: int = 1
    spec_timeout: float = limits.SPEC_SECONDS
    history: str = ""
    repeat_flags: tuple[str, ...] = ()  # for the command that repeats a failure
    repeats: int = 1

    def difference_from(self, other: "Request") -> str:
        """How another request chooses its cases otherwise, or nothing. Paths differ from host to host."""
        before, after = self._selection(), other._selection()
        return ", ".join(
            f'{flag} was "{before.get(flag, "")}" and is now "{after.get(flag, "")}"'
            for flag in before | after
            if before.get(flag) != after.get(flag)
        )

    def _selection(self) -> dict[str, str]:
        return {
            "-k": " ".join(self.expression.split()),
            "--case": ",".join(sorted(set(self.cases))),
            "--variations": self.variations,
            "--modes": ",".join(self.modes),
            "--repeat": str(self.repeats),
            **{
                f"the models' {name}": msgspec.json.encode(v).decode()
                for name, v in self.models.items()
                if v or (v == 0 and name == "min_cosine")
            },
        }

    def as_text(self) -> "Request":
        """With every name as valid Unicode, which JSON needs."""
        return msgspec.convert(_as_text(msgspec.to_builtins(self)), Request)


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
    directory: str = ""  # where the command was typed
    sources: dict[str, str] = {}  # a digest of each spec
    named_devices: list[str] = []
    entries: dict[str, str] = {}  # each column's entry in `devices.yaml`
    shard: tuple[int, int] | None = None
    fail_on_flaky: bool = False
    overrides: dict[str, list[str]] = {}  # by column: each tolerance override, with its reason
    files: dict[str, str] = {}  # a digest of each other file that a spec read
    request: Request | None = None
    cases: dict[str, int] | None = None  # by spec: how many results each column is to have
    cases_by_column: dict[str, dict[str, int]] = {}  # the same, for a merged run's columns that differ

    @property
    def is_unfiltered(self) -> bool:
        """Whether it was to run every case of its paths."""
        return self.request is not None and not (self.request.expression or self.request.cases or self.shard)

    def tolerance_of(self, column: str) -> str:
        return tolerance_text(self.tolerance, self.overrides.get(column, ()))


def tolerance_text(profile: str, overrides: Iterable[str]) -> str:
    """All that decides how a column's outputs are judged."""
    return "; ".join([profile, *overrides])


def _as_text(value: object) -> object:
    if isinstance(value, dict):
        return {key: _as_text(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_as_text(each) for each in value]
    return as_text(value) if isinstance(value, str) else value


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
