"""Convolutions."""

from typing import Self

from harness.ir.attributes import Activation, Layout, Window, image_shape, read_padding, read_pair
from harness.ir.signature import FLOAT, I32, PER_CHANNEL, QUANT8, Kinds, Reader, Signature
from harness.ir.types import DataType, Tensor, TensorType


class Convolution(Signature):
    kinds = FLOAT + QUANT8

    input: Tensor
    filter: Tensor
    bias: Tensor
    window: Window
    activation: Activation
    layout: Layout
    output: TensorType


class Conv2D(Convolution, name="CONV_2D"):
    """The filter is [out channels, height, width, in channels]."""

    @classmethod
    def read(cls, r: Reader) -> Self:
        r.arity(7, 8, 10, 11, 13)
        x, weights, bias = read_weighted(r, cls.kinds, channel_axis=0)
        # Both forms can have 10 inputs; there the implicit one has its layout flag at 7.
        padding = read_padding(r, explicit=r.count >= 10 and r.kind_at(7) is DataType.INT32)
        stride = read_pair(r, "stride")
        activation = r.choice("activation", Activation)
        layout = Layout.read(r)
        dilation = read_pair(r, "dilation") if r.remaining else (1, 1)

        batches, height, width, channels = image_shape(r, x, layout)
        filters, rows, columns, _ = weights.shape
        r.shaped(weights, filters, rows, columns, channels)
        window = Window.over((height, width), (rows, columns), stride, padding, dilation)
        window.check(r, x, (height, width))
        shape = layout.join(batches, *window.positions((height, width)), filters)
        return cls(x, weights, bias, window, activation, layout, r.output(x.kind, shape))


def read_weighted(r: Reader, kinds: Kinds, channel_axis: int) -> tuple[Tensor, Tensor, Tensor]:
    """An image, a filter whose output channels are along `channel_axis`, and a bias."""
    x = r.tensor("input", kinds, 4)
    weights = r.tensor("filter", (x.kind, PER_CHANNEL) if x.kind.is_quantized else x.kind, 4)
    r.require(weights.type.size, "is empty", weights)
    bias = r.tensor("bias", I32 if x.kind.is_quantized else x.kind, 1)
    r.shaped(bias, weights.shape[channel_axis])
    if weights.kind is PER_CHANNEL and weights.type.channel_axis != channel_axis:
        r.fail(f"has its scales along axis {weights.type.channel_axis}, not {channel_axis}", weights)
    if weights.kind in QUANT8:
        r.quantized(bias, x.scale * weights.scale, 0)
    return x, weights, bias
