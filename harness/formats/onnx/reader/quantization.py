"""The quantised type that a QuantizeLinear or a DequantizeLinear gives a tensor."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace
from onnx import NodeProto

from harness.formats.onnx.reader.shapes import Shapes
from harness.formats.onnx.reader.tensors import is_held, plain_type
from harness.ir import Array, Blocks, DataType, InvalidGraph, TensorType
from harness.ir.signature import I8, I32, PER_CHANNEL
from harness.ir.validate import check_type


def parameters(node: NodeProto, shapes: Shapes) -> tuple[Array, Array]:
    """The scales and the zero points of a node that has them as constants."""
    scales, zero_points = (shapes.constant(name) for name in [*node.input, ""][1:3])
    assert scales is not None
    return scales.astype(np.float32), np.zeros(
        scales.shape, int
    ) if zero_points is None else zero_points.astype(int)


def quantized_type(node: NodeProto, name: str, shapes: Shapes) -> TensorType | None:
    """That of the node's quantised side, which has this name. None if we have no such type."""
    if not all(is_held(shapes.types[each]) for each in (name, *node.input) if each):
        return None
    declared, (scales, zero_points) = plain_type(shapes.types[name]), parameters(node, shapes)
    if scales.size != zero_points.size or not (declared.kind.is_quantized or declared.kind is I32):
        return None
    if scales.size == 1:
        declared = replace(declared, scale=scales.item(), zero_point=zero_points.item())
    elif declared.kind is I32:  # a bias for each channel has no scale of its own
        return None if zero_points.any() else declared
    elif spread := _spread(node, declared, scales, zero_points):
        declared = spread
    else:
        return None
    try:
        check_type(name, declared)
    except InvalidGraph:
        return None
    return declared


def is_bias_of(scales: Array, factors: Sequence[TensorType]) -> bool:
    """Our quantised operations take a bias in steps of the input's scale times the weights'."""
    if len(factors) < 2:
        return False
    x, w = factors[:2]
    products = x.scale * np.array(w.channel_scales or (w.blocks.scales if w.blocks else [w.scale]))
    fits = scales.size in (1, products.size) or products.size == 1
    return fits and np.allclose(scales.ravel(), products, rtol=1e-6, atol=0)


def is_per_tensor(declared: TensorType) -> bool:
    return bool(declared.scale) and declared.kind is not DataType.TENSOR_INT32


def _spread(node: NodeProto, declared: TensorType, scales: Array, zero_points: Array) -> TensorType | None:
    settings, shape = {each.name: each.i for each in node.attribute}, declared.shape
    axis, block = settings.get("axis", 1), settings.get("block_size", 0)
    if not -len(shape) <= axis < len(shape):
        return None
    axis, listed = axis % len(shape), tuple(scales.ravel().tolist())
    if declared.kind is I8 and not block and not zero_points.any():
        return TensorType(PER_CHANNEL, shape, channel_axis=axis, channel_scales=listed)
    extents = tuple((block or 1) if at == axis else 1 if block else extent for at, extent in enumerate(shape))
    return TensorType(
        declared.kind, shape, blocks=Blocks(extents, listed, tuple(zero_points.ravel().tolist()))
    )
