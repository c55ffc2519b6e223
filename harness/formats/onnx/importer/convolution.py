"""Convolutions. Those that no operation of ours takes become a matrix product over their patches."""

from collections.abc import Sequence

from harness.formats.onnx.importer.common import (
    NHWC,
    along,
    flattened,
    joined,
    matmul,
    padded,
    ranked,
    reshaped,
    sliced,
    transposed,
)
from harness.formats.onnx.importer.context import ImportContext, Results, Value, require
from harness.formats.onnx.importer.registry import imports
from harness.formats.onnx.importer.weights import bias_for, laid_out, signed_like
from harness.formats.onnx.importer.windows import Axis, as_plane, from_nhwc, patches, read_axes, to_nhwc
from harness.ir import TensorType
from harness.ir.attributes import Activation


@imports("Conv", quantized=True)
def conv(s: ImportContext) -> Value:
    x, weights = s.input(0), s.input(1)
    return convolved(x, weights, s.optional(2), read_axes(s, weights.shape[2:]), s.integer("group", 1), s.out)


def convolved(
    x: Value, weights: Value, bias: Value | None, axes: Sequence[Axis], groups: int, out: TensorType
) -> Value:
    s, (rows, columns), filters = x.context, as_plane(axes), weights.shape[0]
    shape = (x.shape[0], filters, *(axis.results for axis in axes))
    depthwise = groups == x.shape[1] > 1
    dilation = [NHWC, columns.dilation, rows.dilation] if max(rows.dilation, columns.dilation) > 1 else []
    if len(axes) > 2 or x.kind.is_integer or (groups > 1 and dilation and not depthwise):
        matrices = reshaped(flattened(weights, 1), groups, filters // groups, weights.size // filters)
        return _product(matrices, patches(x, axes), bias, shape)

    pads = [(axis.before, axis.overhang) for axis in axes]
    vertical, horizontal = [(0, 0), *pads][-2:]
    plane = (2, 3) if len(axes) == 2 else (None, 2)
    weights = laid_out(signed_like(x, weights), *((1, *plane, 0) if depthwise else (0, *plane, 1)))
    head = [to_nhwc(x), weights, bias_for(x, weights, bias, filters)]
    window = [*horizontal, *vertical, columns.stride, rows.stride]
    if groups == 1:
        y = s.emit("CONV_2D", *head, *window, Activation.NONE, *dilation, out=out)
    elif depthwise:
        y = s.emit(
            "DEPTHWISE_CONV_2D", *head, *window, filters // groups, Activation.NONE, *dilation, out=out
        )
    else:
        y = s.emit("GROUPED_CONV_2D", *head, *window, groups, Activation.NONE, NHWC, out=out)
    return from_nhwc(y, shape)


def _product(matrices: Value, taps: Value, bias: Value | None, shape: Sequence[int]) -> Value:
    """`matrices` is [group, filter, channel and tap]."""
    require(not taps.kind.is_quantized and taps.kind is matrices.kind, "this form of it is not quantised")
    groups, _, depth = matrices.shape
    y = reshaped(matmul(matrices, reshaped(taps, shape[0], groups, depth, taps.shape[3])), *shape)
    return y + along(bias, 1, y.rank) if bias else y


@imports("ConvTranspose", quantized=True)
def conv_transpose(s: ImportContext) -> Value:
    x, weights, bias, groups = s.input(0), s.input(1), s.optional(2), s.integer("group", 1)
    axes = read_axes(s, weights.shape[2:], transposed=True)
    channels, filters = weights.shape[:2]
    if len(axes) > 2 or groups > 1 or any(axis.dilation > 1 for axis in axes):
        taps = weights.size // (channels * filters)
        grouped = reshaped(weights, groups, channels // groups, filters, taps)
        matrices = flattened(transposed(grouped, 0, 2, 1, 3), 2)
        return _product(matrices, patches(x, axes, transposed=True), bias, s.out.shape)

    rows, columns = as_plane(axes)
    weights = laid_out(signed_like(x, weights), 1, *((2, 3) if len(axes) == 2 else (None, 2)), 0)
    head = [to_nhwc(x), weights, bias_for(x, weights, bias, filters)]
    window = [*_cropping(columns), *_cropping(rows), columns.stride, rows.stride]
    y = s.emit("TRANSPOSE_CONV_2D", *head, *window, Activation.NONE, NHWC, out=s.out)
    return from_nhwc(y, s.out.shape)


def _cropping(axis: Axis) -> tuple[int, int]:
    return axis.before, (axis.extent - 1) * axis.stride + axis.size - axis.before - axis.results


@imports("CausalConvWithState")
def causal_conv(s: ImportContext) -> Results:
    s.widen()
    x, weights, past = ranked(s.input(0), 3), ranked(s.input(1), 3), s.optional(3)
    _, channels, length = x.shape
    axis = Axis(length, length, weights.shape[2], dilation=s.integer("dilation", 1))
    history = axis.span - 1
    signal = joined([past, x], 2) if past else padded(x, [(history, 0)])
    state = sliced(signal, 2, length, history)
    if not length:
        return x, state
    y = convolved(signal, weights, s.optional(2), [axis._replace(extent=length + history)], channels, x.type)
    return y if s.choice("activation", "none", "silu", "swish") == "none" else y.apply("SILU"), state
