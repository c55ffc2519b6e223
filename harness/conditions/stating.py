"""Gives each failure of a run its condition, where the device's other results show one.

It depends only on the set of results, so neither their order nor sharding changes the answer.
"""

import math
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from harness.conditions.classes import Classes, graph_classes, operation_classes
from harness.conditions.measuring import facts_of
from harness.conditions.rules import FALSE_ALARMS, LEAST_FAILURES, Mask, Table, Term, log_chance
from harness.judge.status import Severity, Status
from harness.results.folder import RunFolder
from harness.results.ordered import StoredResults
from harness.results.records import Result

_Key = tuple[str, str, str, str]
_ANY_GRAPH = ""
_VALUES = Severity.WRONG, Severity.IMPRECISE


class _Condition(NamedTuple):
    symptom: str
    terms: tuple[Term, ...]
    sentence: str
    failures: list[_Key]
    score: float


def state_conditions(folder: RunFolder) -> None:
    """Settles the conditions of a claimed run folder. One operation's results are in memory at a time."""
    results = StoredResults(folder)
    if changes := _changes(results):
        folder.rewrite(_changed(results, changes))


def with_conditions(results: Sequence[Result]) -> list[Result]:
    return list(_changed(results, _changes(results)))


def _changes(results: Sequence[Result]) -> dict[_Key, str]:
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


def _changed(results: Iterable[Result], changes: dict[_Key, str]) -> Iterator[Result]:
    return (replace(r, condition=changes[r.key]) if r.key in changes else r for r in results)


def _is_evidence(result: Result) -> bool:
    has_run = result.status is Status.PASS or result.status.is_failure
    is_judged = not (result.invalid or result.broken_rule or result.compared_nothing)
    return has_run and is_judged and bool(result.classes)


def _symptom(result: Result) -> str:
    """Failures with different symptoms are taken for different faults."""
    return result.severity or Severity.WRONG if result.status is Status.FAIL else result.status


class _Device:
    def __init__(self, results: Sequence[Result]) -> None:
        """It keeps positions in `results`, which are those of every device."""
        self._results = results
        self._alone: dict[str, list[int]] = defaultdict(list)
        self._among: dict[str, list[int]] = defaultdict(list)  # the graphs that have it among others
        self._failing: set[str] = set()
        self._total = self._passes = 0
        self._found: dict[_Key, str] = {}

    def add(self, position: int, result: Result) -> None:
        if not (names := [op.name for op in facts_of(result.classes)]):
            return
        homes = self._alone if len(names) == 1 else self._among
        for name in {*names, _ANY_GRAPH} if len(names) > 1 else names:
            homes[name].append(position)
            if result.status.is_failure:
                self._failing.add(name)
        self._total += 1
        if result.status is Status.PASS:
            self._passes += 1

    def conditions(self) -> dict[_Key, str]:
        for name in sorted(self._failing & self._alone.keys()):
            results = self._read(self._alone[name])
            own = list(_search(name, results, self._unexplained(results), "")) or list(self._always(results))
            self._note(own)
            self._explain_graphs(name, own)
        wired: list[_Condition] = []
        for name in sorted(self._failing & self._among.keys()):
            if len(self._unexplained(graphs := self._read(self._among[name]))) >= LEAST_FAILURES:
                # To count its passes alone but not its failures alone would blame the wiring for noise.
                results = self._read(self._alone.get(name, [])) + graphs
                scope = f"that hold {name}" if name else "of several operations"
                wired += _search(name, results, self._unexplained(results), scope)
        # A pair's fault shows from both its ends. The rule that explains more speaks for it.
        for condition in sorted(wired, key=lambda each: -each.score):
            if sum(key not in self._found for key in condition.failures) >= LEAST_FAILURES:
                self._note([condition])
        return self._found

    def _read(self, positions: Iterable[int]) -> list[Result]:
        return sorted((self._results[at] for at in positions), key=lambda result: result.key)

    def _unexplained(self, results: Sequence[Result]) -> list[Result]:
        return [result for result in results if result.status.is_failure and result.key not in self._found]

    def _note(self, conditions: Iterable[_Condition]) -> None:
        for condition in conditions:
            for key in condition.failures:
                self._found.setdefault(key, condition.sentence)

    def _always(self, results: Sequence[Result]) -> Iterator[_Condition]:
        """An operation that never passes is set against the device's others, since the device may be dead."""
        if any(result.status is Status.PASS for result in results):
            return
        count, total, passes = len({result.classes for result in results}), self._total, self._passes
        chance = log_chance(count, count, total - passes, total)
        if count >= LEAST_FAILURES and chance <= math.log(FALSE_ALARMS / len(self._alone)):
            others = _share(passes, total - len(results), "")
            sentence = (
                f"fails in all {len(results):,} {_noun(results)}, and passes in {others} of other operations"
            )
            for symptom in sorted(set(map(_symptom, results))):
                yield _Condition(symptom, (), sentence, [result.key for result in results], 0)

    def _explain_graphs(self, name: str, own: Sequence[_Condition]) -> None:
        """A graph's failure is no news if one of its members would fail so alone."""
        for result in self._unexplained(self._read(self._among.get(name, []))) if own else ():
            members = _members(name, result)
            for each in own:
                is_met = any(all(term.holds(classes) for term in each.terms) for classes in members)
                if is_met and _can_cause(each.symptom, _symptom(result)):
                    self._found.setdefault(result.key, f"{name} alone {each.sentence}")


