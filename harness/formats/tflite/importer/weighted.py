"""Convolutions and matrix products."""

import math

from msgspec.structs import replace

from harness.formats.tflite.import_context import ImportContext, NoCounterpart, Value, integers
from harness.formats.tflite.importer import imports
from harness.formats.tflite.importer.common import (
    NHWC,
    activation,
    broadcast,
    cell_activation,
    common_shape,
    ranked,
    relabelled,
    reshaped,
    scheme,
    strides,
    weights_for,
)
from harness.ir import TensorType, float32
from harness.ir.attributes import Activation, Scheme, Window
from harness.ir.ops.recurrent import CellActivation
from harness.ir.signature import I32, I64, PER_CHANNEL


def _operands(
    s: ImportContext, rank: int, channel_axis: int = 0, at: tuple[int, int] = (0, 2)
) -> list[Value]:
    """The input, the weights and the bias. `at` gives the positions of the first and the last."""
    x, bias = s.input(at[0]), s.optional(at[1])
    weights = ranked(weights_for(s, x, s.input(1)), rank)
    channels = (weights.shape[channel_axis],)
    # TFLite goes by this product whatever the bias declares, and NNAPI wants it declared.
    scale = float32(x.type.scale * weights.type.scale)
    kind = I64 if bias is not None and bias.kind is I64 else I32
    wanted = TensorType(kind, channels, scale) if x.kind.is_quantized else TensorType(x.kind, channels)
    if bias is None or not bias.type.size:
        return [x, weights, s.filled(wanted, 0)]
    return [x, weights, relabelled(s, reshaped(s, bias, (bias.type.size,)), wanted)]


def _dilation(s: ImportContext) -> list[int]:
    """The tail of a convolution's inputs. Without one, the oldest drivers take it too."""
    factors = [s.integer("DilationWFactor", 1), s.integer("DilationHFactor", 1)]
    return [] if factors == [1, 1] else [NHWC, *factors]


@imports("CONV_2D")
def conv_2d(s: ImportContext) -> Value:
    x, weights, bias = _operands(s, 4)
    groups = ranked(x, 4).shape[3] // max(weights.shape[3], 1)
    head: list[Value | int] = [x, weights, bias, scheme(s), *strides(s)]
    if groups <= 1:
        return s.emit("CONV_2D", [*head, activation(s), *_dilation(s)])
    if _dilation(s):
        raise NoCounterpart("it is both grouped and dilated")
    return s.emit("GROUPED_CONV_2D", [*head, groups, activation(s), NHWC])


@imports("DEPTHWISE_CONV_2D")
def depthwise_conv_2d(s: ImportContext) -> Value:
    x, weights, bias = _operands(s, 4, channel_axis=3)
    multiplier = weights.shape[3] // max(ranked(x, 4).shape[3], 1)  # TFLite too ignores the option
    tail = [scheme(s), *strides(s), multiplier, activation(s), *_dilation(s)]
    return s.emit("DEPTHWISE_CONV_2D", [x, weights, bias, *tail])


@imports("TRANSPOSE_CONV")
def transpose_conv(s: ImportContext) -> Value:
    x, weights, bias = _operands(s, 4, at=(2, 3))
    _, height, width, _ = s.numbers(0, 4)
    across, down = strides(s)
    size, given = (weights.shape[1], weights.shape[2]), ranked(x, 4).shape[1:3]
    # The padding is that of the convolution which leads back from the result.
    window = Window.over((height, width), size, (down, across), scheme(s))
    (top, _), (left, _) = window.padding
    bottom = (given[0] - 1) * down + size[0] - height - top
    right = (given[1] - 1) * across + size[1] - width - left
    padding: list[Value | int] = [left, right, top, bottom]
    if window.padding == ((top, bottom), (left, right)) and window.positions((height, width)) == given:
        padding = [integers([x.shape[0], height, width, weights.shape[0]]), scheme(s)]
    return s.emit("TRANSPOSE_CONV_2D", [x, weights, bias, *padding, across, down, activation(s), NHWC])


@imports("FULLY_CONNECTED")
def fully_connected(s: ImportContext) -> Value:
    if s.integer("WeightsFormat"):
        raise NoCounterpart("its weights are shuffled")
    x, weights, bias = _operands(s, 2)
    units, depth = weights.shape
    rows = x.type.size // max(depth, 1)
    tanh = cell_activation(s) is CellActivation.TANH and x.kind.is_float
    fused = Activation.NONE if tanh else activation(s)
    if weights.kind is PER_CHANNEL and not s.is_general:  # which NNAPI takes in convolutions alone
        taps = weights.values.reshape(units, 1, 1, depth)
        filters = Value(replace(weights.type, shape=taps.shape), taps, weights.name)
        image = reshaped(s, x, (rows, 1, 1, depth))
        result = s.emit("CONV_2D", [image, filters, bias, Scheme.VALID, 1, 1, fused])
    else:
        matrix = x if x.rank > 1 else reshaped(s, x, (rows, depth))
        result = s.emit("FULLY_CONNECTED", [matrix, weights, bias, fused])
    if tanh:
        result = s.helper("TANH", [result], s.out)
    return reshaped(s, result, (*x.shape[:-1], units) if s.flag("KeepNumDims") else (rows, units))


@imports("BATCH_MATMUL", arithmetic=True)
def batch_matmul(s: ImportContext) -> Value:
    a, adjoints = s.input(0), [s.flag("AdjX"), s.flag("AdjY")]
    b = weights_for(s, a, s.input(1))
    if s.is_general:
        return s.emit("BATCH_MATMUL", [a, b, *adjoints])
    a, b = ranked(a, 2, 3, 4), ranked(b, 2, 3, 4)
    batches = common_shape(a.shape[:-2], b.shape[:-2])
    if a.shape[:-2] == b.shape[:-2] or adjoints[0] or math.prod(b.shape[:-2]) > 1:
        # NNAPI does not broadcast batches.
        return s.emit("BATCH_MATMUL", [*(broadcast(s, x, batches + x.shape[-2:]) for x in (a, b)), *adjoints])
    matrices = reshaped(s, a, (math.prod(a.shape[:-1]), a.shape[-1])), reshaped(s, b, b.shape[-2:])
    result = s.emit("BATCH_MATMUL", [*matrices, *adjoints])
    return reshaped(s, result, (*batches, a.shape[-2], result.shape[-1]))
