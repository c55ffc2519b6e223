"""Gives each failure of a run its condition, where the device's other results show one.

It depends only on the set of results, so neither their order nor sharding changes the answer.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from harness.conditions.measuring import facts_of
from harness.conditions.rules import (
    FALSE_ALARMS,
    LEAST_FAILURES,
    LEAST_PURITY,
    log_chance,
)
from harness.conditions.searching import (
    ANY_GRAPH,
    VALUES,
    Condition,
    Key,
    members_of,
    noun_of,
    search,
    share_of,
    some_of,
    symptom_of,
)
from harness.judge.status import Status
from harness.results.folder import RunFolder
from harness.results.ordered import StoredResults
from harness.results.records import Result


def state_conditions(folder: RunFolder) -> None:
    """Settles the conditions of a claimed run folder. One operation's results are in memory at a time."""
    results = StoredResults(folder)
    if changes := _changes(results):
        folder.rewrite(_changed(results, changes))


def with_conditions(results: Sequence[Result]) -> list[Result]:
    return list(_changed(results, _changes(results)))


def _changes(results: Sequence[Result]) -> dict[Key, str]:
    devices: dict[str, _Device] = defaultdict(lambda: _Device(results))
    before = {}
    for position, result in enumerate(results):
        if _is_evidence(result):
            devices[result.device].add(position, result)
            if result.condition:
                before[result.key] = result.condition
    after = dict.fromkeys(before, "")
    for device in devices.values():
        after |= device.conditions()
    return {key: condition for key, condition in after.items() if condition != before.get(key)}


def _changed(results: Iterable[Result], changes: dict[Key, str]) -> Iterator[Result]:
    return (replace(r, condition=changes[r.key]) if r.key in changes else r for r in results)


def _is_evidence(result: Result) -> bool:
    has_run = result.status is Status.PASS or result.status.is_failure
    is_judged = not (result.invalid or result.broken_rule or result.compared_nothing)
    return has_run and is_judged and bool(result.classes)


class _Device:
    def __init__(self, results: Sequence[Result]) -> None:
        """It keeps positions in `results`, which are those of every device."""
        self._results = results
        self._alone: dict[str, list[int]] = defaultdict(list)
        self._among: dict[str, list[int]] = defaultdict(list)  # the graphs that have it among others
        self._failing: set[str] = set()
        self._total = self._passes = 0
        self._found: dict[Key, str] = {}

    def add(self, position: int, result: Result) -> None:
        if not (names := [op.name for op in facts_of(result.classes)]):
            return
        homes = self._alone if len(names) == 1 else self._among
        for name in {*names, ANY_GRAPH} if len(names) > 1 else names:
            homes[name].append(position)
            if result.status.is_failure:
                self._failing.add(name)
        self._total += 1
        if result.status is Status.PASS:
            self._passes += 1

    def conditions(self) -> dict[Key, str]:
        own: dict[str, list[Condition]] = {}
        for name in sorted(self._failing & self._alone.keys()):
            results = self._read(self._alone[name])
            own[name] = list(search(name, results, self._unexplained(results))) or [*self._usually(results)]
            self._note(own[name])
        # One fault can lie in code that several operations share.
        lenders = {name: [each.terms for each in found] for name, found in own.items()}
        for name, found in own.items():
            results = self._read(self._alone[name])
            lent = [terms for lender, rules in lenders.items() if lender != name for terms in rules]
            found += search(name, results, self._unexplained(results), lent=lent)
            self._note(found)
            self._explain_graphs(name, found)
        wired: list[Condition] = []
        for name in sorted(self._failing & self._among.keys()):
            if len(self._unexplained(graphs := self._read(self._among[name]))) >= LEAST_FAILURES:
                # To count its passes alone but not its failures alone would blame the wiring for noise.
                results = self._read(self._alone.get(name, [])) + graphs
                scope = f"that hold {name}" if name else "of several operations"
                wired += search(name, results, self._unexplained(results), scope)
        # A pair's fault shows from both its ends. The rule that explains more speaks for it.
        for condition in sorted(wired, key=lambda each: -each.score):
            if sum(key not in self._found for key in condition.failures) >= LEAST_FAILURES:
                self._note([condition])
        return self._found

    def _read(self, positions: Iterable[int]) -> list[Result]:
        return sorted((self._results[at] for at in positions), key=lambda result: result.key)

    def _unexplained(self, results: Sequence[Result]) -> list[Result]:
        return [result for result in results if result.status.is_failure and result.key not in self._found]

    def _note(self, conditions: Iterable[Condition]) -> None:
        for condition in conditions:
            for key in condition.failures:
                self._found.setdefault(key, condition.sentence)

    def _usually(self, results: Sequence[Result]) -> Iterator[Condition]:
        """An operation that seldom passes is set against the others, since the device may be dead."""
        failures = [result for result in results if result.status.is_failure]
        if len(failures) < LEAST_PURITY * len(results):
            return
        hits, count = (len({(r.classes, r.status.is_failure) for r in part}) for part in (failures, results))
        chance = log_chance(hits, count, self._total - self._passes, self._total)
        if hits >= LEAST_FAILURES and chance <= math.log(FALSE_ALARMS / len(self._alone)):
            others = share_of(self._passes - len(results) + len(failures), self._total - len(results), "")
            some = f"{some_of(len(failures), len(results))} {noun_of(results)}"
            sentence = f"fails in {some}, and passes in {others} of other operations"
            for symptom in sorted(set(map(symptom_of, failures))):
                yield Condition(symptom, (), sentence, [result.key for result in failures], 0)

    def _explain_graphs(self, name: str, own: Sequence[Condition]) -> None:
        """A graph's failure is no news if one of its members would fail so alone."""
        for result in self._unexplained(self._read(self._among.get(name, []))) if own else ():
            members = members_of(name, result)
            for each in own:
                is_met = any(all(term.holds(classes) for term in each.terms) for classes in members)
                if is_met and _can_cause(each.symptom, symptom_of(result)):
                    self._found.setdefault(result.key, f"{name} alone {each.sentence}")


def _can_cause(own: str, symptom: str) -> bool:
    """Later operations can hide most of an error."""
    return own == symptom or (own, symptom) == VALUES
