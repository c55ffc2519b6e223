"""Keeps diagnosis from stalling or ending a run."""

import threading
import time
from collections.abc import Sequence

from harness.diagnosis.ranking import Diagnosis
from harness.ir import Array, Case

_USUAL_SECONDS = 5.0  # of processor time for one failure
_LEAST_SECONDS = 0.25  # the same, once a run has used up its allowance
_ALLOWANCE_SECONDS = 120.0
_EARNED_SECONDS = 0.1  # each failure adds this to the allowance, so that many small ones do not use it up
_WAIT_SECONDS = 30.0  # by the clock, since one large operation cannot be interrupted
_MOST_ABANDONED = 2


class Diagnoser:
    """One for each run. Threads may share it."""

    def __init__(self, seconds: float = _USUAL_SECONDS, wait_seconds: float = _WAIT_SECONDS) -> None:
        self._seconds, self._wait_seconds = seconds, wait_seconds
        self._spent: float = 0
        self._abandoned: list[threading.Thread] = []

    def diagnose(
        self, case: Case, outputs: Sequence[Array], input_set: int = 0, unwritten: Sequence[int] = ()
    ) -> Diagnosis:
        """`outputs` are the device's, for the input set that failed. Never raises."""
        late = Diagnosis(pattern="not diagnosed: the reference takes too long")
        if sum(thread.is_alive() for thread in self._abandoned) >= _MOST_ABANDONED:
            return late
        seconds = self._seconds if self._spent < _ALLOWANCE_SECONDS else min(self._seconds, _LEAST_SECONDS)
        answers = [late]

        def work() -> None:
            try:
                # Most runs have no failure, and need not import the reference.
                from harness.diagnosis.search import diagnose

                answers.append(diagnose(case, outputs, input_set, unwritten, seconds))
            except Exception as error:
                answers.append(Diagnosis(pattern=f"not diagnosed: {type(error).__name__}: {error}"))
            self._spent += time.thread_time() - _EARNED_SECONDS

        thread = threading.Thread(target=work, daemon=True)
        thread.start()
        thread.join(self._wait_seconds)
        if thread.is_alive():
            self._abandoned.append(thread)
        return answers[-1]
