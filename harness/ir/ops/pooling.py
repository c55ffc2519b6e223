"""Pooling over a sliding window."""

from typing import Self

from harness.ir.attributes import Activation, Layout, Window, image_shape, read_padding, read_pair
from harness.ir.signature import (
    QUANTIZED,
    REAL,
    Reader,
    Signature,
)
from harness.ir.traits import Arithmetic, Feature, accumulating, direct
from harness.ir.types import Tensor, TensorType


class Pool2D(Signature):
    kinds = REAL + QUANTIZED
    traits = accumulating(Arithmetic.SUM, Feature.VECTORIZED)

    input: Tensor
    window: Window
    activation: Activation
    layout: Layout
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        r.arity(7, 8, 10, 11)
        x = r.tensor("input", cls.kinds, 4)
        padding = read_padding(r, explicit=r.count >= 10)
        stride = read_pair(r, "stride")
        size = read_pair(r, "filter")
        activation = r.choice("activation", Activation)
        layout = Layout.read(r)

        batches, height, width, channels = image_shape(r, x, layout)
        window = Window.over((height, width), size, stride, padding)
        window.check_padding(r, x)  # a pool of padding alone has no value
        window.check(r, x, (height, width))
        shape = layout.join(batches, *window.positions((height, width)), channels)
        return cls(x, window, activation, layout, cls._output(r, x, shape))


class AveragePool2D(Pool2D, name="AVERAGE_POOL_2D"):
    pass


class L2Pool2D(Pool2D, name="L2_POOL_2D"):
    pass


class MaxPool2D(Pool2D, name="MAX_POOL_2D"):
    traits = direct(Arithmetic.SELECT, Feature.VECTORIZED)
