"""Runs jobs with several sets of inputs on a backend that takes only one."""

import itertools
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from harness.backends.base import Backend, Ending, Outcome
from harness.ir import Job


def run_all(backend: Backend, jobs: Sequence[Job]) -> Iterator[Outcome]:
    """One outcome for each job. Without the backend's support, each set gets a compilation of its own."""
    if backend.takes_input_sets or not any(job.more_inputs for job in jobs):
        yield from backend.run_many(jobs)
        return
    outcomes = backend.run_many([each for job in jobs for each in job.each_set()])
    for job in jobs:
        yield joined(list(itertools.islice(outcomes, 1 + len(job.more_inputs))))
    yield from outcomes  # there are none left, but this lets the backend finish


def joined(outcomes: Sequence[Outcome]) -> Outcome:
    """The outcome of a job, from one for each of its input sets."""
    for outcome in outcomes:
        if outcome.ending is not Ending.COMPUTED:
            return outcome
    unwritten = tuple(sorted({position for outcome in outcomes for position in outcome.unwritten}))
    return replace(
        outcomes[0], more_outputs=tuple(each.outputs for each in outcomes[1:]), unwritten=unwritten
    )
