"""MobileNetV2 as one graph: its published layer shapes, with seeded weights."""

import math

import numpy as np
from msgspec.structs import replace

from harness.ir import Array, Case, DataType, Graph, Lifetime, Operand, Operation, TensorType, float32
from harness.ir.attributes import Activation, Scheme
from harness.ir.signature import I8, I32, PER_CHANNEL, U8

# (expansion, channels, blocks, stride of the first block)
_STAGES = (
    (1, 16, 1, 1),
    (6, 24, 2, 2),
    (6, 32, 3, 2),
    (6, 64, 4, 2),
    (6, 96, 3, 1),
    (6, 160, 3, 2),
    (6, 320, 1, 1),
)
_CLASSES = 1001
_WEIGHT_SPREAD = 40  # the standard deviation of stored weights, in steps
_LINEAR_REACH = 8.0  # a layer with no activation holds about this much on either side of 0


def mobilenet_v2(kind: DataType, size: int = 224, seed: int = 0) -> Case:
    """For an image of `size` pixels a side, in uint8, in int8 with a scale per channel, or in float32."""
    net = _Network(kind, np.random.default_rng(seed))
    image = net.image(size)
    x = net.convolve(image, 32, 3, stride=2)
    for expansion, channels, blocks, stride in _STAGES:
        for block in range(blocks):
            wide = net.convolve(x, net.channels(x) * expansion) if expansion > 1 else x
            filtered = net.depthwise(wide, 1 if block else stride)
            narrow = net.convolve(filtered, channels, activation=Activation.NONE)
            x = net.add(x, narrow) if block else narrow
    logits = net.convolve(net.pool(net.convolve(x, 1280)), _CLASSES, activation=Activation.NONE)
    return Case("mobilenet_v2", (net.graph(image, logits),))


class _Network:
    """Each method adds a layer, and gives the index of its result."""

    def __init__(self, kind: DataType, random: np.random.Generator) -> None:
        self._kind = kind
        self._random = random
        self._operands: list[Operand] = []
        self._operations: list[Operation] = []

    def graph(self, image: int, output: int) -> Graph:
        self._operands[output] = replace(self._operands[output], lifetime=Lifetime.OUTPUT)
        return Graph(tuple(self._operands), tuple(self._operations), (image,), (output,))

    def channels(self, x: int) -> int:
        return self._operands[x].type.shape[3]

    def image(self, size: int) -> int:
        declared = self._type((1, size, size, 3), 1 / 128, 128)
        steps = self._random.integers(-128, 128, declared.shape)
        return self._operand(declared, Lifetime.INPUT, self._stored(steps, 1 / 128, declared))

    def convolve(
        self, x: int, filters: int, size: int = 1, stride: int = 1, activation: Activation = Activation.RELU6
    ) -> int:
        parameters = self._parameters(x, (filters, size, size, self.channels(x)), 0, activation)
        scalars = Scheme.SAME, stride, stride, activation
        return self._layer("CONV_2D", [x, *parameters], scalars, self._result(x, stride, filters, activation))

    def depthwise(self, x: int, stride: int) -> int:
        parameters = self._parameters(x, (1, 3, 3, self.channels(x)), 3, Activation.RELU6)
        scalars = Scheme.SAME, stride, stride, 1, Activation.RELU6
        result = self._result(x, stride, self.channels(x), Activation.RELU6)
        return self._layer("DEPTHWISE_CONV_2D", [x, *parameters], scalars, result)

    def add(self, a: int, b: int) -> int:
        result = self._result(a, 1, self.channels(a), Activation.NONE)
        return self._layer("ADD", [a, b], (Activation.NONE,), result)

    def pool(self, x: int) -> int:
        image = self._operands[x].type
        scalars = Scheme.VALID, 1, 1, *image.shape[1:3], Activation.NONE
        return self._layer("AVERAGE_POOL_2D", [x], scalars, image.with_shape((1, 1, 1, image.shape[3])))

    def _parameters(self, x: int, shape: tuple[int, ...], axis: int, activation: Activation) -> list[int]:
        """A filter and a bias, scaled as He's initialisation does, so that values neither die nor explode."""
        filters, input_scale = shape[axis], self._operands[x].type.scale
        gain = 1 if activation is Activation.NONE else 2
        step = float32(math.sqrt(gain * filters / math.prod(shape)) / _WEIGHT_SPREAD)
        if self._kind is I8:
            scales = tuple(map(float32, step * self._random.uniform(0.4, 1.5, filters)))
            weights, bias_scale = TensorType(PER_CHANNEL, shape, 0.0, 0, axis, scales), 0.0
        else:
            weights, bias_scale = self._type(shape, step, self._middle()), float32(input_scale * step)
        steps = self._random.normal(0, _WEIGHT_SPREAD, shape).round().clip(-110, 110)
        bias = TensorType(I32 if self._kind.is_quantized else self._kind, (filters,), bias_scale)
        offsets = self._random.normal(0.1, 0.1, filters) / (input_scale * step or 1)
        return [
            self._operand(weights, Lifetime.CONSTANT, self._stored(steps, step, weights)),
            self._operand(bias, Lifetime.CONSTANT, offsets),
        ]

    def _result(self, x: int, stride: int, channels: int, activation: Activation) -> TensorType:
        size = -(-self._operands[x].type.shape[1] // stride)
        if activation is Activation.RELU6:
            return self._type((1, size, size, channels), 6 / 255, 0)
        reach = _LINEAR_REACH * self._random.uniform(0.8, 1.2)
        return self._type((1, size, size, channels), reach / 128, self._middle())

    def _middle(self) -> int:
        return int(self._random.integers(120, 136))

    def _type(self, shape: tuple[int, ...], scale: float, unsigned_zero: int) -> TensorType:
        if not self._kind.is_quantized:
            return TensorType(self._kind, shape)
        return TensorType(self._kind, shape, float32(scale), unsigned_zero - (0 if self._kind is U8 else 128))

    @staticmethod
    def _stored(steps: Array, scale: float, declared: TensorType) -> Array:
        return steps + declared.zero_point if declared.kind.is_quantized else steps * scale

    def _layer(self, operation: str, tensors: list[int], scalars: tuple[int, ...], result: TensorType) -> int:
        options = [self._operand(TensorType(DataType.INT32), Lifetime.CONSTANT, np.array(n)) for n in scalars]
        output = self._operand(result, Lifetime.TEMPORARY)
        self._operations.append(Operation(operation, (*tensors, *options), (output,)))
        return output

    def _operand(self, declared: TensorType, lifetime: Lifetime, values: Array | None = None) -> int:
        data = None if values is None else values.astype(declared.kind.dtype).tobytes()
        self._operands.append(Operand(f"operand{len(self._operands)}", declared, lifetime, data))
        return len(self._operands) - 1
