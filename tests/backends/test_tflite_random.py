"""TFLite agrees with the reference on seeded random graphs."""

import numpy as np
import pytest
from msgspec.structs import replace

from harness.backends import Ending
from harness.backends.tflite import TFLiteBackend
from harness.ir import Lifetime
from harness.ir.signature import F16, F32, FLOAT, I32, NUMERIC, PER_CHANNEL, QUANT8
from harness.judge import compare
from harness.reference.answers import with_reference_outputs
from tests.support.graphs import entry, result, single, tensor


class Draw:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def number(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def pick(self, options):
        return options[self.number(0, len(options) - 1)]

    def extent(self, most):
        """Now and then 0."""
        return self.number(1, most) if self.number(0, 24) else 0

    def quantization(self, kind, typical=0.05):
        if not kind.is_quantized:
            return 0.0, 0
        zero_point = self.pick([0, *kind.bounds, *[self.number(*kind.bounds)] * 3])
        return typical * 4 ** self.rng.uniform(-1, 1), zero_point

    def tensor(self, kind, shape, scale=0.0, zero_point=0, values=None, **per_channel):
        if values is None and kind.is_float:
            values = self.rng.uniform(-2, 1.5, shape)
        elif values is None:
            low, high = (-5000, 5000) if kind is I32 else kind.bounds
            values = self.rng.integers(low, high + 1, shape)
        lifetime = self.pick([Lifetime.INPUT, Lifetime.CONSTANT])
        return tensor(kind, values, scale, zero_point, lifetime=lifetime, **per_channel)

    def broadcast_pair(self, kind, most_axes):
        full = [self.extent(4) for _ in range(self.number(1, most_axes))]
        tail = full[self.number(0, len(full) - 1) :]
        shapes = [[self.pick([n, n, 1]) for n in shape] for shape in (full, tail)]
        return [self.tensor(kind, s, *self.quantization(kind)) for s in shapes[:: self.pick([1, -1])]]

    def image(self, kind, span):
        """An image that a window fits, the padding's operands, the layout flag and the channels."""
        if self.number(0, 2):
            pads = [[self.number(0, n - 1) for _ in range(2)] for n in span]
            padding = pads[1] + pads[0]
            least = [max(n - sum(both), 1) for n, both in zip(span, pads, strict=True)]
        else:
            padding = [self.number(1, 2)]
            least = span if padding == [2] else (1, 1)
        height, width = (n + self.number(0, 7) for n in least)
        batches, channels, nchw = self.extent(2), self.pick([1, 2, 3, 8, 17]), bool(self.number(0, 1))
        shape = (batches, channels, height, width) if nchw else (batches, height, width, channels)
        return self.tensor(kind, shape, *self.quantization(kind)), padding, nchw, channels

    def pair(self, most):
        return self.number(1, most), self.number(1, most)


def add(d, name):
    kind = d.pick(NUMERIC)
    activation = 0 if kind is I32 else d.number(0, 3)
    return single(name, [*d.broadcast_pair(kind, 4), activation], result(kind, (), *d.quantization(kind)))


def maximum(d, name):
    kind = d.pick(NUMERIC)
    quantization = d.quantization(kind, d.pick([0.05, 0.05, 10 ** d.rng.uniform(-12, 9)]))
    return single(name, d.broadcast_pair(kind, 7), result(kind, (), *quantization))


def tile(d, name):
    kind, rank = d.pick(NUMERIC), d.number(1, 5)
    quantization = d.quantization(kind)
    x = d.tensor(kind, [d.extent(3) for _ in range(rank)], *quantization)
    multiples = d.tensor(I32, [rank], values=[d.extent(3) for _ in range(rank)])
    return single(name, [x, multiples], result(kind, (), *quantization))


def pool(d, name):
    kind, size = d.pick(FLOAT + QUANT8), d.pair(6)
    x, padding, nchw, _ = d.image(kind, size)
    inputs = [x, *padding, *d.pair(4), *size[::-1], d.number(0, 3), nchw]
    return single(name, inputs, result(kind, (), x.type.scale, x.type.zero_point))


def conv(d, name):
    kind, size, dilation = d.pick((F32, F16, *QUANT8, *QUANT8)), d.pair(3), d.pick([(1, 1), d.pair(3)])
    x, padding, nchw, channels = d.image(kind, [(n - 1) * k + 1 for n, k in zip(size, dilation, strict=True)])
    filters = d.number(1, 9)
    shape = (filters, *size, channels)
    if kind.is_float:
        weights = d.tensor(kind, shape, values=d.rng.uniform(-0.3, 0.3, shape))
        bias = d.tensor(kind, [filters])
    elif d.number(0, 1):
        weights = d.tensor(PER_CHANNEL, shape, axis=0, scales=d.rng.uniform(0.0005, 0.004, filters))
        bias = d.tensor(I32, [filters])
    else:
        weights = d.tensor(kind, shape, *d.quantization(kind, 0.001))
        bias = d.tensor(I32, [filters], x.type.scale * weights.type.scale)
    inputs = [x, weights, bias, *padding, *d.pair(3), d.number(0, 3), nchw, *dilation[::-1]]
    return single(name, inputs, result(kind, (), *d.quantization(kind)))


MAKERS = {
    "ADD": add,
    "AVERAGE_POOL_2D": pool,
    "CONV_2D": conv,
    "MAXIMUM": maximum,
    "MAX_POOL_2D": pool,
    "TILE": tile,
}


def random_case(operation, seed):
    return replace(
        with_reference_outputs(MAKERS[operation](Draw(seed), operation)), name=f"{operation} {seed}"
    )


@pytest.mark.parametrize("operation", MAKERS)
def test_agrees_with_the_reference(operation):
    with TFLiteBackend(entry("backend: tflite")) as backend:
        for seed in range(100):
            case = random_case(operation, seed)
            outcome = backend.run(case.job())
            assert outcome.ending is Ending.COMPUTED, f"{case.name}: {outcome.message}"
            comparison = compare(case, outcome.outputs)
            assert comparison.passed, f"{case.name}: {comparison.message}"
