"""How the fuzzer continues a float32 tensor with each operation.

A step gets the tensor's values, and returns the operation's inputs with `X` standing for that tensor.
It may return nonsense for a tensor that does not suit it: the reference refuses that, and another is tried.
"""

import math
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from harness.ir import Array

T = TypeVar("T")

X = None
Argument = Array | bool | int | float | None
Step = Callable[["Dice", Array], Sequence[Argument]]

STEPS: dict[str, Step] = {}
#: Operations whose result is no float tensor, so that a chain ends with them.
ENDINGS = {"ARGMAX": "TENSOR_INT32", "ARGMIN": "TENSOR_INT32"} | dict.fromkeys(
    ("LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"), "TENSOR_BOOL8"
)
#: Operations for values well above 0.
POSITIVE = ("LOG", "SQRT", "RSQRT", "POW")


class Dice:
    """NumPy keeps this generator's stream the same in every version, so a seed always means one graph."""

    def __init__(self, seed: Sequence[int]) -> None:
        self._state = np.random.RandomState(seed)

    def between(self, low: int, high: int) -> int:
        return int(self._state.randint(low, high + 1))

    def chance(self, probability: float = 0.5) -> bool:
        return bool(self._state.uniform() < probability)

    def pick(self, options: Sequence[T]) -> T:
        return options[self.between(0, len(options) - 1)]

    def reals(self, shape: Sequence[int], low: float = -1, high: float = 1) -> Array:
        return self._state.uniform(low, high, shape).astype(np.float32)

    def integers(self, shape: Sequence[int], low: int, high: int) -> Array:
        return self._state.randint(low, high + 1, shape).astype(np.int32)

    def order(self, count: int) -> Array:
        return self._state.permutation(count).astype(np.int32)

    def activation(self) -> int:
        return self.pick((0, 0, 1, 2, 3))

    def axis(self, x: Array) -> int:
        return self.between(-x.ndim, x.ndim - 1)

    def beside(self, x: Array, low: float = -1, high: float = 1) -> Array:
        """Values that broadcast with `x`."""
        tail = x.shape[self.between(0, x.ndim - 1) :] if self.chance() else x.shape
        return self.reals([1 if self.chance(0.15) else extent for extent in tail], low, high)

    def image(self, x: Array) -> tuple[bool, int]:
        """Whether to read `x` as NCHW, and its channels then."""
        nchw = self.chance(0.25)
        return nchw, x.shape[1 if nchw and x.ndim > 1 else -1]

    def window(self) -> tuple[int, int, list[int]]:
        """A filter's height and width, and the padding and strides to go with it."""
        height, width = self.between(1, 3), self.between(1, 3)
        explicit = [self.between(0, extent - 1) for extent in (width, width, height, height)]
        padding = explicit if self.chance() else [self.between(1, 2)]
        return height, width, [*padding, self.between(1, 2), self.between(1, 2)]

    def weights(self, *shape: int, depth: int) -> Array:
        return self.reals(shape) / np.float32(math.sqrt(depth) / 2)


def _step(names: str, step: Step) -> None:
    STEPS.update(dict.fromkeys(names.split(), step))


def _vector(values: Sequence[int]) -> Array:
    return np.array(values, np.int32)


def _pool(d: Dice, x: Array) -> list[Argument]:
    height, width, geometry = d.window()
    return [X, *geometry, width, height, d.activation(), d.image(x)[0]]


def _conv(d: Dice, x: Array) -> list[Argument]:
    (nchw, channels), (height, width, geometry), count = d.image(x), d.window(), d.pick((1, 3, 4, 5, 8, 17))
    weights = d.weights(count, height, width, channels, depth=height * width * channels)
    dilation = [d.between(1, 2), d.between(1, 2)] if d.chance(0.2) else []
    return [X, weights, d.reals([count]), *geometry, d.activation(), nchw, *dilation]


def _depthwise(d: Dice, x: Array) -> list[Argument]:
    (nchw, channels), (height, width, geometry), multiplier = d.image(x), d.window(), d.between(1, 2)
    weights = d.weights(1, height, width, channels * multiplier, depth=height * width)
    return [X, weights, d.reals([channels * multiplier]), *geometry, multiplier, d.activation(), nchw]


