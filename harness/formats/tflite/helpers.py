"""Helper nodes that lowerings share. Each function adds none where it would change nothing."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from harness.formats.tflite.builder import Builder, constant, integers
from harness.formats.tflite.model import Options
from harness.ir import Shape, Tensor, TensorType
from harness.ir.attributes import Pair

# At this ratio of scales one step saturates any output. A far greater one would overflow QUANTIZE.
_SATURATING_RATIO = 1 << 16


def transpose(g: Builder, x: Tensor, order: Sequence[int]) -> Tensor:
    shape = tuple(x.shape[axis] for axis in order)
    if 0 in shape:  # TFLite 2.14's TRANSPOSE would divide by zero
        return g.helper("RESHAPE", [x, integers(shape)], x.type.with_shape(shape))
    return g.helper("TRANSPOSE", [x, integers(order)], x.type.with_shape(shape))


def pad(g: Builder, x: Tensor, amounts: Sequence[Pair], fill: float | None = None) -> Tensor:
    """Adds (before, after) elements along each axis: the stored value `fill`, or else a real 0."""
    out = x.type.with_shape(tuple(n + sum(both) for n, both in zip(x.shape, amounts, strict=True)))
    if out == x.type:
        return x
    if fill is None:
        return g.helper("PAD", [x, integers(amounts)], out)
    return g.helper("PADV2", [x, integers(amounts), constant(x.type, [fill])], out)


def crop(g: Builder, x: Tensor, begin: Sequence[int], shape: Shape) -> Tensor:
    if shape == x.shape:
        return x
    return g.helper("SLICE", [x, integers(begin), integers(shape)], x.type.with_shape(shape))


def concatenate(g: Builder, parts: Sequence[Tensor], axis: int) -> Tensor:
    """Joins tensors of one quantisation."""
    first = parts[0]
    if len(parts) == 1:
        return first
    shape = (*first.shape[:axis], sum(part.shape[axis] for part in parts), *first.shape[axis + 1 :])
    options = Options("ConcatenationOptions", {"Axis": axis})
    return g.helper("CONCATENATION", parts, first.type.with_shape(shape), options)


def broadcast(g: Builder, x: Tensor, shape: Shape) -> Tensor:
    if shape == x.shape:
        return x
    if 0 in shape:  # TFLite 2.14's BROADCAST_TO would write past the end
        return constant(x.type, np.empty(shape))
    return g.helper("BROADCAST_TO", [x, integers(shape)], x.type.with_shape(shape))


def requantize(g: Builder, x: Tensor, like: TensorType) -> Tensor:
    """The same real values, in the type and quantisation of `like`."""
    out = like.with_shape(x.shape)
    if out == x.type or not x.kind.is_quantized:
        return x
    if x.scale > out.scale * _SATURATING_RATIO:
        x = cast(g, x, replace(x.type, scale=out.scale * _SATURATING_RATIO))
    return g.helper("QUANTIZE", [x], out)


def cast(g: Builder, x: Tensor, like: TensorType) -> Tensor:
    """The same stored values, in the type and quantisation of `like`."""
    out = like.with_shape(x.shape)
    if out == x.type:
        return x
    return constant(out, x.values) if g.is_constant(x) else g.helper("CAST", [x], out)
