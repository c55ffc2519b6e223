"""Operations that scale each element by a statistic of its neighbours."""

import math

import numpy as np
from msgspec.structs import replace

from harness.formats.onnx.builder import Builder, constant, real_type
from harness.formats.onnx.exporter import lowering
from harness.formats.onnx.helpers import from_nchw, reshape, to_nchw, transpose
from harness.ir import Tensor, TensorType
from harness.ir.axes import as_written
from harness.ir.ops.normalization import (
    InstanceNormalization,
    L2Normalization,
    LocalResponseNormalization,
    LogSoftmax,
    Softmax,
)
from harness.ir.types import float32

_ANY_AXIS = 13  # before this opset, a softmax also spans every axis after its own


@lowering(Softmax, LogSoftmax, any_extent=True)
def softmax(op: Softmax | LogSoftmax, g: Builder) -> Tensor:
    operator = "Softmax" if isinstance(op, Softmax) else "LogSoftmax"
    since = 0 if op.axis == op.input.rank - 1 else _ANY_AXIS
    return g.emit(operator, [_times(g, op.input, op.beta)], op.output, axis=as_written(op.axis), since=since)


def _times(g: Builder, x: Tensor, factor: float) -> Tensor:
    if factor == 1:
        return x
    if not x.kind.is_quantized:
        return g.helper("Mul", [x, constant(x.kind, factor)], x.type)
    # The product's scale takes the factor too, so no stored value changes.
    steps = x.kind.bounds[1]
    stored = Tensor(TensorType(x.kind, scale=float32(factor / steps)), np.asarray(steps, x.kind.dtype))
    return g.helper("Mul", [x, stored], replace(x.type, scale=float32(x.scale * factor)))


@lowering(L2Normalization, any_extent=True)
def l2_normalization(op: L2Normalization, g: Builder) -> Tensor:
    return g.emit("LpNormalization", [op.input], op.output, axis=as_written(op.axis), p=2)


@lowering(LocalResponseNormalization)
def local_response_normalization(op: LocalResponseNormalization, g: Builder) -> Tensor:
    """LRN works across the channels of an NCHW image, and divides alpha by its size."""
    x, axis, size = op.input, op.axis, 2 * op.radius + 1
    if x.rank != 4:
        x, axis = (
            reshape(g, x, (math.prod(x.shape[:axis]), x.shape[axis], math.prod(x.shape[axis + 1 :]), 1)),
            1,
        )
    order = [each for each in range(4) if each != axis]
    order.insert(1, axis)
    image = transpose(g, x, order)
    result = g.emit(
        "LRN",
        [image],
        op.output.with_shape(image.shape),
        size=size,
        alpha=op.alpha * size,
        beta=op.beta,
        bias=op.bias,
    )
    return reshape(g, transpose(g, result, np.argsort(order).tolist()), op.output.shape)


@lowering(InstanceNormalization)
def instance_normalization(op: InstanceNormalization, g: Builder) -> Tensor:
    x = to_nchw(g, op.input, op.layout)
    gamma, beta = (
        constant(real_type(x.type).kind, np.full(x.shape[1], value)) for value in (op.gamma, op.beta)
    )
    result = g.emit(
        "InstanceNormalization", [x, gamma, beta], op.output.with_shape(x.shape), epsilon=op.epsilon
    )
    return from_nchw(g, result, op.layout)
