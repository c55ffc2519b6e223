"""Gives a backend only what it takes: one set of inputs at a time, or only NNAPI's operations."""

import itertools
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from harness.backends.base import Backend, Ending, Outcome
from harness.ir import Job
from harness.ir.graph import foreign_operations
from harness.judge.status import Phase


def run_all(backend: Backend, jobs: Sequence[Job]) -> Iterator[Outcome]:
    """One outcome for each job."""
    refusals = [_refusal(backend, job) for job in jobs]
    taken = [job for job, refusal in zip(jobs, refusals, strict=True) if not refusal]
    outcomes = run_in_sets(backend.run_many, taken, lambda _: backend.takes_input_sets)
    for refusal in refusals:
        yield from [refusal] if refusal else itertools.islice(outcomes, 1)
    yield from outcomes  # there are none left, but this lets the backend finish


def _refusal(backend: Backend, job: Job) -> Outcome | None:
    foreign = () if job.file and job.file.format in backend.model_formats else foreign_operations(job.graphs)
    if not foreign:
        return None
    reasons = (op.missing or f"{op.type} has no counterpart among NNAPI's operations" for op in foreign)
    return Outcome(Ending.INEXPRESSIBLE, "; ".join(dict.fromkeys(reasons)), Phase.BUILD)


def run_in_sets(
    run_many: Callable[[Sequence[Job]], Iterator[Outcome]],
    jobs: Sequence[Job],
    takes_whole: Callable[[Job], bool],
) -> Iterator[Outcome]:
    """Where a job is not taken whole, each of its sets gets a compilation of its own."""
    parts = [job.each_set() if job.more_inputs and not takes_whole(job) else [job] for job in jobs]
    outcomes = iter(run_many([each for part in parts for each in part]))
    for part in parts:
        answers = list(itertools.islice(outcomes, len(part)))
        yield from [joined(answers)] if answers[1:] else answers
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
