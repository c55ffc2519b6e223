"""Helper nodes that lowerings share. Each function adds none where it would change nothing."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from msgspec.structs import replace

from harness.formats.tflite.builder import Builder, NotInTFLite, constant, integers
from harness.formats.tflite.model import OptionTable
from harness.ir import Array, Shape, Tensor, TensorType
from harness.ir.attributes import Pair
from harness.ir.signature import F16, F32, I32, I64, Signature

# At this ratio of scales one step saturates any output. A far greater one would overflow QUANTIZE.
_SATURATING_RATIO = 1 << 16
_MOST_TRANSPOSED_AXES = 4


def fused(table: str, activation: int = 0, **fields: float) -> OptionTable:
    """Options with a fused activation, which TFLite numbers as NNAPI does."""
    if table in ("AddOptions", "SubOptions"):
        # Else int16 scales that are powers of 2 choose a kernel for LSTMs, which aborts on a broadcast.
        fields["PotScaleInt16"] = False
    return OptionTable(table, {"FusedActivationFunction": activation, **fields})


def refuse_float16(op: Signature, x: Tensor) -> None:
    """For operators whose kernels do not check their types, and would read float16 as float32."""
    if x.kind is F16:
        raise NotInTFLite(f"TFLite has no float16 form of {op.name}")


def reshape(g: Builder, x: Tensor, shape: Shape) -> Tensor:
    if shape == x.shape:
        return x
    if g.is_constant(x):
        return constant(x.type, x.values.reshape(shape))
    return g.helper("RESHAPE", [x, integers(shape)], x.type.with_shape(shape))


def emit_ranked(
    g: Builder, operator: str, inputs: Sequence[Tensor], out: TensorType, options: OptionTable, scalar: bool
) -> Tensor:
    """Emits an operator that may drop every axis. Where TFLite gives a `scalar`, NNAPI has shape [1]."""
    if not scalar or not out.shape:
        return g.emit(operator, inputs, out, options)
    return reshape(g, g.emit(operator, inputs, out.with_shape(()), options), (1,))


def emit_unless_empty(
    g: Builder, operator: str, inputs: Sequence[Tensor], out: TensorType, options: OptionTable | None = None
) -> Tensor:
    """Emits an operator that crashes on an empty tensor, for which there is nothing to compute."""
    if inputs[0].type.size:
        return g.emit(operator, inputs, out, options)
    return g.stand_in("RESHAPE", [constant(out, np.empty(inputs[0].shape)), integers(out.shape)], out)


def along_last(g: Builder, x: Tensor, axis: int, apply: Callable[[Tensor], Tensor]) -> Tensor:
    """Applies an operator that works along the last axis to another axis."""
    if x.rank > _MOST_TRANSPOSED_AXES and axis < x.rank - 1:
        merged = math.prod(x.shape[:axis]), x.shape[axis], math.prod(x.shape[axis + 1 :])
        return reshape(g, along_last(g, reshape(g, x, merged), 1, apply), x.shape)
    order = list(range(x.rank))
    order[axis], order[-1] = order[-1], order[axis]
    return transpose(g, apply(transpose(g, x, order)), order)


def gather(g: Builder, x: Tensor, indices: Array, axis: int) -> Tensor:
    shape = (*x.shape[:axis], len(indices), *x.shape[axis + 1 :])
    if 0 in shape:  # TFLite 2.14's GATHER would divide by zero
        return constant(x.type, np.empty(shape))
    options = OptionTable("GatherOptions", {"Axis": axis})
    return g.helper("GATHER", [x, integers(indices)], x.type.with_shape(shape), options)


def reverse(g: Builder, x: Tensor, axis: int) -> Tensor:
    if x.shape[axis] == 1 or not x.type.size:
        return x
    return g.helper("REVERSE_V2", [x, integers([axis])], x.type)


def transpose(g: Builder, x: Tensor, order: Sequence[int]) -> Tensor:
    if list(order) == sorted(order):
        return x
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
    return g.helper("PADV2", [x, integers(amounts), constant(x.type, fill)], out)


def crop(g: Builder, x: Tensor, begin: Sequence[int], shape: Shape) -> Tensor:
    if shape == x.shape:
        return x
    return g.helper("SLICE", [x, integers(begin), integers(shape)], x.type.with_shape(shape))


def concatenate(g: Builder, parts: Sequence[Tensor], axis: int) -> Tensor:
    """Joins tensors of one quantisation."""
    first = parts[0]
    if len(parts) == 1:
        return first
    if all(map(g.is_constant, parts)):
        return constant(first.type, np.concatenate([part.values for part in parts], axis))
    shape = (*first.shape[:axis], sum(part.shape[axis] for part in parts), *first.shape[axis + 1 :])
    options = OptionTable("ConcatenationOptions", {"Axis": axis})
    return g.helper("CONCATENATION", parts, first.type.with_shape(shape), options)


def broadcast(g: Builder, x: Tensor, shape: Shape) -> Tensor:
    if shape == x.shape:
        return x
    if 0 in shape:  # TFLite 2.14's BROADCAST_TO would write past the end
        return constant(x.type, np.empty(shape))
    return g.helper("BROADCAST_TO", [x, integers(shape)], x.type.with_shape(shape))


def broadcast_beyond(g: Builder, operands: Sequence[Tensor], shape: Shape, most_axes: int) -> list[Tensor]:
    """Operands for a kernel that aborts if it has to broadcast over more than `most_axes`."""
    if not shape:  # a constant of one element would give a scalar's result an axis
        return [reshape(g, x, ()) if g.is_constant(x) and x.shape == (1,) else x for x in operands]
    return [broadcast(g, x, shape) if len(shape) > most_axes else x for x in operands]


def requantize(g: Builder, x: Tensor, like: TensorType) -> Tensor:
    """The same real values, in the type and quantisation of `like`."""
    out = like.with_shape(x.shape)
    if out == x.type or not x.kind.is_quantized:
        return x
    if x.scale > out.scale * _SATURATING_RATIO:
        x = with_scale(g, x, out.scale * _SATURATING_RATIO)
    return g.helper("QUANTIZE", [x], out)


# TFLite's CAST would do for the next two, since it copies stored values. Vendors' compilers read it as
# keeping real values, so these use arithmetic that means the same both ways.


def with_scale(g: Builder, x: Tensor, scale: float) -> Tensor:
    """The same stored values at another scale."""
    factor = constant(replace(x.type, scale=scale / x.scale, zero_point=0), [1])
    return _restated(g, x, "MUL", factor, replace(x.type, scale=scale))


def without_zero_point(g: Builder, x: Tensor) -> Tensor:
    """The same stored values with a zero point of 0: `x`, less what a stored 0 stands for in it."""
    return _restated(g, x, "SUB", constant(x.type, [0]), replace(x.type, zero_point=0))


def _restated(g: Builder, x: Tensor, operator: str, other: Tensor, out: TensorType) -> Tensor:
    if out == x.type:
        return x
    if g.is_constant(x) or not x.type.size:
        return constant(out, x.values if x.type.size else np.empty(x.shape))
    operands = broadcast_beyond(g, [x, other], x.shape, 5)
    return g.helper(operator, operands, out, fused(f"{operator.title()}Options"))


def int32(g: Builder, x: Tensor) -> Tensor:
    """For a parameter that a kernel reads as int32, often without checking."""
    return cast(g, x, TensorType(I32)) if x.kind is I64 else x


def widened(g: Builder, x: Tensor) -> Tensor:
    """A float16 tensor in float32, for a formula that squares it: float16 cannot hold the square of 256."""
    return cast(g, x, TensorType(F32)) if x.kind is F16 else x


def cast(g: Builder, x: Tensor, like: TensorType) -> Tensor:
    """The same stored values, in the type and quantisation of `like`."""
    out = like.with_shape(x.shape)
    if out == x.type:
        return x
    return constant(out, x.values) if g.is_constant(x) else g.helper("CAST", [x], out)
