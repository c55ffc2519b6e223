"""Seeded, random, valid cases of each operation, without expected values. One module per family."""

import importlib
import pkgutil
import zlib
from functools import cache

import numpy as np

from harness.ir import Lifetime
from harness.ir.signature import BOOL8, I8, I32, PER_CHANNEL, U8, U16
from tests.support.graphs import result, tensor

_GENERATORS = {}


def generator(*operations):
    """Registers `function(draw, operation) -> Case` for these operations."""

    def register(function):
        _GENERATORS.update(dict.fromkeys(operations, function))
        return function

    return register


@cache
def generators():
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    return dict(sorted(_GENERATORS.items()))


def random_case(operation, seed):
    return generators()[operation](Draw([zlib.crc32(operation.encode()), seed]), operation)


class Draw:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def integer(self, low, high):
        """Both ends included."""
        return int(self.rng.integers(low, high + 1))

    def real(self, low, high):
        return float(self.rng.uniform(low, high))

    def chance(self, probability=0.5):
        return bool(self.rng.random() < probability)

    def pick(self, *options):
        return options[self.integer(0, len(options) - 1)]

    def shape(self, rank, most=5):
        return tuple(self.integer(1, most) for _ in range(rank))

    def broadcastable(self, most_rank=4):
        """Two shapes that broadcast."""
        full = self.shape(self.integer(1, most_rank))
        if self.chance(0.3):
            return full, full
        tail = full[self.integer(0, len(full) - 1) :]
        pair = [tuple(1 if self.chance(0.25) else n for n in shape) for shape in (full, tail)]
        return pair if self.chance() else pair[::-1]

    def quantization(self, kind, reach):
        """A scale and a zero point whose range is about as wide as -reach to reach."""
        if not kind.is_quantized:
            return 0.0, 0
        low, high = kind.bounds
        zero_point = self.integer(low, high) if kind in (U8, I8, U16) else 0
        return self.real(0.7, 1.4) * 2 * reach / (high - low), zero_point

    def tensor(self, kind, shape, reach=4.0, lifetime=Lifetime.INPUT):
        """Values that stand for about -reach to reach; quantised ones use the type's whole range."""
        if kind.is_quantized:
            values = self.rng.integers(*kind.bounds, shape, endpoint=True)
            return tensor(kind, values, *self.quantization(kind, reach), lifetime=lifetime)
        if kind is I32 or kind is BOOL8:
            low, high = (0, 1) if kind is BOOL8 else (-int(25 * reach), int(25 * reach))
            return tensor(kind, self.rng.integers(low, high, shape, endpoint=True), lifetime=lifetime)
        return tensor(kind, self.rng.uniform(-reach, reach, shape), lifetime=lifetime)

    def lifetime(self):
        """For weights and tensor parameters, which may be constant or arrive at run time."""
        return self.pick(Lifetime.CONSTANT, Lifetime.CONSTANT, Lifetime.INPUT)

    def per_channel(self, shape, axis, reach=1.0):
        scales = reach / 127 * 2 ** self.rng.uniform(-3, 1, shape[axis])
        values = self.rng.integers(-127, 128, shape)
        return tensor(PER_CHANNEL, values, axis=axis, scales=scales, lifetime=self.lifetime())

    def result(self, kind, reach=4.0):
        return result(kind, (), *self.quantization(kind, reach))

    def activation(self):
        return self.pick(0, 0, 1, 2, 3)


def result_like(operand):
    return result(operand.type.kind, (), operand.type.scale, operand.type.zero_point)
