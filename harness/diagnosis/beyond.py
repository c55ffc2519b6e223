"""Looks beyond the known faults: runs each operation with one thing changed, to find the device's output."""

import math
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from harness.diagnosis.alternatives import Alternative, Site, alternatives_at
from harness.diagnosis.matching import Match, Matcher, Observed, as_numbers, reproduction
from harness.faults.base import fitted
from harness.ir import Array, Case, InvalidGraph, Tensor
from harness.ir.ops import signatures
from harness.ir.types import ValueUnknown
from harness.reference import LoopLimit, Machine
from harness.reference.interpreter import DEFAULT_LOOP_LIMIT, RunningJob, given
from harness.results.records import Fit

MOST_OPERATIONS = 24  # a longer graph is a model, whose layers are cases of their own
_LEAST_BITS = 1  # a blank or saturated output scores less, and a great many changes give one
_MOST_FITS = 3
_OFFSET_BITS = 8  # an offset is one number, however many elements have it
_NONSENSE = (InvalidGraph, ValueUnknown, LoopLimit, ArithmeticError, LookupError, TypeError, ValueError)

_Values = list[Tensor | None]


class Found(NamedTuple):
    match: Match
    fit: Fit


class AlternativeSearch:
    """The case has one input set. Raises `InvalidGraph` or `LoopLimit` if the reference cannot run it."""

    def __init__(self, case: Case, deadline: float) -> None:
        self._main, self._deadline, machine = case.job().graphs[0], deadline, Machine()
        self._running = RunningJob(case.graphs, lambda _: machine, DEFAULT_LOOP_LIMIT)
        self._sound: _Values = list(map(given, self._main.operands))
        self._run_on(self._sound, 0, set(range(len(self._sound))))

    def run(self, observed: Sequence[Observed]) -> list[Found]:
        """The closest fits. Each is charged for the number of different results that were tried."""
        choices, outputs = self._choices(), self._outputs(self._sound)
        matcher = Matcher([each.warily(choices) for each in observed], outputs)
        most_bits = (
            _OFFSET_BITS if any(_is_offset(each, outputs[each.position]) for each in observed) else math.inf
        )
        matches, tried = [], 0
        for at, operation in enumerate(self._main.operations):
            try:
                site = Site(self._main, operation, [self._sound[i] for i in operation.inputs])
            except _NONSENSE:
                continue
            sound = [x.values for i in operation.outputs if (x := self._sound[i])]
            known: dict[int, Match | None] = {_digest(sound): None}
            for alternative in alternatives_at(site):
                if time.thread_time() >= self._deadline:
                    break
                try:
                    results = self._results(at, alternative, matcher.is_resized)
                    if (key := _digest([x.values for x in results])) not in known:
                        known[key] = matcher.match(self._outputs_after(at, results))
                except _NONSENSE:
                    continue
                if found := known[key]:
                    matches.append((found._replace(bits=int(min(found.bits, most_bits))), at, alternative))
            tried += len(known) - 1
        matches = [each for each in matches if each[0].bits >= _LEAST_BITS]
        matches.sort(key=lambda each: (each[0].closeness, each[0].wrong - each[0].explained))
        best: dict[str, Found] = {}
        for found, at, alternative in matches:
            if found.closeness is matches[0][0].closeness and len(best) < _MOST_FITS:
                fit = self._fit(at, alternative, found, tried)
                best.setdefault(fit.fault, Found(found, fit))
        return list(best.values())

    def _choices(self) -> int:
        """How many values an output can choose from, if the graph only copies them."""
        operations = self._main.operations
        if not all(signatures()[op.type].traits.is_exact for op in operations):
            return 0
        sources = (self._sound[i] for op in operations for i in op.inputs)
        return 1 + max((np.unique(as_numbers(x.values)).size for x in sources if x), default=0)

    def _fit(self, at: int, alternative: Alternative, found: Match, tried: int) -> Fit:
        operations = self._main.operations
        name = operations[at].type
        place = f"in operation {at + 1} of {len(operations)}, {name}, " if len(operations) > 1 else ""
        evidence = f"{place}this is the result {alternative.words}: {reproduction('that', found)}"
        return Fit(f"{alternative.name}@{name}", max(found.bits - math.ceil(math.log2(tried)), 0), evidence)

    def _results(self, at: int, alternative: Alternative, may_resize: bool) -> list[Tensor]:
        """They are labelled as the graph declares them, since a driver fills the buffers that it is given."""
        results = []
        sound = filter(None, (self._sound[i] for i in self._main.operations[at].outputs))
        for values, right in zip(alternative.compute(), sound, strict=True):
            if values.dtype != right.values.dtype:
                raise TypeError("its result has another type")
            if values.size == right.values.size:
                values = values.reshape(right.shape)
            result = Tensor(right.type.with_shape(values.shape), values)
            results.append(result if may_resize else fitted(result, right.type))
        return results

    def _outputs_after(self, at: int, results: Sequence[Tensor]) -> list[Array]:
        values, written = list(self._sound), self._main.operations[at].outputs
        for index, result in zip(written, results, strict=True):
            values[index] = result
        self._run_on(values, at + 1, set(written))
        return self._outputs(values)

    def _run_on(self, values: _Values, start: int, changed: set[int]) -> None:
        for operation in self._main.operations[start:]:
            if not changed.isdisjoint(operation.inputs):
                results = self._running.compute(self._main, operation, [values[i] for i in operation.inputs])
                for index, result in zip(operation.outputs, results, strict=True):
                    values[index] = result
                changed.update(operation.outputs)

    def _outputs(self, values: _Values) -> list[Array]:
        return [as_numbers(x.values) for i in self._main.outputs if (x := values[i])]


def _is_offset(observed: Observed, sound: Array) -> bool:
    if not observed.type.kind.is_quantized or sound.size != observed.values.size:
        return False
    errors = (observed.values - sound)[~np.isin(observed.values, observed.type.kind.bounds)]
    return bool(errors.size and (usual := np.median(errors)) and np.mean(errors == usual) > 0.8)


def _digest(results: Sequence[Array]) -> int:
    return hash(tuple(np.asarray(x).tobytes() for x in results))
