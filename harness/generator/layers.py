"""A sketch with the words that a network's blocks are written in."""

import numpy as np

from harness.generator.sketch import Sketch
from harness.ir import Lifetime, Operand
from harness.ir.attributes import Scheme


class Layers(Sketch):
    """Its layers have ordinary weights and ranges, so the chooser sees only the block's own parameters."""

    def op(self, operation: str, *arguments: Operand | float) -> Operand:
        with self.d.ordinary({"result's range": "fitted"}):
            return self.apply(operation, *arguments)

    def add(self, a: Operand, b: Operand, activation: int = 0) -> Operand:
        return self.op("ADD", *((b, a) if self.d.flag("operands swapped") else (a, b)), activation)

    def mul(self, a: Operand, b: Operand) -> Operand:
        return self.op("MUL", *((b, a) if self.d.flag("operands swapped") else (a, b)), 0)

    def constant(self, value: float) -> Operand:
        return self.d.operand(np.full(1, value), Lifetime.CONSTANT)

    def learnt(self, x: Operand, around: float = 0.0) -> Operand:
        return self.d.operand(around + self.d.uniform(x.type.shape[-1:], 0.5), Lifetime.CONSTANT)

    def tokens(self) -> Operand:
        d = self.d
        rows = d.among("tokens", {"several": (1, d.pick(4, 7, 16)), "one": (1, 1), "batches": (2, 5)})
        width = d.number("width", (16, 32), (8, 12, 24), (6, 10, 18), (64, 96))
        reach, centre = d.among("values", {"mixed": (2.5, 0)}, {"large": (100, 0), "off centre": (1, 20)})
        return d.operand(centre + d.uniform((*rows, width), reach))

    def weighted(self, x: Operand, shape: tuple[int, ...], axis: int) -> list[Operand]:
        with self.d.ordinary({"bias": "small"}):
            weights = self.d.weights(shape, axis)
            return [x, weights, self.d.bias(x, weights, axis)]

    def conv(self, x: Operand, side: int, filters: int = 0, stride: int = 1, activation: int = 0) -> Operand:
        tensors = self.weighted(x, (filters or x.type.shape[3], side, side, x.type.shape[3]), 0)
        return self.op("CONV_2D", *tensors, Scheme.SAME, stride, stride, activation)

    def depthwise(self, x: Operand, side: int, stride: int = 1, activation: int = 0) -> Operand:
        tensors = self.weighted(x, (1, side, side, x.type.shape[3]), 3)
        return self.op("DEPTHWISE_CONV_2D", *tensors, Scheme.SAME, stride, stride, 1, activation)

    def either_convolution(self, x: Operand, activation: int = 0) -> Operand:
        if self.d.flag("depthwise"):
            return self.depthwise(x, 3, activation=activation)
        return self.conv(x, 3, activation=activation)

    def dense(self, x: Operand, units: int) -> Operand:
        y = self.op("FULLY_CONNECTED", *self.weighted(x, (units, x.type.shape[-1]), 0), 0)
        return y if len(x.type.shape) == 2 else self.reshape(y, *x.type.shape[:-1], units)

    def reshape(self, x: Operand, *shape: int) -> Operand:
        return self.op("RESHAPE", x, self.d.parameter(shape))

    def transpose(self, x: Operand, *order: int) -> Operand:
        return self.op("TRANSPOSE", x, self.d.parameter(order))

    def mean(self, x: Operand, *axes: int) -> Operand:
        return self.op("MEAN", x, self.d.parameter(axes), 1)

    def pooled(self, x: Operand) -> Operand:
        """The mean of each channel."""
        if self.d.choose("pool", "MEAN", "AVERAGE_POOL_2D") == "MEAN":
            return self.mean(x, 1, 2)
        return self.op("AVERAGE_POOL_2D", x, Scheme.VALID, 1, 1, x.type.shape[2], x.type.shape[1], 0)

    def activated(self, x: Operand) -> Operand:
        name = self.d.choose("function", "RELU", "RELU6", "HARD_SWISH", "x times LOGISTIC", "PRELU")
        if name == "x times LOGISTIC":
            return self.mul(x, self.op("LOGISTIC", x))
        return self.op(name, x, *[self.learnt(x, 0.3)] * (name == "PRELU"))
