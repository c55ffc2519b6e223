"""Random numbers, shapes and operands, and the choice among a parameter's classes."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Protocol, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from harness.ir import Array, DataType, Lifetime, Operand, Shape, TensorType, float32
from harness.ir.signature import I32
from harness.ir.types import Number

T = TypeVar("T", bound=Hashable)
V = TypeVar("V")

_RARE = 0.1  # how often a random choice is among the rare classes
_SMALL = 17


class Chooser(Protocol):
    def choose(self, parameter: str, classes: Sequence[T], rare: Sequence[T]) -> T: ...


class AtRandom:
    """Chooses each parameter's class once. Those that are `pinned` are chosen already."""

    def __init__(
        self, draw: "Draw", pinned: Mapping[str, Hashable] | None = None, rare: float = _RARE
    ) -> None:
        self._draw, self._rare = draw, rare
        self._chosen = dict(pinned or {})

    def choose(self, parameter: str, classes: Sequence[T], rare: Sequence[T]) -> T:
        if parameter not in self._chosen:
            is_rare = rare and self._draw.chance(self._rare)
            self._chosen[parameter] = self._draw.pick(*(rare if is_rare else (classes[0], *classes)))
        return kept(self._chosen[parameter], classes, rare)


def kept(chosen: Hashable, classes: Sequence[T], rare: Sequence[T]) -> T:
    """A parameter that is asked for again keeps its class, where that is on offer."""
    return next((each for each in (*classes, *rare) if each == chosen), classes[0])


def holding(declared: TensorType, values: ArrayLike, lifetime: Lifetime = Lifetime.INPUT) -> Operand:
    array = np.asarray(values).astype(declared.kind.dtype)
    return Operand("", declared.with_shape(array.shape), lifetime, array.tobytes() or None)


def omitted(like: Operand) -> Operand:
    return holding(like.type, [], Lifetime.OMITTED)


class Draw:
    """Classes come from the `chooser`, or else at random. Both ends of a range of integers are included."""

    most_axes = 5

    def __init__(
        self,
        rng: np.random.RandomState | np.random.Generator,
        chooser: Chooser | None = None,
        is_extreme: bool = False,
    ) -> None:
        self.rng, self.chooser, self.is_extreme = rng, chooser, is_extreme

    def choose(self, parameter: str, *classes: T, rare: Sequence[T] = (), extreme: Sequence[T] = ()) -> T:
        """One class of a parameter. The commonest in real networks comes first.

        Devices often refuse a `rare` one. An `extreme` one is rare too, and only a bounded case can have it.
        """
        rare = (*rare, *extreme) if self.is_extreme else rare
        return (self.chooser or AtRandom(self)).choose(parameter, classes, tuple(rare))

    def flag(self, parameter: str) -> bool:
        return self.choose(parameter, False, True)

    def rarely(self, parameter: str) -> bool:
        return self.choose(parameter, False, rare=[True])

    def number(
        self, parameter: str, *classes: tuple[int, ...], extreme: Sequence[tuple[int, ...]] = ()
    ) -> int:
        """A member of one class. Unless the draw is extreme it is a small one, which is quick to compute."""
        if not self.is_extreme:
            classes = tuple(each for each in classes if min(each) <= _SMALL)
        return self.pick(*self.choose(parameter, *classes, extreme=extreme))

    def among(
        self, parameter: str, classes: Mapping[str, V | None], extreme: Mapping[str, V] | None = None
    ) -> V:
        """What one of these named classes stands for. One that stands for None is not on offer."""
        offered = {name: each for name, each in classes.items() if each is not None}
        extreme = extreme or {}
        return {**offered, **extreme}[self.choose(parameter, *offered, extreme=tuple(extreme))]

    def integers(self, low: int, high: int, shape: Sequence[int]) -> Array:
        return np.asarray(np.floor(self.rng.uniform(low, high + 1, shape)), np.int64)

    def integer(self, low: int, high: int) -> int:
        return int(self.integers(low, high, ()))

    def real(self, low: float, high: float) -> float:
        return float(self.rng.uniform(low, high))

    def chance(self, probability: float = 0.5) -> bool:
        return self.real(0, 1) < probability

    def pick(self, *options: V) -> V:
        return options[self.integer(0, len(options) - 1)]

    def divisor(self, number: int, most: int) -> int:
        return self.pick(*(n for n in range(1, most + 1) if number % n == 0))

    def shape(self, rank: int, most: int = 5) -> Shape:
        return tuple(self.integer(1, most) for _ in range(rank))

    def activation(self) -> int:
        return self.choose("activation", 0, 1, 2, 3)

    def lifetime(self, role: str = "weights") -> Lifetime:
        """For weights and tensor parameters, which are usually constant."""
        return Lifetime.INPUT if self.rarely(f"{role} at run time") else Lifetime.CONSTANT

    def either_lifetime(self, role: str) -> Lifetime:
        return Lifetime.CONSTANT if self.flag(f"constant {role}") else Lifetime.INPUT

    def type(self, kind: DataType, reach: float) -> TensorType:
        """If it is quantised, its range is about as wide as -reach to reach."""
        if not kind.is_quantized:
            return TensorType(kind)
        low, high = kind.bounds
        zero_point = self.integer(low, high) if kind.element.number is Number.ASYMMETRIC else 0
        return TensorType(kind, (), float32(self.real(0.7, 1.4) * 2 * reach / (high - low)), zero_point)

    def values(self, declared: TensorType, shape: Sequence[int], reach: float) -> Array:
        """Stored values that stand for about -reach to reach. Quantised ones use the type's whole range."""
        kind, most = declared.kind, int(25 * reach)
        if kind.is_float:
            return self.rng.uniform(-reach, reach, shape)
        if kind.is_quantized:
            return self.integers(*kind.bounds, shape)
        return self.integers(-most, most, shape) if kind.is_integer else self.integers(0, 1, shape)

    def tensor(
        self, kind: DataType, shape: Sequence[int], reach: float = 4.0, lifetime: Lifetime = Lifetime.INPUT
    ) -> Operand:
        declared = self.type(kind, reach)
        return holding(declared, self.values(declared, shape, reach), lifetime)

    def parameter(self, values: ArrayLike) -> Operand:
        """Integers such as axes or a shape. Few drivers take them at run time, so only the tests ask."""
        lifetime = Lifetime.CONSTANT if self.is_extreme else self.lifetime("parameters")
        return holding(TensorType(I32), values, lifetime if np.size(values) else Lifetime.OMITTED)
