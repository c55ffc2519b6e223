"""Normalisations to a variance of 1, with a learnt scale and bias."""

import numpy as np

from harness.formats.onnx.builder import Builder
from harness.formats.onnx.exporter import lowering
from harness.formats.onnx.helpers import permuted, transpose
from harness.ir import Shape, Tensor, TensorType
from harness.ir.axes import as_written
from harness.ir.ops.standardization import GroupNormalization, LayerNormalization, RmsNormalization

_PER_CHANNEL = 21  # before this opset, GroupNormalization has a scale and a bias for each group


def _learnt(g: Builder, given: Tensor | None, x: Tensor, shape: Shape, default: int) -> Tensor:
    """A scale or a bias, for an operator that cannot do without."""
    if given is None:
        declared = TensorType(x.kind, shape, float(x.kind.is_quantized))
        return Tensor(declared, np.full(shape, default, x.kind.dtype))
    return g.dequantize(given, given.type) if given.kind.is_integer else given


@lowering(LayerNormalization, RmsNormalization)
def trailing_normalization(op: LayerNormalization | RmsNormalization, g: Builder) -> Tensor:
    x, shape = op.input, op.input.shape[op.axis :]
    inputs = [x, _learnt(g, op.scale, x, shape, 1)]
    if op.bias is not None:
        inputs.append(_learnt(g, op.bias, x, shape, 0))
    operator = "LayerNormalization" if isinstance(op, LayerNormalization) else "RMSNormalization"
    return g.emit(operator, inputs, op.output, axis=as_written(op.axis), epsilon=op.epsilon)


@lowering(GroupNormalization)
def group_normalization(op: GroupNormalization, g: Builder) -> Tensor:
    order = [axis for axis in range(op.input.rank) if axis != op.channel_axis]
    order.insert(1, op.channel_axis)
    x = transpose(g, op.input, order)
    inputs = [x, _learnt(g, op.scale, x, x.shape[1:2], 1), _learnt(g, op.bias, x, x.shape[1:2], 0)]
    out = permuted(op.output, order)
    y = g.emit(
        "GroupNormalization", inputs, out, num_groups=op.groups, epsilon=op.epsilon, since=_PER_CHANNEL
    )
    return transpose(g, y, np.argsort(order).tolist())
