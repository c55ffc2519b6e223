"""Convolutions and matrix products."""

from harness.formats.onnx.builder import Builder
from harness.formats.onnx.exporter import lowering
from harness.formats.onnx.helpers import (
    activate,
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
from harness.ir.signature import I32
from harness.ir.types import ValueUnknown


@lowering(Conv2D, DepthwiseConv2D, GroupedConv2D, any_extent=True)
def convolution(op: Convolution, g: Builder) -> Tensor:
    x = to_nchw(g, op.input, op.layout)
    weights = transpose(g, op.filter, (3, 0, 1, 2) if op.channel_axis else (0, 3, 1, 2))
    result = g.emit(
        "Conv",
        [x, weights, _bias(g, op.bias, x, weights)],
        nchw_type(op.output, op.layout),
        dilations=op.window.dilation,
        group=x.shape[1] // weights.shape[1],
        **window_attributes(op.window),
    )
    return from_nchw(g, activate(g, result, op.activation), op.layout)


@lowering(TransposeConv2D, any_extent=True)
def transpose_conv_2d(op: TransposeConv2D, g: Builder) -> Tensor:
    if op.output_shape and not op.output_shape.known and op.window.scheme is Scheme.SAME:
        raise ValueUnknown
    x, weights = to_nchw(g, op.input, op.layout), transpose(g, op.filter, (3, 0, 1, 2))
    (top, bottom), (left, right) = op.window.padding
    # `output_padding` must be less than the stride, so whole strides come from zeros after the image.
    (rows, below), (columns, beside) = map(divmod, (max(-bottom, 0), max(-right, 0)), op.window.stride)
    if rows or columns:
        larger = x.type.with_shape((*x.shape[:2], x.shape[2] + rows, x.shape[3] + columns))
        x = g.helper("Pad", [x], larger, pads=[0] * 6 + [rows, columns])
    result = g.emit(
        "ConvTranspose",
        [x, weights, _bias(g, op.bias, x, weights)],
        nchw_type(op.output, op.layout),
        kernel_shape=op.window.size,
        strides=op.window.stride,
        pads=(top, left, max(bottom, 0), max(right, 0)),
        output_padding=(below, beside),
    )
    return from_nchw(g, activate(g, result, op.activation), op.layout)


@lowering(FullyConnected, any_extent=True)
def fully_connected(op: FullyConnected, g: Builder) -> Tensor:
    rows = reshape(g, op.input, (op.output.shape[0], op.weights.shape[1]))
    inputs = [rows, op.weights, _bias(g, op.bias, rows, op.weights)]
    return activate(g, g.emit("Gemm", inputs, op.output, transB=1), op.activation)


@lowering(BatchMatmul)
def batch_matmul(op: BatchMatmul, g: Builder) -> Tensor:
    operands = [
        transpose(g, x, (*range(x.rank - 2), x.rank - 1, x.rank - 2)) if transposed else x
        for x, transposed in ((op.a, op.transpose_a), (op.b, op.transpose_b))
    ]
    return g.emit("MatMul", operands, op.output)


def _bias(g: Builder, bias: Tensor, x: Tensor, weights: Tensor) -> Tensor:
    if not x.kind.is_quantized:
        return bias
    if scales := tuple(x.scale * scale for scale in weights.type.channel_scales):
        return g.dequantize(bias, TensorType(I32, channel_axis=0, channel_scales=scales))
    return g.dequantize(bias, TensorType(I32, scale=x.scale * weights.scale))
