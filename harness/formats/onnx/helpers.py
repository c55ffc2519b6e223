"""Nodes that many lowerings add around their own."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from harness.formats.onnx.builder import Builder, constant, integers, real_type
from harness.ir import DataType, Shape, Tensor, TensorType
from harness.ir.attributes import Activation, Layout, Scheme, Window


def permuted(declared: TensorType, order: Sequence[int]) -> TensorType:
    result = declared.with_shape(tuple(declared.shape[axis] for axis in order))
    if declared.channel_axis is not None:
        return replace(result, channel_axis=order.index(declared.channel_axis))
    if declared.blocks:
        return replace(result, blocks=declared.blocks.transposed(declared.shape, order))
    return result


def transpose(g: Builder, x: Tensor, order: Sequence[int]) -> Tensor:
    """A constant is transposed here and now."""
    if list(order) == sorted(order):
        return x
    out = permuted(x.type, order)
    if g.is_constant(x):
        return Tensor(out, x.values.transpose(order))
    if out.each_scale:  # no runtime has a node unit with results for each channel
        return g.node("Transpose", [x], [out], helper=True, perm=order)[0]
    return g.helper("Transpose", [x], out, perm=order)


def reshape(g: Builder, x: Tensor, shape: Sequence[int]) -> Tensor:
    """A constant is reshaped here and now."""
    out = x.type.with_shape(tuple(shape))
    if out.shape == x.shape:
        return x
    if g.is_constant(x):
        return Tensor(out, x.values.reshape(shape))
    if x in g.unsized:
        return g.helper("Reshape", [x, integers([extent or -1 for extent in shape])], out)
    return g.helper("Reshape", [x, integers(shape)], out, **keeping_zeros(out.shape))


def keeping_zeros(shape: Shape) -> dict[str, Any]:
    """Reshape's attributes. By default it reads a 0 as the input's extent."""
    return {"allowzero": 1} if 0 in shape else {}


def cast(g: Builder, x: Tensor, kind: DataType) -> Tensor:
    """Converts stored values."""
    if x.kind is kind:
        return x
    return g.node("Cast", [x], [TensorType(kind, x.shape)], helper=True, to=kind)[0]


def computing_in(g: Builder, x: Tensor, out: TensorType) -> Tensor:
    """`x` for an operator that gives `out`. Only float32 comes from DequantizeLinear, and goes to Q."""
    kind = real_type(out).kind
    return x if real_type(x.type).kind is kind else cast(g, g.real(x), kind)


def cut(g: Builder, x: Tensor, axis: int, start: int, stop: int) -> Tensor:
    if (start, stop) == (0, x.shape[axis]):
        return x
    out = x.type.with_shape((*x.shape[:axis], stop - start, *x.shape[axis + 1 :]))
    if g.is_constant(x):
        return Tensor(out, x.values.take(range(start, stop), axis))
    return g.helper("Slice", [x], out, starts=[start], ends=[stop], axes=[axis])


def reverse(g: Builder, x: Tensor, axis: int) -> Tensor:
    return g.helper("Slice", [x], x.type, starts=[-1], ends=[-x.shape[axis] - 1], axes=[axis], steps=[-1])


def concatenate(g: Builder, parts: Sequence[Tensor], axis: int) -> Tensor:
    """Constants are joined here and now."""
    first = parts[0]
    if len(parts) == 1:
        return first
    out = first.type.with_shape(joined_shape(g, parts, axis))
    if all(map(g.is_constant, parts)):
        return Tensor(out, np.concatenate([x.values for x in parts], axis))
    return g.helper("Concat", parts, out, axis=axis)


def joined_shape(g: Builder, parts: Sequence[Tensor], axis: int) -> Shape:
    is_open = any(x in g.unsized and not x.shape[axis] for x in parts)
    extent = 0 if is_open else sum(x.shape[axis] for x in parts)
    return (*parts[0].shape[:axis], extent, *parts[0].shape[axis + 1 :])


def activate(g: Builder, x: Tensor, activation: Activation) -> Tensor:
    """A fused activation. As ONNX Runtime's quantiser does, it leaves out one that saturation implies."""
    if activation is Activation.NONE or _saturates(x.type, activation):
        return x
    return clamp(g, x, activation, x.type, helper=True)


def clamp(g: Builder, x: Tensor, activation: Activation, out: TensorType, helper: bool = False) -> Tensor:
    if activation is Activation.RELU:
        return g.emit("Relu", [x], out, helper=helper)
    bounds = [constant(real_type(out).kind, bound or 0) for bound in activation.bounds]
    return g.emit("Clip", [x, *bounds], out, helper=helper)


def _saturates(declared: TensorType, activation: Activation) -> bool:
    if not declared.kind.is_quantized or declared.blocks:
        return False
    least, greatest = ((end - declared.zero_point) * declared.scale for end in declared.kind.bounds)
    (low, high), slack = activation.bounds, declared.scale / 2
    return (low is None or low < least + slack) and (high is None or high > greatest - slack)


_TO_NCHW, _TO_NHWC = (0, 3, 1, 2), (0, 2, 3, 1)


def to_nchw(g: Builder, x: Tensor, layout: Layout) -> Tensor:
    return x if layout is Layout.NCHW else transpose(g, x, _TO_NCHW)


def from_nchw(g: Builder, x: Tensor, layout: Layout) -> Tensor:
    return x if layout is Layout.NCHW else transpose(g, x, _TO_NHWC)


def nchw_type(declared: TensorType, layout: Layout) -> TensorType:
    return declared if layout is Layout.NCHW else permuted(declared, _TO_NCHW)


def window_attributes(window: Window, image: Shape) -> dict[str, Any]:
    """For a window that slides over an image of this NCHW shape."""
    padding = auto_pad(window, image) or {"pads": pads(window.padding)}
    return {"kernel_shape": window.size, "strides": window.stride, **padding}


def auto_pad(window: Window, image: Shape) -> dict[str, Any]:
    """The window's implicit scheme, unless it has none or ONNX Runtime's CPU would get it wrong.

    That refuses SAME with a dilation, and pads by a negative amount where a stride leaves pixels over.
    """
    if window.scheme is Scheme.VALID:
        return {"auto_pad": "VALID"}
    leaves_over = any((image[2 + i] - 1) % window.stride[i] >= window.span[i] for i in range(2))
    if window.scheme is Scheme.SAME and window.dilation == (1, 1) and not leaves_over:
        return {"auto_pad": "SAME_UPPER"}
    return {}


def pads(paddings: Sequence[Sequence[int]]) -> list[int]:
    """From a (before, after) pair for each axis to ONNX's order."""
    return [pair[side] for side in (0, 1) for pair in paddings]
