"""The sets of inputs that a model runs on: the user's samples, or seeded ones that get unlike answers."""

import contextlib
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property

import numpy as np
from msgspec.structs import replace

from harness import limits
from harness.errors import InputError
from harness.ir import Array, InvalidGraph, TensorType
from harness.ir.network import Network
from harness.ir.traits import Domain
from harness.models.domains import domain_of, into_domain
from harness.models.options import ModelOptions
from harness.models.seeding import STYLES, Fallback, seeded, with_fallback
from harness.models.user_inputs import read_given

SEEDED_SETS = 4

_LARGEST_INTEGER = 20

#: From a model's inputs to its outputs, and to how many layers gave a NaN or could not be computed.
#: The function, if there is one, is shown each activation.
Answer = Callable[[Sequence[Array], Callable[[int, Array], None] | None], tuple[list[Array], int]]


class InputSets:
    def __init__(self, network: Network, options: ModelOptions, answer: Answer) -> None:
        """Raises `InputError`. An input that holds data is a constant that must be fed, and keeps it."""
        self._network, self._seed, self._answer = network, options.seed, answer
        free = [i for i in network.inputs if not network.operands[i].data]
        given = read_given(options, [network.operands[i] for i in free])
        self._given = {free[position]: samples for position, samples in given.items()}
        self._fallbacks = list(Fallback)
        self._count = max(map(len, given.values()), default=_seeded_count(network) if free else 1)
        self._last: tuple[list[bytes], tuple[list[Array], int]] | None = None
        self._best = cache(self._search)

    @cached_property
    def sets(self) -> list[tuple[list[Array], list[Array]]]:
        """The inputs of each set, and the outputs that they lead to. Raises `InputError`."""
        sets = self._usable(self._count)
        chosen = range(len(sets)) if self._given else _most_unlike([outputs for _, outputs in sets])
        return [sets[number] for number in chosen]

    @property
    def first(self) -> list[Array]:
        """The inputs of the first set, which seldom takes a look at the others. Raises `InputError`."""
        with contextlib.suppress(InputError):
            inputs, _, flaws = self._best(0)
            if self._given or not flaws:
                return inputs
        return self.sets[0][0]

    def _usable(self, count: int) -> list[tuple[list[Array], list[Array]]]:
        """A seeded set is left out where it leaves an operation's domain, if others do not."""
        sets, refusals = [], []
        for number in range(count):
            try:
                sets.append(self._best(number))
            except InputError as error:
                refusals.append(error)
        if refusals and (self._given or not sets):
            raise refusals[0]
        fewest = min(flaws for *_, flaws in sets)
        return [(inputs, outputs) for inputs, outputs, flaws in sets if self._given or flaws == fewest]

    def _search(self, number: int) -> tuple[list[Array], list[Array], int]:
        """The first draw with no flaw, or else the one with the fewest. Raises `InvalidGraph` too."""
        tried, problem = [], None
        for fallback, inputs in self._draws(number):
            try:
                outputs, flaws = self._run(inputs)
            except InvalidGraph as error:
                problem = error
                continue
            tried.append((flaws, fallback, inputs, outputs))
            if not flaws:
                break
        if not tried:
            assert problem
            raise problem
        flaws, fallback, inputs, outputs = min(tried, key=lambda each: each[:2])
        if flaws:  # a custom operator, say, which no further search will mend
            self._fallbacks = [fallback]
        return inputs, outputs, flaws

    def _run(
        self, inputs: Sequence[Array], watch: Callable[[int, Array], None] | None = None
    ) -> tuple[list[Array], int]:
        """The run that checks a draw's domain serves for its answer too."""
        key = [each.tobytes() for each in inputs]
        if watch or not self._last or self._last[0] != key:
            self._last = key, self._answer(inputs, watch)
        return self._last[1]

    def _draws(self, number: int) -> Iterator[tuple[Fallback, list[Array]]]:
        operands = list(self._network.operands)
        for index, samples in self._given.items():
            operands[index] = replace(operands[index], data=samples[number].tobytes())
        network = replace(self._network, operands=tuple(operands))
        inputs, seen = [operands[i] for i in network.inputs], set()
        for fallback in self._fallbacks:
            rng = np.random.RandomState([self._seed, number])
            drawn = [x.array() if x.data else self._drawn(x.type, number, rng, fallback) for x in inputs]
            if (key := tuple(each.tobytes() for each in drawn)) in seen:
                continue
            seen.add(key)
            moved = drawn if all(x.data for x in inputs) else into_domain(network, drawn, rng, self._run)
            yield fallback, [x.array() if x.data else each for x, each in zip(inputs, moved, strict=True)]

    def _drawn(
        self, declared: TensorType, number: int, rng: np.random.RandomState, fallback: Fallback
    ) -> Array:
        kind = declared.kind
        if kind.is_integer and fallback is Fallback.NONE and not _may_index(self._network):
            least = -_LARGEST_INTEGER * kind.element.signed
            return rng.randint(least, _LARGEST_INTEGER + 1, declared.shape, np.int32).astype(kind.dtype)
        return with_fallback(seeded(declared, number % STYLES, rng), declared, number, fallback)


def _seeded_count(network: Network) -> int:
    """Each costs a run of the reference, so a large model has none to spare, and a huge one has two."""
    size = sum(x.type.nbytes for x in network.operands)
    return STYLES if size < 96 * limits.MIB else SEEDED_SETS if size < 1024 * limits.MIB else 2


def first_inputs(network: Network, options: ModelOptions) -> list[Array]:
    """For a network whose shapes follow from its inputs, which so runs on one set. Raises `InputError`."""
    (inputs, _), *others = InputSets(network, options, lambda *_: ([np.zeros(1)], 0)).sets
    if others and options.inputs:
        print("The model's shapes depend on its inputs, so only the first sample is run.", file=sys.stderr)
    return inputs


def _may_index(network: Network) -> bool:
    """Whether an integer could be an index or a mask, for which only 0 and 1 are safe."""
    return any(
        layer.missing or any(domain_of(op) is Domain.INDEX for op in layer.operations)
        for layer in network.layers
    )


def _most_unlike(outputs: Sequence[Sequence[Array]]) -> list[int]:
    """The first, and then each time the farthest from those so far: no one wrong answer can fit them all."""
    points = [np.nan_to_num(np.concatenate([y.ravel().astype(np.float32) for y in each])) for each in outputs]
    chosen = [0]
    while len(chosen) < min(SEEDED_SETS, len(points)):
        with np.errstate(all="ignore"):
            apart = {
                number: min(float(np.abs(point - points[other]).mean()) for other in chosen)
                for number, point in enumerate(points)
                if number not in chosen
            }
        chosen.append(max(apart, key=apart.__getitem__))
    return chosen
