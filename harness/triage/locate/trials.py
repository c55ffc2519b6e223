"""Tries parts of a model on a device, many side by side in one graph, since compiling can take seconds."""

import itertools
import weakref
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from harness import limits
from harness.backends.base import Ending, Outcome
from harness.engine.findings import Finding
from harness.engine.session import DeviceSession
from harness.engine.tasks import Task
from harness.engine.verdict import Judgement
from harness.errors import DeviceError
from harness.ir import Case
from harness.ir.excerpts import side_by_side
from harness.ir.graph import foreign_operations
from harness.ir.network import Layer
from harness.ir.subject import subject_type
from harness.judge import Status
from harness.models.model import LoadedModel, operation_name
from harness.process.pickles import pickled
from harness.process.shelf import Shelf

Part = tuple[Layer, ...]

_SHARED_BYTES = 128 * limits.MIB  # of the parts in one graph


class Trial(NamedTuple):
    layers: Part
    name: str  # of its case
    status: Status
    alone: bool  # whether the device's graph held nothing else
    was_offered: bool  # False where the harness had no way to give the device these layers
    load: Callable[[], Finding]  # from disk, since all of them together hold each activation thrice

    @property
    def finding(self) -> Finding:
        return self.load()


class Trials:
    """Its methods raise `DeviceError` when the device is lost."""

    def __init__(self, session: DeviceSession, model: LoadedModel) -> None:
        self.compilations = 0
        self._session, self._model = session, model
        self._fatal: dict[tuple[str, ...], Layer] = {}
        self._shelf = Shelf()
        weakref.finalize(self, self._shelf.close)

    def run(self, case: Case) -> Finding:
        if case.file or not foreign_operations(case.graphs):
            self.compilations += self._session.rules.repeats
        finding = self._session.check(case)
        if finding.judgement.status is Status.LOST:
            raise DeviceError(f"{self._session.column} was lost: {finding.judgement.message}")
        return finding

    def compute(self, case: Case) -> Outcome:
        """With no judging."""
        self.compilations += 1
        return self._session.compute(case.job())

    def alone(self, layers: Part) -> Trial:
        return self._alone(layers, self._case(layers))

    def together(self, parts: Sequence[Part]) -> list[Trial]:
        """In the order of the parts. If the device computes them all, a small model takes one compilation."""
        trials, sharing, size = list[Trial](), dict[Part, Case](), 0
        for layers in parts:
            if not self._may_share(case := self._case(layers)):
                trials += self._split({layers: case})
                continue
            sharing[layers] = case
            if (size := size + case.nbytes) > _SHARED_BYTES:
                trials += self._split(sharing)
                sharing, size = {}, 0
        trials += self._split(sharing)
        order = {layers: position for position, layers in enumerate(parts)}
        return sorted(trials, key=lambda trial: order[trial.layers])

    def _case(self, layers: Part) -> Case:
        case = self._model.part(layers)
        return case if self._measures_late(layers) else self._model.measured(case, layers)

    def _measures_late(self, layers: Part) -> bool:
        """A chain's drift takes several runs of it. Where the judge cannot put them off, `_settled` does."""
        is_eager = any(layer.missing or layer.hybrid for layer in layers)
        return len(layers) > 1 and is_eager and self._session.rules.repeats == 1

    def _may_share(self, case: Case) -> bool:
        """Only our own graphs can stand side by side, so a device that takes the file's operators cannot."""
        is_own = case.file is not None and not self._session.translates(case)
        if self._session.rules.repeats > 1:  # each part has a rate of its own
            return False
        return not (is_own or foreign_operations(case.graphs) or self._session.skip_reason(Task.of(case)))

    def _split(self, cases: dict[Part, Case]) -> Iterator[Trial]:
        """A graph that is refused or dies is tried again by kind of operation, and then in halves."""
        for layers, case in list(cases.items()):
            if first := self._fatal.get(_kind(layers, case)):
                del cases[layers]
                reason = f"not tried, since layer {first.index} is of its kind, and crashed or timed out"
                skipped = Finding(Task.of(case), Judgement(Status.SKIP, reason), self._session.identity)
                yield self._trial(layers, skipped, alone=True)
        if len(cases) <= 1:
            yield from itertools.starmap(self._alone, cases.items())
            return
        first_case = next(iter(cases.values()))
        graph = side_by_side([case.graphs[0] for case in cases.values()])
        shared = self.run(Case(f"{self._model.name}_side_by_side", (graph,), relaxed=first_case.relaxed))
        if shared.outcome and shared.outcome.ending is Ending.COMPUTED:
            yield from self._shares(cases, shared, shared.outcome)
            return
        for group in _groups(cases):
            yield from self._split(group)

    def _shares(self, cases: dict[Part, Case], shared: Finding, outcome: Outcome) -> Iterator[Trial]:
        start = 0
        for layers, case in cases.items():
            end = start + len(case.outputs)
            unwritten = tuple(position - start for position in outcome.unwritten if start <= position < end)
            outputs = outcome.outputs[start:end]
            own = Outcome(
                Ending.COMPUTED, outputs=outputs, unwritten=unwritten, computed_as=outcome.computed_as
            )
            yield self._trial(layers, self._settled(layers, self._judged(case, own, shared.log)), alone=False)
            start = end

    def _alone(self, layers: Part, case: Case) -> Trial:
        trial = self._trial(layers, self._settled(layers, self.run(case)), alone=True)
        if trial.status in (Status.CRASH, Status.TIMEOUT):
            self._fatal.setdefault(_kind(layers, case), layers[-1])
        return trial

    def _trial(self, layers: Part, finding: Finding, alone: bool) -> Trial:
        was_offered = not (finding.outcome and finding.outcome.ending is Ending.INEXPRESSIBLE)
        load = partial(self._shelf.get, self._shelf.put(pickled(finding)))
        return Trial(layers, finding.task.case.name, finding.judgement.status, alone, was_offered, load)

    def _settled(self, layers: Part, finding: Finding) -> Finding:
        if (
            not self._measures_late(layers)
            or finding.judgement.status is not Status.FAIL
            or not finding.outcome
        ):
            return finding
        return self._judged(self._model.measured(finding.task.case, layers), finding.outcome, finding.log)

    def _judged(self, case: Case, outcome: Outcome, log: str) -> Finding:
        session = self._session
        judgement, translated = session.judge(case, outcome), session.translates(case)
        return Finding(
            Task.of(case), judgement, session.identity, outcome, log, session.rules.relaxed, translated
        )


def _kind(layers: Part, case: Case) -> tuple[str, ...]:
    return subject_type(case), *map(operation_name, layers)


def _groups(cases: dict[Part, Case]) -> list[dict[Part, Case]]:
    by_kind: dict[tuple[str, ...], dict[Part, Case]] = {}
    for layers, case in cases.items():
        by_kind.setdefault(_kind(layers, case), {})[layers] = case
    if len(by_kind) > 1:
        return list(by_kind.values())
    entries, half = list(cases.items()), len(cases) // 2
    return [dict(entries[:half]), dict(entries[half:])]
