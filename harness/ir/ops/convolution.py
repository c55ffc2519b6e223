"""Convolutions."""

from dataclasses import replace
from typing import ClassVar, Self

from harness.ir.attributes import (
    Activation,
    Layout,
    Padding,
    Pair,
    Scheme,
    Window,
    check_filled,
    check_scratch,
    image_shape,
    read_padding,
    read_pair,
)
from harness.ir.ops.weights import product_output, read_bias, read_weights
from harness.ir.signature import (
    I32,
    QUANTIZED,
    REAL,
    Kinds,
    Reader,
    Signature,
)
from harness.ir.traits import Arithmetic, Feature, accumulating
from harness.ir.types import DataType, Tensor, TensorType


class Convolution(Signature):
    kinds = REAL + QUANTIZED
    traits = accumulating(Arithmetic.DOT, Feature.VECTORIZED | Feature.PADS)
    weights_input = 1
    channel_axis: ClassVar[int] = 0  # of the filter's output channels, which may have a scale each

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
        x, weights, bias = read_weighted(r, cls.kinds, cls.channel_axis)
        # Both forms can have 10 inputs; there the implicit one has its layout flag at 7.
        padding = read_padding(r, explicit=r.count >= 10 and r.kind_at(7) is DataType.INT32)
        stride = read_pair(r, "stride")
        activation, layout, dilation = _read_tail(r)

        r.shaped(weights, *weights.shape[:3], image_shape(r, x, layout)[3])
        window, output = _slide(r, x, layout, weights, bias, stride, padding, dilation)
        return cls(x, weights, bias, window, activation, layout, output)


class DepthwiseConv2D(Convolution, name="DEPTHWISE_CONV_2D"):
    """The filter is [1, height, width, in channels * multiplier]."""

    channel_axis = 3

    multiplier: int

    @classmethod
    def read(cls, r: Reader) -> Self:
        r.arity(8, 9, 11, 12, 14)
        x, weights, bias = read_weighted(r, cls.kinds, cls.channel_axis)
        # Both forms can have 11 inputs; there the implicit one has its layout flag at 8.
        padding = read_padding(r, explicit=r.count >= 11 and r.kind_at(8) is DataType.INT32)
        stride = read_pair(r, "stride")
        multiplier = r.integer("depth multiplier", 1)
        activation, layout, dilation = _read_tail(r)

        r.shaped(weights, 1, *weights.shape[1:3], image_shape(r, x, layout)[3] * multiplier)
        window, output = _slide(r, x, layout, weights, bias, stride, padding, dilation)
        return cls(x, weights, bias, window, activation, layout, output, multiplier)


