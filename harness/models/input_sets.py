"""The sets of inputs that a model runs on: the user's samples, or seeded ones that get unlike answers."""

from collections.abc import Callable, Sequence

import numpy as np
from msgspec.structs import replace

from harness.errors import InputError
from harness.ir import Array, DataType, TensorType
from harness.ir.network import Network
from harness.ir.traits import Domain
from harness.models.domains import domain_of, into_domain
from harness.models.options import ModelOptions
from harness.models.seeding import STYLES, seeded
from harness.models.user_inputs import read_given

SEEDED_SETS = 4

_LARGEST_INTEGER = 20


class InputSets:
    def __init__(self, network: Network, options: ModelOptions, progress: Callable[[], None]) -> None:
        """Raises `InputError`. An input that holds data is a constant that must be fed, and keeps it."""
        self._network, self._seed, self._progress = network, options.seed, progress
        free = [i for i in network.inputs if not network.operands[i].data]
        given = read_given(options.inputs, [network.operands[i] for i in free], options.signature)
        self._given = {free[position]: samples for position, samples in given.items()}
        self._sets = self._usable(max(map(len, given.values()), default=STYLES if free else 1))
        self.first = self._sets[0]

    def choose(self, answer: Callable[[Sequence[Array]], list[Array]]) -> list[list[Array]]:
        """The inputs of each set, followed by the outputs that `answer` gives for them."""
        outputs = list(map(answer, self._sets))
        chosen = range(len(outputs)) if self._given else _most_unlike(outputs)
        return [self._sets[number] + outputs[number] for number in chosen]

    def _usable(self, count: int) -> list[list[Array]]:
        """A seeded set that cannot be brought into an operation's domain is left out, if others can."""
        sets, refusals = [], []
        for number in range(count):
            self._progress()
            try:
                sets.append(self._set(number))
            except InputError as error:
                refusals.append(error)
        if refusals and (self._given or not sets):
            raise refusals[0]
        return sets

    def _set(self, number: int) -> list[Array]:
        operands = list(self._network.operands)
        for index, samples in self._given.items():
            operands[index] = replace(operands[index], data=samples[number].tobytes())
        inputs = [operands[i] for i in self._network.inputs]
        if all(x.data for x in inputs):
            return [x.array() for x in inputs]
        rng = np.random.RandomState([self._seed, number])
        drawn = [x.array() if x.data else self._drawn(x.type, number, rng) for x in inputs]
        moved = into_domain(replace(self._network, operands=tuple(operands)), drawn, rng)
        return [x.array() if x.data else values for x, values in zip(inputs, moved, strict=True)]

    def _drawn(self, declared: TensorType, number: int, rng: np.random.RandomState) -> Array:
        if declared.kind is DataType.TENSOR_INT32 and not _may_index(self._network):
            return rng.randint(-_LARGEST_INTEGER, _LARGEST_INTEGER + 1, declared.shape, np.int32)
        return seeded(declared, number % STYLES, rng)


def _may_index(network: Network) -> bool:
    """Whether an integer could be an index, for which 0 is the one safe start."""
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
