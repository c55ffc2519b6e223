"""Finds the simplest rules that separate failures from passes, and keeps those that chance cannot explain.

A rule is a conjunction of terms, such as "int8" and "a dilation above 2". Each term has a share of the
prior, so each rule has one, and the shares of all rules add up to at most 1. A rule is kept only if Fisher's
exact test gives it less than its share of `FALSE_ALARMS`. That is Bonferroni's bound with weights, and it
holds however many rules the search tries.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.conditions.classes import Class, Classes, Value
from harness.ir import Array

Mask = NDArray[np.bool_]

FALSE_ALARMS = 0.002  # at most this share of searches through random failures find a rule
LEAST_FAILURES = 3
LEAST_PURITY = 0.75  # the data can mask a real fault in some cases
_MOST_MASKED = 0.15  # of a rule's cases, the share whose data may be too small or too even to fail
_SIZE_SHARES = 0.4, 0.3, 0.2, 0.1  # of the prior, for rules of one term, of two...
_PASS_PENALTY = 2.5  # in nats; without it, two faults would read as one wide rule with exceptions
_BEAM = 96
_MOST_VALUES = 24  # of one class, that become terms
_MOST_RULES = 12


class Term(NamedTuple):
    of: Class
    relation: str  # one of = != >= <=
    value: Value
    words: str

    @property
    def is_only_a_guard(self) -> bool:
        """Whether it asks for data that is large or varied enough to show a fault."""
        return self.of.masks and (self.relation == ">=" or self.value is False)

    def holds(self, classes: Classes) -> bool:
        if (own := classes.get(self.of)) is None:
            return False
        if self.relation in ("=", "!="):
            return (own == self.value) is (self.relation == "=")
        if isinstance(own, str) or isinstance(self.value, str):
            return False
        return own >= self.value if self.relation == ">=" else own <= self.value


class Rule(NamedTuple):
    terms: tuple[Term, ...]
    covers: Mask
    score: float  # how much it explains, in nats


class Table:
    """Which terms hold for which cases. A term holds for a case if it does for any of its members."""

    def __init__(self, cases: Iterator[Sequence[Classes]]) -> None:
        columns: dict[Class, dict[Value, list[int]]] = defaultdict(lambda: defaultdict(list))
        self._size = 0
        for members in cases:
            for classes in members:
                for of, value in classes.items():
                    columns[of][value].append(self._size)
            self._size += 1
        # Terms that hold for the same cases are one test, which goes by the likeliest of their names.
        alike: dict[bytes, list[tuple[float, Term]]] = defaultdict(list)
        for of, column in columns.items():
            for term, weight, mask in self._terms(of, column):
                if mask.any() and not mask.all():
                    alike[mask.tobytes()].append((weight, term))
        best = [max(terms, key=lambda each: each[0]) for terms in alike.values()]
        self._all_terms = [term for _, term in best]
        weights = np.array([weight for weight, _ in best])
        self._costs = -np.log(weights / weights.sum())
        self._matrix = np.frombuffer(b"".join(alike), np.bool_).reshape(len(alike), self._size)

    def _terms(self, of: Class, column: dict[Value, list[int]]) -> Iterator[tuple[Term, float, Mask]]:
        values = sorted(column, key=lambda value: (isinstance(value, str), value))
        masks = np.zeros((len(values), self._size), np.bool_)
        for mask, value in zip(masks, values, strict=True):
            mask[column[value]] = True
        if all(isinstance(value, bool) for value in values):
            for mask, value in zip(masks, values, strict=True):
                if words := of.name if value else of.opposite:
                    yield Term(of, "=", value, words), of.weight / 2, mask
        elif any(isinstance(value, str) for value in values):
            share = of.weight / len(values)
            for i in np.argsort(-masks.sum(axis=1), kind="stable")[:_MOST_VALUES]:
                yield Term(of, "=", values[i], of.phrase(str(values[i]))), share * 0.7, masks[i]
                words = f"non-{values[i]}" if of.adjective else of.phrase(f"other than {values[i]}")
                yield (
                    Term(of, "!=", values[i], words),
                    share * 0.2,
                    np.logical_or.reduce(np.delete(masks, i, 0)),
                )
        else:
            yield from _thresholds(of, [float(value) for value in values], masks)

    def rules(self, failed: Mask, passed: Mask, milder: Mask, counted: Mask) -> Iterator[Rule]:
        """A rule for each fault among `failed`. Only the `counted` cases are independent evidence.

        `milder` failures do not show the fault, but are no exception to its rule either.
        """
        left = failed | passed | milder
        for _ in range(_MOST_RULES):
            rule = self._best(failed & left, passed & left, left & counted)
            if not rule:
                return
            rule = self._unmasked(rule, passed)
            yield rule
            left &= ~rule.covers

    def _best(self, failed: Mask, passed: Mask, counted: Mask) -> Rule | None:
        total, failures = int(counted.sum()), int((failed & counted).sum())
        if failures < LEAST_FAILURES or not self._all_terms:
            return None
        if log_chance(failures, failures, failures, total) > math.log(FALSE_ALARMS):
            return None  # not even a perfect rule would do
        best = None
        for score, terms in self._candidates(failed[counted], passed[counted], counted):
            if best and score <= best.score:
                continue
            covers = np.logical_and.reduce(self._matrix[list(terms)])
            hits = int((covers & failed & counted).sum())
            chance = log_chance(hits, int((covers & counted).sum()), failures, total)
            if _is_pure(covers, failed, passed) and chance + self._cost(terms) <= math.log(FALSE_ALARMS):
                best = Rule(tuple(self._all_terms[i] for i in terms), covers, score)
        return best

    def _unmasked(self, rule: Rule, passed: Mask) -> Rule:
        """Zeros and tiny values hide most faults. A term that only sets those few cases aside is no cause."""
        kept = tuple(term for term in rule.terms if not term.is_only_a_guard)
        if not 0 < len(kept) < len(rule.terms):
            return rule
        covers = np.logical_and.reduce(self._matrix[[self._all_terms.index(term) for term in kept]])
        if (covers & ~rule.covers & passed).sum() > _MOST_MASKED * (rule.covers & ~passed).sum():
            return rule
        return Rule(kept, covers, rule.score)

    def _cost(self, terms: Sequence[int]) -> float:
        return float(self._costs[list(terms)].sum()) - _log_share(len(terms))

    def _candidates(
        self, failed: Mask, passed: Mask, counted: Mask
    ) -> Iterator[tuple[float, tuple[int, ...]]]:
        """A beam search, by the length of a description of the failures. Gives the best of each size."""
        matrix = self._matrix[:, counted]
        usable = np.flatnonzero(matrix[:, failed].sum(axis=1) >= LEAST_FAILURES)
        matrix, costs = matrix[usable], self._costs[usable]
        parts = [
            (part, matrix[:, part].T.astype(np.float32)) for part in (failed, passed, ~(failed | passed))
        ]
        total, failures = len(failed), int(failed.sum())
        log_factorial = np.concatenate(([0.0], np.log(np.arange(1, total + 2)).cumsum()))

        def length(some: NDArray[np.intp] | int, of: NDArray[np.intp] | int) -> Array:
            return np.asarray(log_factorial[of + 1] - log_factorial[some] - log_factorial[of - some])

        beam: list[tuple[int, ...]] = [()]
        for size in range(1, len(_SIZE_SHARES) + 1):
            masks = np.array([matrix[list(terms)].all(axis=0) for terms in beam])
            hits, passes, others = ((masks[:, p].astype(np.float32) @ m).astype(np.intp) for p, m in parts)
            covered = hits + passes + others
            cost = np.array([costs[list(terms)].sum() for terms in beam])[:, None] + costs - _log_share(size)
            gain = length(failures, total) - length(hits, covered) - length(failures - hits, total - covered)
            is_enriched = (hits >= LEAST_FAILURES) & (hits * total > failures * covered)
            is_narrower = covered < masks.sum(axis=1)[:, None]
            gain = np.where(is_enriched & is_narrower, gain - cost, -np.inf)
            scores = np.where(hits >= LEAST_PURITY * (hits + passes), gain - _PASS_PENALTY * passes, -np.inf)
            for row, column in _greatest(scores, 8):
                yield float(scores[row, column]), tuple(int(usable[i]) for i in (*beam[row], column))
            ranked = itertools.chain(_greatest(scores, _BEAM // 4), _greatest(gain, 2 * _BEAM))
            grown = (tuple(sorted((*beam[r], c))) for r, c in ranked if covered[r, c] > hits[r, c])
            if not (beam := list(dict.fromkeys(grown))[:_BEAM]):
                return


class KnownRules:
    """Rules that were found on other cases, and their parts. They are few, so each needs less evidence."""

    def __init__(self, rules: Sequence[tuple[Term, ...]], cases: Sequence[Sequence[Classes]]) -> None:
        holds = {
            term: np.array([any(map(term.holds, members)) for members in cases])
            for term in dict.fromkeys(itertools.chain(*rules))
        }
        self._covers: dict[bytes, tuple[Term, ...]] = {}  # the shortest of those that hold for the same cases
        for size in range(1, len(_SIZE_SHARES) + 1):
            for terms in (part for rule in rules for part in itertools.combinations(rule, size)):
                if not all(term.is_only_a_guard for term in terms):
                    self._covers.setdefault(np.logical_and.reduce([holds[t] for t in terms]).tobytes(), terms)

    def rules(self, failed: Mask, passed: Mask, milder: Mask, counted: Mask) -> Iterator[Rule]:
        """As `Table.rules`."""
        left = failed | passed | milder
        while rule := max(
            self._fitting(failed & left, passed & left, left & counted), key=_score, default=None
        ):
            yield rule
            left &= ~rule.covers

    def _fitting(self, failed: Mask, passed: Mask, counted: Mask) -> Iterator[Rule]:
        total, failures = int(counted.sum()), int((failed & counted).sum())
        for mask, terms in self._covers.items():
            covers = np.frombuffer(mask, np.bool_)
            hits = int((covers & failed & counted).sum())
            if hits >= LEAST_FAILURES and _is_pure(covers, failed, passed):
                chance = log_chance(hits, int((covers & counted).sum()), failures, total)
                if chance <= math.log(FALSE_ALARMS / len(self._covers)):
                    yield Rule(terms, covers, -chance)


def _score(rule: Rule) -> float:
    return rule.score


def _is_pure(covers: Mask, failed: Mask, passed: Mask) -> bool:
    wrong, right = (covers & failed).sum(), (covers & passed).sum()
    return bool(wrong >= LEAST_PURITY * (wrong + right))


def _thresholds(of: Class, values: list[float], masks: Mask) -> Iterator[tuple[Term, float, Mask]]:
    """A number's terms. Where it has many values, the cuts are the first few and those at the widest gaps."""
    up_to, from_on = np.logical_or.accumulate(masks), np.logical_or.accumulate(masks[::-1])[::-1]
    is_whole = all(value.is_integer() for value in values)

    def gap(i: int) -> float:
        low, high = values[i : i + 2]
        return high / low if low > 0 and not (is_whole and high <= 16) else math.inf

    cuts = sorted(range(len(values) - 1), key=gap, reverse=True)[: 2 * _MOST_VALUES]
    for i in cuts:
        low, high = values[i : i + 2]
        # Whether there is more than one of something matters far more often than any other threshold.
        share = of.weight * (0.25 / len(cuts) + (0.2 if is_whole and low == 1 else 0))
        if not is_whole:
            cut = _round_between(low, high)
            yield Term(of, ">=", cut, of.phrase(f"above {_text(cut)}")), share, from_on[i + 1]
            yield Term(of, "<=", cut, of.phrase(f"below {_text(cut)}")), share, up_to[i]
            continue
        above = f"above {_text(low)}" if high == low + 1 else f"of {_text(high)} or more"
        yield Term(of, ">=", high, of.phrase(above)), share, from_on[i + 1]
        below = f"of {_text(low)}" if i == 0 else f"of at most {_text(low)}"
        yield Term(of, "<=" if i else "=", low, of.phrase(below)), share, up_to[i]
        if len(values) <= _MOST_VALUES and i < len(values) - 2:
            yield (
                Term(of, "=", high, of.phrase(f"of {_text(high)}")),
                of.weight * 0.1 / len(cuts),
                masks[i + 1],
            )