class GroupedConv2D(Convolution, name="GROUPED_CONV_2D"):
    """The filter is [out channels, height, width, in channels / groups]."""

    groups: int

    @classmethod
    def read(cls, r: Reader) -> Self:
        r.arity(9, 12)
        x, weights, bias = read_weighted(r, cls.kinds, cls.channel_axis)
        check_filled(r, x)
        padding = read_padding(r, explicit=r.count == 12)
        stride = read_pair(r, "stride")
        groups = r.integer("groups", 1)
        activation, layout, dilation = _read_tail(r)

        channels, filters = layout.split(x.shape)[3], weights.shape[0]
        if channels % groups or filters % groups:
            r.fail(f"is {groups}, which must divide both {channels} channels and {filters} filters", "groups")
        r.shaped(weights, *weights.shape[:3], channels // groups)
        window, output = _slide(r, x, layout, weights, bias, stride, padding, dilation)
        return cls(x, weights, bias, window, activation, layout, output, groups)


class TransposeConv2D(Convolution, name="TRANSPOSE_CONV_2D"):
    """The filter is [out channels, height, width, in channels].

    The window slides over the output, so its padding crops the result. The padding at the bottom and on
    the right can be negative, which adds pixels that hold the bias alone.
    """

    # Of the implicit form. As in the runtime, it only settles SAME's padding, which is 0 until it is known.
    output_shape: Tensor | None

    @classmethod
    def read(cls, r: Reader) -> Self:
        r.arity(9, 11)
        x, weights, bias = read_weighted(r, cls.kinds, cls.channel_axis)
        wanted = r.tensor("output shape", I32, 1) if r.count == 9 else None
        r.shaped(wanted, 4)
        padding = r.choice("padding scheme", Scheme) if wanted else _read_cropping(r)
        stride = read_pair(r, "stride")
        activation, layout, _ = _read_tail(r)

        batches, height, width, channels = image_shape(r, x, layout)
        filters, rows, columns, _ = weights.shape
        r.shaped(weights, filters, rows, columns, channels)
        window = Window.over((height, width), (rows, columns), stride, padding)
        if wanted and padding is Scheme.SAME:
            if not wanted.known:
                window = replace(window, padding=((0, 0), (0, 0)))
                return cls(x, weights, bias, window, activation, layout, product_output(r, x, None), wanted)
            r.require((wanted.values >= 0).all(), "must not be negative", wanted)
            window = _fitted(window, layout.split(wanted.values.tolist())[1:3])
        size = _spread(r, x, layout, window)
        output = product_output(r, x, layout.join(batches, *size, filters))
        return cls(x, weights, bias, window, activation, layout, output, wanted)


def read_weighted(r: Reader, kinds: Kinds, channel_axis: int) -> tuple[Tensor, Tensor, Tensor]:
    """An image, a filter whose output channels are along `channel_axis`, and a bias."""
    x = r.tensor("input", kinds, 4)
    weights = read_weights(r, "filter", x, 4)
    check_filled(r, weights)
    return x, weights, read_bias(r, x, weights, channel_axis)


def _read_tail(r: Reader) -> tuple[Activation, Layout, Pair]:
    """The activation, then the layout and the dilation where the form has them."""
    activation, layout = r.choice("activation", Activation), Layout.read(r)
    return activation, layout, read_pair(r, "dilation") if r.remaining else (1, 1)


def _slide(
    r: Reader,
    x: Tensor,
    layout: Layout,
    weights: Tensor,
    bias: Tensor,
    stride: Pair,
    padding: Padding,
    dilation: Pair,
) -> tuple[Window, TensorType]:
    """The filter's window over the image, and the output that it gives."""
    batches, height, width, channels = layout.split(x.shape)
    window = Window.over((height, width), (weights.shape[1], weights.shape[2]), stride, padding, dilation)
    window.check(r, x, (height, width))
    rows, columns = window.positions((height, width))
    check_scratch("a row of patches", x, batches, columns, *window.size, channels)
    return window, product_output(r, x, layout.join(batches, rows, columns, *bias.shape))


def _read_cropping(r: Reader) -> Padding:
    left, right = r.integer("left padding", 0), r.integer("right padding")
    return (r.integer("top padding", 0), r.integer("bottom padding")), (left, right)


def _fitted(window: Window, image: Pair) -> Window:
    """SAME padding of the image, where the window's last position ends exactly at the padded edge."""
    same = Window.over(image, window.size, window.stride, Scheme.SAME)
    rows, columns = (
        (before, (count - 1) * stride + size - extent - before)
        for (before, _), count, stride, size, extent in zip(
            same.padding, same.positions(image), same.stride, same.size, image, strict=True
        )
    )
    return replace(same, padding=(rows, columns))


def _spread(r: Reader, x: Tensor, layout: Layout, window: Window) -> Pair:
    """The height and width of a transposed convolution's result."""
    batches, *image, channels = layout.split(x.shape)
    full = [(image[i] - 1) * window.stride[i] + window.size[i] for i in range(2)]
    height, width = (full[i] - sum(window.padding[i]) for i in range(2))
    if min(height, width) < 1:
        r.fail(f"spreads over {tuple(full)} pixels, and a padding of {window.padding} leaves none", x)
    padded = (full[i] + window.size[i] - min(window.padding[i][1], 0) for i in range(2))
    check_scratch("the padded image", x, batches, *padded, channels)
    check_scratch("a row of patches", x, batches, width, *window.size, channels)
    return height, width
