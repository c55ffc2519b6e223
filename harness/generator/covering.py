"""A covering design: few rows, in which every pair of classes meets that can.

Parameters are not declared. A row is made by a function that asks for them one by one, and what it asks for
may follow from the answers so far. So the design learns its pairs as it goes.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import combinations
from random import Random
from typing import Generic, TypeVar

from harness.generator.draw import Chooser, T, kept

Row = TypeVar("Row")
Choice = tuple[str, Hashable]  # a parameter, and one of its classes
Goal = frozenset[Choice]  # one choice, or two that should meet

_MOST_TRIES = 6
_COMMON = 0.6  # how often a free choice is the first class, which is the one that fast paths are written for


class Covering(Generic[Row]):
    """`make` gives a row, or None if its choices make none.

    A rare class often makes a device refuse or fail a case, which would mask the case's other classes. So it
    is chosen only on purpose, and its row counts only for the pairs that it is in.
    """

    def __init__(self, make: Callable[[Chooser], Row | None], rng: Random) -> None:
        self._make, self._rng = make, rng
        self._unmet: dict[Goal, dict[str, Hashable]] = {}  # each with the choices that led to its offer
        self._known: set[Goal] = set()
        self._offers: set[tuple[Choice | None, str, Sequence[Hashable]]] = set()
        self._rare: set[Choice] = set()
        self._uses: Counter[Choice] = Counter()
        self._tries: Counter[Goal] = Counter()
        self._chosen: dict[str, Hashable] = {}
        self._goal: dict[str, Hashable] = {}
        self._path: dict[str, Hashable] = {}
        self.met: set[Goal] = set()
        self.abandoned: set[Goal] = set()  # no valid row was found for these

    def rows(self) -> Iterator[Row]:
        """Each class comes early, so the first rows are a fair sample."""
        for _ in range(_MOST_TRIES):
            if (row := self._attempt(frozenset())) is not None:
                yield row
                break
        while self._unmet:
            if (row := self._attempt(goal := self._next_goal())) is not None:
                yield row
            if goal in self._unmet:
                self._missed(goal)

    def choose(self, parameter: str, classes: Sequence[T], rare: Sequence[T]) -> T:
        offered = (*classes, *rare)
        if parameter not in self._chosen:
            self._rare.update((parameter, each) for each in rare)
            self._note(parameter, offered)
            self._chosen[parameter] = self._best(parameter, classes, offered)
        return kept(self._chosen[parameter], classes, rare)

    def _next_goal(self) -> Goal:
        unused = (goal for goal in self._unmet if len(goal) == 1)
        return next(unused, None) or next(iter(self._unmet))

    def _attempt(self, goal: Goal) -> Row | None:
        self._chosen, self._goal = {}, dict(goal)
        # The first try leaves the other choices free to cover more. Later ones retrace some of the way.
        way, share = self._unmet.get(goal, {}), (0, 1, 0.5)[self._tries[goal] % 3]
        self._path = {
            parameter: each
            for parameter, each in way.items()
            if self._rng.random() < share and (parameter, each) not in self._rare
        }
        if (row := self._make(self)) is None:
            return None
        choices = list(self._chosen.items())
        rare = self._rare.intersection(choices)
        goals = map(frozenset, [*combinations(choices, 1), *combinations(choices, 2)])
        if not (new := [each for each in goals if rare <= each and each not in self.met]) and goal:
            return None
        self._uses.update(choices)
        self.met.update(new)
        self.abandoned.difference_update(new)
        for each in new:
            self._unmet.pop(each, None)
        return row

    def _missed(self, goal: Goal) -> None:
        self._tries[goal] += 1
        # A class that never gave a row gets more tries alone, and its pairs get one each.
        is_hopeless = any(frozenset([choice]) in self.abandoned for choice in goal)
        if is_hopeless or self._tries[goal] >= _MOST_TRIES * (3 - len(goal)):
            del self._unmet[goal]
            self.abandoned.add(goal)

    def _note(self, parameter: str, offered: Sequence[Hashable]) -> None:
        """Each class on offer should come up, and meet each choice so far."""
        way = dict(self._chosen)
        for earlier in (None, *way.items()):
            if (earlier, parameter, offered) in self._offers:
                continue
            self._offers.add((earlier, parameter, offered))
            for each in offered:
                goal = frozenset(filter(None, (earlier, (parameter, each))))
                if goal not in self._known and goal not in self.met:
                    self._known.add(goal)
                    self._unmet[goal] = way

    def _best(self, parameter: str, classes: Sequence[Hashable], offered: Sequence[Hashable]) -> Hashable:
        for wanted in (self._goal, self._path):
            if parameter in wanted and wanted[parameter] in offered:
                return wanted[parameter]
        others = list((self._goal | self._chosen).items())
        if rare := [each for each in others if each in self._rare]:
            others = rare
        gains = [
            sum(frozenset((other, (parameter, each))) in self._unmet for other in others)
            + (not self._uses[parameter, each])
            for each in classes
        ]
        most = max(gains)
        best = [each for each, gain in zip(classes, gains, strict=True) if gain == most]
        if not most and self._rng.random() < _COMMON:
            return best[0]
        return best[int(self._rng.random() * len(best))]
