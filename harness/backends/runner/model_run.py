"""What the engines that run a model file share: the job and its reply. See `src/model_run.h`."""

import struct
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple, Self

from harness.backends.base import Ending, Outcome
from harness.backends.input_sets import run_in_sets
from harness.backends.runner import wire
from harness.backends.runner.backend import RunnerBackend
from harness.backends.runner.client import PHASES
from harness.backends.runner.poison import poisons
from harness.ir import DataType, Job
from harness.judge.status import Phase


class ModelBackend(RunnerBackend):
    """Runs a job's input sets in order on one compilation, so that a stale output shows."""

    takes_input_sets = True

    @abstractmethod
    def can_share_a_compilation(self, job: Job) -> bool:
        """If not, the engine gets a job for each set."""

    def run_many(self, jobs: Sequence[Job]) -> Iterator[Outcome]:
        return run_in_sets(super().run_many, jobs, self._takes_whole)

    def _takes_whole(self, job: Job) -> bool:
        """Sets that would not fit in one request, or in its reply, may each fit alone."""
        inputs = sum(len(data or b"") for data in job.more_inputs[0])
        size = max(inputs, sum(job.capacities)) * (1 + len(job.more_inputs))
        fits = size + len(job.file.content if job.file else b"") <= wire.MAX_PAYLOAD // 4
        return fits and self.can_share_a_compilation(job)


def model_payload(
    content: bytes,
    outputs: Iterable[DataType],
    sets: Sequence[Sequence[bytes]],
    relaxed: bool,
    allows_cpu: bool,
) -> bytes:
    parts = [struct.pack("<I", relaxed | allows_cpu << 1), wire.blob(content), poisons(outputs)]
    parts.append(struct.pack("<I", len(sets)))
    for inputs in sets:
        parts += [struct.pack("<I", len(inputs)), *map(wire.blob, inputs)]
    return b"".join(parts)


def over_the_limit(payload: bytes) -> Outcome | None:
    if len(payload) <= wire.MAX_PAYLOAD // 2:
        return None
    reason = f"its tensors are over the runner's limit of {wire.MAX_PAYLOAD // 2 >> 20} MiB"
    return Outcome(Ending.INEXPRESSIBLE, f"{reason}; the limit is ours", Phase.BUILD)


class End(IntEnum):
    COMPUTED = 0
    ON_CPU = 1
    FAILED = 2
    NO_DELEGATE = 3
    TOO_LARGE = 4
    MALFORMED = 5


class RawOutput(NamedTuple):
    type: int  # as the runtime numbers them
    shape: tuple[int, ...]
    data: bytes


@dataclass(frozen=True)
class Reply:
    end: int
    phase: Phase
    canary_failed: bool
    errors: str
    compile_seconds: float
    execute_seconds: float  # of the first set
    on_cpu: tuple[int, ...]
    cause: int
    sets: Sequence[Sequence[RawOutput]] = ()
    unwritten: tuple[int, ...] = ()  # in any set

    @classmethod
    def read(cls, fields: wire.PayloadReader) -> Self:
        end, phase, canary_failed = fields.several(3)
        errors = " ".join(fields.text().split())
        seconds = fields.word() / 1e6, fields.word() / 1e6
        head = end, PHASES[phase % len(PHASES)], bool(canary_failed), errors, *seconds
        on_cpu, cause = fields.words(), fields.word()
        if end != End.COMPUTED:
            return cls(*head, on_cpu, cause)
        count, untouched = fields.word(), fields.blob()
        size = len(untouched) // count
        sets = [
            [RawOutput(fields.word(), fields.words(), fields.blob()) for _ in range(size)]
            for _ in range(count)
        ]
        unwritten = {at % size for at, flag in enumerate(untouched) if flag}
        return cls(*head, on_cpu, cause, sets, tuple(sorted(unwritten)))

    def mishap(self, has_died: bool = False) -> Outcome | None:
        """The outcome, if it is one that means the same whatever the runtime."""
        if self.end == End.MALFORMED:
            return Outcome(Ending.INEXPRESSIBLE, "the runner cannot read this job; the limit is ours")
        if self.end == End.NO_DELEGATE:
            return Outcome(Ending.LOST, f"the delegate no longer loads: {self.errors}", self.phase)
        if self.canary_failed or has_died:
            sign = (self.errors or "it refused the case").rstrip(".")
            confirmed = " Then it refused a model that it is known to take" if self.canary_failed else ""
            return Outcome(Ending.CRASHED, f"the driver died at {self.phase}: {sign}.{confirmed}", self.phase)
        if self.end == End.TOO_LARGE:
            return Outcome(Ending.OVERFLOWED, "an output is over the runner's size limit")
        return None
