"""Convolutions and matrix products."""

import math

import numpy as np

from harness.formats.onnx.builder import Builder, constant
from harness.formats.onnx.exporter import lowering
from harness.formats.onnx.helpers import (
    activate,
    auto_pad,
    cast,
    computing_in,
    from_nchw,
    nchw_type,
    reshape,
    to_nchw,
    transpose,
    window_attributes,
)
from harness.ir import Tensor, TensorType
from harness.ir.attributes import Scheme
from harness.ir.ops.convolution import Conv2D, Convolution, DepthwiseConv2D, GroupedConv2D, TransposeConv2D
from harness.ir.ops.linear import BatchMatmul, FullyConnected
from harness.ir.ops.weights import bias_scales
from harness.ir.signature import F32, I32, I64
from harness.ir.types import ValueUnknown


@lowering(Conv2D, DepthwiseConv2D, GroupedConv2D, any_extent=True)
def convolution(op: Convolution, g: Builder) -> Tensor:
    x = to_nchw(g, op.input, op.layout)
    weights = transpose(g, op.filter, (3, 0, 1, 2) if op.channel_axis else (0, 3, 1, 2))
    result = g.emit(
        "Conv",
        _operands(g, op.output, x, weights, _bias(g, op.input, op.filter, op.bias, op.channel_axis)),
        nchw_type(op.output, op.layout),
        dilations=op.window.dilation,
        group=x.shape[1] // weights.shape[1],
        **window_attributes(op.window, x.shape),
    )
    return from_nchw(g, activate(g, result, op.activation), op.layout)


@lowering(TransposeConv2D, any_extent=True)
def transpose_conv_2d(op: TransposeConv2D, g: Builder) -> Tensor:
    if op.output_shape and not op.output_shape.known and op.window.scheme is Scheme.SAME:
        raise ValueUnknown
    x, weights = to_nchw(g, op.input, op.layout), transpose(g, op.filter, (3, 0, 1, 2))
    out = nchw_type(op.output, op.layout)
    (top, bottom), (left, right) = op.window.padding
    # `output_padding` must be less than the stride, so whole strides come from zeros after the image.
    (rows, below), (columns, beside) = map(divmod, (max(-bottom, 0), max(-right, 0)), op.window.stride)
    if rows or columns:
        larger = x.type.with_shape((*x.shape[:2], x.shape[2] + rows, x.shape[3] + columns))
        x = g.helper("Pad", [x], larger, pads=[0] * 6 + [rows, columns])
    padding = {"pads": (top, left, max(bottom, 0), max(right, 0)), "output_padding": (below, beside)}
    # ONNX's SAME gives the one size that is a whole number of strides.
    is_whole = all(out.shape[2 + i] == x.shape[2 + i] * op.window.stride[i] for i in range(2))
    if op.window.scheme is Scheme.VALID or (is_whole and min(bottom, right) >= 0):
        padding = auto_pad(op.window, out.shape) or padding
    result = g.emit(
        "ConvTranspose",
        _operands(g, op.output, x, weights, _bias(g, op.input, op.filter, op.bias, op.channel_axis)),
        out,
        kernel_shape=op.window.size,
        strides=op.window.stride,
        **padding,
    )
    return from_nchw(g, activate(g, result, op.activation), op.layout)


@lowering(FullyConnected, any_extent=True)
def fully_connected(op: FullyConnected, g: Builder) -> Tensor:
    rows = reshape(g, op.input, (op.output.shape[0], op.weights.shape[1]))
    inputs = _operands(g, op.output, rows, op.weights, _bias(g, op.input, op.weights, op.bias, 0))
    return activate(g, g.emit("Gemm", inputs, op.output, transB=1), op.activation)


@lowering(BatchMatmul)
def batch_matmul(op: BatchMatmul, g: Builder) -> Tensor:
    operands = [
        transpose(g, x, (*range(x.rank - 2), x.rank - 1, x.rank - 2)) if transposed else x
        for x, transposed in ((op.a, op.transpose_a), (op.b, op.transpose_b))
    ]
    return g.emit("MatMul", _operands(g, op.output, *operands), op.output)


def _operands(g: Builder, out: TensorType, *operands: Tensor) -> list[Tensor]:
    return [computing_in(g, x, out) for x in operands]


def _bias(g: Builder, x: Tensor, weights: Tensor, bias: Tensor, channel_axis: int) -> Tensor:
    if not bias.kind.is_integer:
        return bias
    scales = bias_scales(x, weights, bias, channel_axis)
    if bias.kind is I64:  # which DequantizeLinear does not take
        if not g.is_constant(bias):
            return g.helper("Mul", [cast(g, bias, F32), constant(F32, scales)], TensorType(F32, bias.shape))
        # One that is too great loses its last bits. ONNX Runtime would turn a float into an int32 that wraps.
        shift = max(int(np.abs(bias.values).max()).bit_length() - 31, 0)
        bias, scales = (
            constant(I32, bias.values >> shift),
            tuple(math.ldexp(scale, shift) for scale in scales),
        )
    if weights.type.scaled_axes == (channel_axis,):
        return g.dequantize(bias, TensorType(I32, channel_axis=0, channel_scales=scales))
    return g.dequantize(bias, TensorType(I32, scale=scales[0]))
