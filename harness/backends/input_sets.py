"""Gives a backend only what it takes: one set of inputs at a time, or only NNAPI's operations."""

import itertools
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from harness.backends.base import Backend, Ending, Outcome
from harness.ir import Job
from harness.ir.graph import foreign_operations
from harness.judge.status import Phase


def run_all(backend: Backend, jobs: Sequence[Job]) -> Iterator[Outcome]:
    """One outcome for each job."""
    refusals = [_refusal(backend, job) for job in jobs]
    outcomes = _in_sets(backend, [job for job, refusal in zip(jobs, refusals, strict=True) if not refusal])
    for refusal in refusals:
        yield from [refusal] if refusal else itertools.islice(outcomes, 1)
    yield from outcomes  # there are none left, but this lets the backend finish


def _refusal(backend: Backend, job: Job) -> Outcome | None:
    foreign = () if job.file and job.file.format in backend.model_formats else foreign_operations(job.graphs)
    if not foreign:
        return None
    reasons = (op.missing or f"{op.type} has no counterpart among NNAPI's operations" for op in foreign)
    return Outcome(Ending.INEXPRESSIBLE, "; ".join(dict.fromkeys(reasons)), Phase.BUILD)


def _in_sets(backend: Backend, jobs: Sequence[Job]) -> Iterator[Outcome]:
    """Without the backend's support, each set gets a compilation of its own."""
    if backend.takes_input_sets or not any(job.more_inputs for job in jobs):
        yield from backend.run_many(jobs)
        return
    outcomes = backend.run_many([each for job in jobs for each in job.each_set()])
    for job in jobs:
        yield joined(list(itertools.islice(outcomes, 1 + len(job.more_inputs))))
    yield from outcomes


def joined(outcomes: Sequence[Outcome]) -> Outcome:
    """The outcome of a job, from one for each of its input sets."""
    for outcome in outcomes:
        if not outcome.has_outputs:
            return outcome
    first = next((each for each in outcomes if each.ending is Ending.FALLBACK), outcomes[0])
    unwritten = tuple(sorted({position for outcome in outcomes for position in outcome.unwritten}))
    more = tuple(each.outputs for each in outcomes[1:])
    return replace(first, outputs=outcomes[0].outputs, more_outputs=more, unwritten=unwritten)