def _can_cause(own: str, symptom: str) -> bool:
    """Later operations can hide most of an error."""
    return own == symptom or (own, symptom) == _VALUES


def _members(name: str, result: Result) -> list[Classes]:
    facts, is_relaxed = facts_of(result.classes), result.type.startswith("relaxed")
    if name == _ANY_GRAPH:
        return [graph_classes(facts, result.mode, is_relaxed)]
    return [operation_classes(op, result.mode, is_relaxed) for op in facts if op.name == name]


def _search(
    name: str, results: Sequence[Result], failures: Sequence[Result], scope: str
) -> Iterator[_Condition]:
    """The conditions of `failures`, which are among `results`."""
    symptoms = np.array([str(_symptom(result)) for result in results])
    if len(failures) < LEAST_FAILURES or len(set(symptoms)) < 2:
        return
    keys = {result.key for result in failures}
    wanted, passed = np.array([result.key in keys for result in results]), symptoms == Status.PASS
    table, counted = Table(_members(name, result) for result in results), _independent(results)
    for symptom in sorted(set(symptoms[wanted].tolist())):
        failed = wanted & (symptoms == symptom)
        # A case that gave values did not crash. But one that crashed might have given wrong values.
        milder = np.isin(symptoms, _VALUES[_VALUES.index(symptom) + 1 :] if symptom in _VALUES else _VALUES)
        for terms, covers, score in table.rules(failed, passed, milder, counted):
            sentence = _sentence(terms, covers, passed, f"{_noun(results)} {scope}".strip())
            covered = [results[i].key for i in np.flatnonzero(covers & failed).tolist()]
            yield _Condition(symptom, terms, sentence, covered, score)


def _independent(results: Sequence[Result]) -> Mask:
    """A case in several modes, or in two specs, is one piece of evidence for each way in which it ended."""
    order = sorted(range(len(results)), key=lambda i: zlib.crc32("\0".join(results[i].key).encode()))
    counted = np.zeros(len(results), np.bool_)
    counted[list({(results[i].classes, _symptom(results[i])): i for i in order}.values())] = True
    return counted


def _noun(results: Sequence[Result]) -> str:
    return "cases" if len({result.mode for result in results}) == 1 else "runs"


def _sentence(terms: Sequence[Term], covers: Mask, passed: Mask, noun: str) -> str:
    count, failures = int(covers.sum()), int((covers & ~passed).sum())
    some = f"all {count:,}" if failures == count else f"{failures:,} of the {count:,}"
    words = [some, *(term.words for term in terms if term.of.adjective), noun]
    if phrases := [term.words for term in terms if not term.of.adjective]:
        words += ["with", " and ".join(filter(None, (", ".join(phrases[:-1]), phrases[-1])))]
    passes, rest = int((~covers & passed).sum()), len(covers) - count
    others = _share(passes, rest, "other ")
    if not passes:  # the rule only tells this symptom from a milder one
        others = f"none of the other {rest:,}, some of which fail otherwise"
    return f"fails in {' '.join(words)}, and passes in {others}"


def _share(part: int, whole: int, word: str) -> str:
    return f"the {word}{whole:,}" if part == whole else f"{part:,} of the {word}{whole:,}"