def _round_between(low: float, high: float) -> float:
    """Measured numbers are rounded, so a threshold that stood on one might not be true of its case."""
    middle = math.sqrt(low * high) if low > 0 else (low + high) / 2
    roundings = (float(f"{middle:.{digits}g}") for digits in range(1, 8))
    return next((cut for cut in roundings if low < cut < high), middle)


def _text(number: float) -> str:
    return f"{number:.0f}" if number.is_integer() and abs(number) < 1e10 else f"{number:.7g}"


def _log_share(size: int) -> float:
    """The same terms in any order are one rule."""
    return math.log(_SIZE_SHARES[size - 1] * math.factorial(size))


def _greatest(scores: Array, most: int) -> list[tuple[int, int]]:
    """The places of the greatest finite scores, in order."""
    flat = scores.ravel()
    least = np.partition(flat, -most)[-most] if flat.size > most else -np.inf
    places = np.flatnonzero((flat >= least) & np.isfinite(flat))
    return [divmod(int(i), scores.shape[1]) for i in places[np.argsort(-flat[places], kind="stable")[:most]]]


def log_chance(hits: int, covered: int, failures: int, total: int) -> float:
    """Fisher's exact test: the logarithm of the chance that so many of the failures fall within a rule."""
    ways = [
        _log_choose(failures, k) + _log_choose(total - failures, covered - k)
        for k in range(hits, min(covered, failures) + 1)
    ]
    return float(np.logaddexp.reduce(ways)) - _log_choose(total, covered)


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