def _grouped(d: Dice, x: Array) -> list[Argument]:
    (nchw, channels), (height, width, geometry) = d.image(x), d.window()
    groups = d.pick([n for n in range(1, channels + 1) if channels % n == 0])
    count = groups * d.between(1, 2)
    weights = d.weights(count, height, width, channels // groups, depth=height * width * channels // groups)
    return [X, weights, d.reals([count]), *geometry, groups, d.activation(), nchw]


def _transposed(d: Dice, x: Array) -> list[Argument]:
    (nchw, channels), height, width, count = d.image(x), d.between(1, 3), d.between(1, 3), d.between(1, 5)
    padding = [d.between(0, extent - 1) for extent in (width, width, height, height)]
    weights = d.weights(count, height, width, channels, depth=height * width * channels)
    return [X, weights, d.reals([count]), *padding, d.between(1, 2), d.between(1, 2), d.activation(), nchw]


def _fully_connected(d: Dice, x: Array) -> list[Argument]:
    units, depth = d.between(1, 17), x.shape[-1]
    return [X, d.weights(units, depth, depth=depth), d.reals([units]), d.activation()]


def _matmul(d: Dice, x: Array) -> list[Argument]:
    columns, depth, adjoint = d.between(1, 9), x.shape[-1], d.chance()
    matrix = (columns, depth) if adjoint else (depth, columns)
    return [X, d.weights(*x.shape[:-2], *matrix, depth=depth), False, adjoint]


def _resize(d: Dice, x: Array) -> list[Argument]:
    corners, centers = d.pick(((False, False), (True, False), (False, True)))
    return [X, d.between(2, 12), d.between(2, 12), d.image(x)[0], corners, centers]


def _concatenation(d: Dice, x: Array) -> list[Argument]:
    axis = d.between(0, x.ndim - 1)
    return [X, d.reals([d.between(1, 3) if i == axis else n for i, n in enumerate(x.shape)], -3, 2), axis]


def _slice(d: Dice, x: Array) -> list[Argument]:
    begin = [d.between(0, extent // 2) for extent in x.shape]
    return [X, _vector(begin), _vector([d.between(1, n - b) for n, b in zip(x.shape, begin, strict=True)])]


def _strided_slice(d: Dice, x: Array) -> list[Argument]:
    strides = _vector([d.pick((1, 1, 2, -1)) for _ in x.shape])
    every = (1 << x.ndim) - 1
    return [X, d.integers([x.ndim], 0, 1), _vector(x.shape), strides, d.between(0, every), every, 0]


def _reshape(d: Dice, x: Array) -> list[Argument]:
    shuffled = [x.shape[i] for i in d.order(x.ndim)]
    return [X, _vector(d.pick((shuffled, [-1, shuffled[0]], [1, *shuffled[:2], -1])))]


def _axes(d: Dice, x: Array) -> Array:
    return d.order(x.ndim)[: d.between(1, 2)]


_step("ABS NEG EXP SIN FLOOR LOG SQRT RSQRT RELU RELU1 RELU6 LOGISTIC TANH HARD_SWISH", lambda d, x: [X])
_step("ADD SUB MUL", lambda d, x: [X, X if d.chance(0.1) else d.beside(x, -2, 3), d.activation()])
_step("DIV", lambda d, x: [X, d.beside(x, 0.5, 3), d.activation()])
_step("MAXIMUM MINIMUM PRELU POW LESS LESS_EQUAL GREATER GREATER_EQUAL", lambda d, x: [X, d.beside(x)])
_step("ELU", lambda d, x: [X, d.between(1, 8) / 4])
_step("SOFTMAX LOG_SOFTMAX", lambda d, x: [X, d.between(1, 8) / 4, d.axis(x)])
_step("L2_NORMALIZATION ARGMAX ARGMIN", lambda d, x: [X, d.axis(x)])
_step("LOCAL_RESPONSE_NORMALIZATION", lambda d, x: [X, d.between(1, 3), 2.0, 0.25, d.between(1, 4) / 4])
_step("INSTANCE_NORMALIZATION", lambda d, x: [X, d.between(1, 8) / 4, 0.5, 0.125, d.chance()])
_step("MEAN", lambda d, x: [X, _axes(d, x), d.between(0, 1)])
_step("REDUCE_SUM REDUCE_PROD REDUCE_MAX REDUCE_MIN", lambda d, x: [X, _axes(d, x)[:1], d.chance()])
_step("AVERAGE_POOL_2D MAX_POOL_2D L2_POOL_2D", _pool)
_step("CONV_2D", _conv)
_step("DEPTHWISE_CONV_2D", _depthwise)
_step("GROUPED_CONV_2D", _grouped)
_step("TRANSPOSE_CONV_2D", _transposed)
_step("FULLY_CONNECTED", _fully_connected)
_step("BATCH_MATMUL", _matmul)
_step("RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR", _resize)
_step("CONCATENATION", _concatenation)
_step("SLICE", _slice)
_step("STRIDED_SLICE", _strided_slice)
_step("RESHAPE", _reshape)
_step("TRANSPOSE", lambda d, x: [X, d.order(x.ndim)])
_step("TILE", lambda d, x: [X, d.integers([x.ndim], 1, 2)])
_step("REVERSE", lambda d, x: [X, _axes(d, x)[:1]])
_step("EXPAND_DIMS", lambda d, x: [X, d.axis(x)])
_step("SQUEEZE", lambda d, x: [X, _vector([int(np.argmin(x.shape))])])
_step("PACK", lambda d, x: [d.between(0, x.ndim), X, X])
_step("GATHER", lambda d, x: [X, -1, d.integers([d.between(1, 6)], 0, x.shape[-1] - 1)])
_step("CHANNEL_SHUFFLE", lambda d, x: [X, d.between(2, 3), d.axis(x)])
_step("PAD", lambda d, x: [X, d.integers([x.ndim, 2], 0, 2)])
_step("PAD_V2", lambda d, x: [X, d.integers([x.ndim, 2], 0, 2), d.between(-4, 4) / 4])
_step("MIRROR_PAD", lambda d, x: [X, d.integers([x.ndim, 2], 0, 1), d.between(0, 1)])
_step("DEPTH_TO_SPACE SPACE_TO_DEPTH", lambda d, x: [X, 2, d.chance()])
_step("BATCH_TO_SPACE_ND", lambda d, x: [X, d.order(2) + 1, d.chance()])
_step("SPACE_TO_BATCH_ND", lambda d, x: [X, d.integers([2], 1, 2), d.integers([2, 2], 0, 1), d.chance()])
