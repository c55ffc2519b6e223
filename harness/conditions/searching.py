"""Finds the conditions of one operation's failures, and words them."""

import zlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from harness.conditions.classes import Classes, graph_classes, operation_classes
from harness.conditions.measuring import facts_of
from harness.conditions.rules import LEAST_FAILURES, KnownRules, Mask, Table, Term
from harness.ir import Array
from harness.judge.status import Severity, Status
from harness.results.records import Result

Key = tuple[str, str, str, str]
Lent = Sequence[tuple[Term, ...]]
ANY_GRAPH = ""
VALUES = Severity.WRONG, Severity.IMPRECISE


class Condition(NamedTuple):
    symptom: str
    terms: tuple[Term, ...]
    sentence: str
    failures: list[Key]
    score: float


def symptom_of(result: Result) -> str:
    """Failures with different symptoms are taken for different faults."""
    return result.severity or Severity.WRONG if result.status is Status.FAIL else result.status


def members_of(name: str, result: Result) -> list[Classes]:
    facts, is_relaxed = facts_of(result.classes), result.type.startswith("relaxed")
    if name == ANY_GRAPH:
        return [graph_classes(facts, result.mode, is_relaxed)]
    return [operation_classes(op, result.mode, is_relaxed) for op in facts if op.name == name]


def search(
    name: str,
    results: Sequence[Result],
    failures: Sequence[Result],
    scope: str = "",
    lent: Lent | None = None,
) -> Iterator[Condition]:
    """The conditions of `failures`, which are among `results`. With `lent`, only those rules are tried."""
    symptoms = np.array([str(symptom_of(result)) for result in results])
    if len(failures) < LEAST_FAILURES or len(set(symptoms)) < 2:
        return
    keys = {result.key for result in failures}
    wanted, passed = np.array([result.key in keys for result in results]), symptoms == Status.PASS
    cases = (members_of(name, result) for result in results)
    table = Table(cases) if lent is None else KnownRules(lent, list(cases))
    counted, subject = _independent(results), f"{noun_of(results)} {scope}".strip()
    for symptom, failed, milder in _by_symptom(symptoms, wanted):
        for terms, covers, score in table.rules(failed, passed, milder, counted):
            wanted &= ~(covers & failed)
            covered = [results[i].key for i in np.flatnonzero(covers & failed).tolist()]
            yield Condition(symptom, terms, _sentence(terms, covers, passed, subject), covered, score)


def _by_symptom(symptoms: Array, wanted: Mask) -> Iterator[tuple[str, Mask, Mask]]:
    """Each symptom, its failures among those that are still `wanted`, and the milder failures."""
    for symptom in sorted(set(symptoms[wanted].tolist())):
        # A case that gave values did not crash. But one that crashed might have given wrong values.
        milder = np.isin(symptoms, VALUES[VALUES.index(symptom) + 1 :] if symptom in VALUES else VALUES)
        yield symptom, wanted & (symptoms == symptom), milder
    # One fault's errors can fall on both sides of the line between wrong and imprecise.
    if all(severity in symptoms[wanted] for severity in VALUES):
        yield Severity.WRONG, wanted & np.isin(symptoms, VALUES), np.zeros_like(wanted)


def _independent(results: Sequence[Result]) -> Mask:
    """A case in several modes, or in two specs, is one piece of evidence for each way in which it ended."""
    order = sorted(range(len(results)), key=lambda i: zlib.crc32("\0".join(results[i].key).encode()))
    counted = np.zeros(len(results), np.bool_)
    counted[list({(results[i].classes, symptom_of(results[i])): i for i in order}.values())] = True
    return counted


def noun_of(results: Sequence[Result]) -> str:
    return "cases" if len({result.mode for result in results}) == 1 else "runs"


def _sentence(terms: Sequence[Term], covers: Mask, passed: Mask, noun: str) -> str:
    count, failures = int(covers.sum()), int((covers & ~passed).sum())
    words = [some_of(failures, count), *(term.words for term in terms if term.of.adjective), noun]
    if phrases := [term.words for term in terms if not term.of.adjective]:
        words += ["with", " and ".join(filter(None, (", ".join(phrases[:-1]), phrases[-1])))]
    passes, rest = int((~covers & passed).sum()), len(covers) - count
    others = share_of(passes, rest, "other ")
    if not passes:  # the rule only tells this symptom from a milder one
        others = f"none of the other {rest:,}, some of which fail otherwise"
    return f"fails in {' '.join(words)}, and passes in {others}"


def some_of(part: int, whole: int) -> str:
    return f"all {whole:,}" if part == whole else f"{part:,} of the {whole:,}"


def share_of(part: int, whole: int, word: str) -> str:
    return f"the {word}{whole:,}" if part == whole else f"{part:,} of the {word}{whole:,}"
