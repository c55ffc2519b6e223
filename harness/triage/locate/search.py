"""The search: the whole model, its layers alone, pairs of them, and then longer stretches by bisection."""

import bisect
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from harness.engine.findings import Finding
from harness.ir.network import Layer
from harness.judge import Status
from harness.models.model import LoadedModel, backbone
from harness.triage.locate.trials import Part, Trial, Trials

_RECHECKS = 3  # of a whole that fails where none of its parts does


@dataclass
class Search:
    """What it has found so far stays in its fields if the device is lost or the user interrupts."""

    model: LoadedModel
    trials: Trials
    announce: Callable[[str], None]
    whole: Finding | None = None
    layers: list[Trial] = field(default_factory=list)
    culprit: Trial | None = None
    finished: bool = False
    _again: list[Status] = field(default_factory=list)

    def run(self) -> None:
        self.announce("the whole model")
        self.whole = self.trials.run(self.model.whole())
        # A fault can depend on the values, so the layers get those of the inputs that went wrong.
        if failed_set := self.whole.judgement.failed_set:
            main = self.whole.task.case.each_set()[failed_set].graphs[0]
            self.model.feed([main.operands[i].array() for i in main.inputs])
        self.announce("each layer alone")
        self.layers = self.trials.together([(layer,) for layer in self.model.layers])
        self.culprit = self._first_failure(self.layers)
        if pairs := _pairs(self._sound()):
            self.announce("each pair of layers")
            self.culprit = self._first_failure(self.trials.together(pairs)) or self.culprit
        if stretches := [each for run in self._sound() for each in (backbone(run), run) if len(each) > 2]:
            self.announce("longer stretches")
            if failed := self._first_failure(self.trials.together(stretches)):
                self.culprit = self._narrowed(failed)
        if self.whole.judgement.status.is_failure and not (self.culprit or self.whole.judgement.runs):
            self.announce("the whole model again")
            self._again = [self.trials.run(self.whole.task.case).judgement.status for _ in range(_RECHECKS)]
        self.finished = True

    @property
    def recurrence(self) -> tuple[bool, int, int]:
        """Whether the fault comes and goes; and if so how many runs there were, and how many failed."""
        failure = self.culprit.finding if self.culprit else self.whole
        runs, failed = (failure.judgement.runs, failure.judgement.failed_runs) if failure else (0, 0)
        if self._again:
            runs, failed = 1 + len(self._again), 1 + sum(status.is_failure for status in self._again)
        return (True, runs, failed) if 0 < failed < runs else (False, 0, 0)

    def _first_failure(self, trials: list[Trial]) -> Trial | None:
        """The first that also fails with nothing beside it. A second try takes its place in the list."""
        for position, trial in enumerate(trials):
            if trial.status.is_failure and not trial.alone:
                trials[position] = self.trials.alone(trial.layers)
            if trials[position].status.is_failure:
                return trials[position]
        return None

    def _sound(self) -> list[Part]:
        """The runs of layers that are right alone, before what is already known to be wrong."""
        last = self.culprit.layers[-1] if self.culprit else None
        before = itertools.takewhile(lambda trial: trial.layers[0] is not last, self.layers)
        runs = itertools.groupby(before, lambda trial: trial.status is Status.PASS)
        return [tuple(trial.layers[0] for trial in run) for passed, run in runs if passed]

    def _narrowed(self, failed: Trial) -> Trial:
        """The stretch that ends soonest, and then starts latest, and still fails."""
        layers = failed.layers
        failed = self._first_of([layers[:end] for end in range(2, len(layers))], failed)
        layers = failed.layers
        return self._first_of([layers[start:] for start in range(len(layers) - 2, 0, -1)], failed)

    def _first_of(self, growing: Sequence[Part], longest: Trial) -> Trial:
        failures = [longest]

        def fails(layers: Part) -> bool:
            trial = self.trials.alone(layers)
            if trial.status.is_failure:
                failures.append(trial)
            return trial.status.is_failure

        bisect.bisect_left(growing, True, key=fails)
        return failures[-1]


def _pairs(runs: Sequence[Part]) -> list[Part]:
    """Each layer with each one that feeds it, in the order of the second."""
    pairs: list[Part] = []
    for run in runs:
        makers: dict[int, Layer] = {}
        for layer in run:
            feeding = {makers[i].index: makers[i] for i in layer.inputs if i in makers}
            pairs += ((first, layer) for first in feeding.values())
            makers.update(dict.fromkeys(layer.outputs, layer))
    return pairs
