"""Steps that many importers share."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from harness.errors import InputError
from harness.formats.tflite.import_context import (
    Argument,
    ImportContext,
    NoCounterpart,
    Value,
    constant,
    integers,
)
from harness.ir import Array, Shape, TensorType
from harness.ir.attributes import Activation, Scheme
from harness.ir.ops.recurrent import CellActivation
from harness.ir.signature import F32, I8, U8

#: The value of a layout flag.
NHWC = False
REAL = TensorType(F32)

_SCHEMES = {0: Scheme.SAME, 1: Scheme.VALID}
_SIGN_BIT = 5


def cell_activation(s: ImportContext) -> CellActivation:
    """TFLite numbers its activations as NNAPI does."""
    code = s.integer("FusedActivationFunction")
    if code == _SIGN_BIT:
        raise NoCounterpart("it has SIGN_BIT as a fused activation")
    if not 0 <= code < _SIGN_BIT:
        raise InputError(f"has the unknown fused activation {code}")
    return CellActivation(code)


def activation(s: ImportContext) -> Activation:
    if (found := cell_activation(s)) is CellActivation.TANH:
        raise NoCounterpart("it has TANH as a fused activation, which TFLite's own kernel does not apply")
    return Activation(found)


def scheme(s: ImportContext) -> Scheme:
    if (code := s.integer("Padding")) not in _SCHEMES:
        raise InputError(f"has the unknown padding {code}")
    return _SCHEMES[code]


def strides(s: ImportContext) -> list[int]:
    """The width first, as NNAPI takes them."""
    found = [s.integer("StrideW"), s.integer("StrideH")]
    if min(found) < 1:
        raise InputError(f"has a stride of {min(found)}")
    return found


def axis_of(axis: int, rank: int) -> int:
    """An axis that may count from the end, as one that counts from the start."""
    if not -rank <= axis < rank:
        raise NoCounterpart(f"it names axis {axis} of a tensor of rank {rank}")
    return axis % rank


def ranked(x: Value, *ranks: int) -> Value:
    if x.rank not in ranks:
        raise NoCounterpart(f'"{x.name}" has rank {x.rank}, and not {" or ".join(map(str, ranks))}')
    return x


def reshaped(s: ImportContext, x: Value, shape: Sequence[int]) -> Value:
    if x.nnapi_type.shape == (wanted := tuple(shape) or (1,)):
        return x
    if (
        x.data is not None
        and not (x.type.channel_scales or x.type.blocks)
        and min(wanted) > 0
        and math.prod(wanted) == x.type.size
    ):
        return constant(x.type, x.data.reshape(wanted), x.name)
    return s.helper("RESHAPE", [x, integers(wanted)], x.type)


def common_shape(*shapes: Shape) -> Shape:
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        raise NoCounterpart(f"the shapes {[list(shape) for shape in shapes]} do not broadcast") from None


def broadcast(s: ImportContext, x: Value, shape: Shape) -> Value:
    x = reshaped(s, x, (1,) * (len(shape) - x.rank) + x.shape)
    times = [wanted if extent == 1 else 1 for wanted, extent in zip(shape, x.shape, strict=False)]
    if all(each == 1 for each in times):
        return x
    return s.helper("TILE", [x, integers(times)], x.type)


def cropped(s: ImportContext, x: Value, begin: Sequence[int], size: Shape) -> Value:
    return x if size == x.shape else s.helper("SLICE", [x, integers(begin), integers(size)], x.type)


def relabelled(s: ImportContext, x: Value, like: TensorType) -> Value:
    """The same stored values under another scale and zero point."""
    if x.kind is not like.kind:
        raise NoCounterpart(f"it mixes {x.kind} with {like.kind}")
    wanted = like.with_shape(x.shape)
    if x.type == wanted:
        return x
    return s.helper("CAST", [x], wanted) if x.data is None else Value(wanted, x.data, x.name)


def moved(
    s: ImportContext, operation: str, x: Value, *rest: Argument, out: TensorType | None = None
) -> Value:
    """An operation whose result NNAPI quantises as its input. TFLite's kernel never looks, nor rescales."""
    out = out or s.out
    return relabelled(s, s.emit(operation, [x, *rest], x.type.with_shape(out.shape)), out)


def real_values(s: ImportContext, x: Value) -> Array:
    s.budget.spend(x.type.size * F32.dtype.itemsize)
    values, t = x.values.astype(np.float32), x.type
    if t.blocks:
        zero_points, scales = (
            t.blocks.spread(each, t.shape) for each in (t.blocks.zero_points, t.blocks.scales)
        )
        return np.asarray((values - zero_points) * scales, np.float32)
    if t.channel_axis is not None:
        scales = np.array(t.channel_scales, np.float32)
        return values * scales.reshape(-1, *[1] * (x.rank - 1 - t.channel_axis))
    return (values - np.float32(t.zero_point)) * np.float32(t.scale) if t.kind.is_quantized else values


def dequantized(s: ImportContext, x: Value) -> Value:
    if not x.kind.is_quantized:
        return x
    if x.data is not None:
        return constant(REAL, real_values(s, x), x.name)
    result = s.helper("DEQUANTIZE", [x], REAL)
    result.type, result.name = REAL.with_shape(x.shape), f"{x.name}/dequantized"
    return result


def weights_for(s: ImportContext, x: Value, weights: Value) -> Value:
    """A float operator can have narrower weights. Quantised ones stay so, and float ones are widened."""
    if x.kind is not F32 or weights.kind is F32:
        return weights
    if weights.kind is U8 and weights.data is not None and not weights.type.zero_point:
        # The first converters stored such weights as int8, and called them uint8.
        return Value(replace(weights.type, kind=I8), weights.data.view("i1"), weights.name)
    return weights if weights.kind.is_quantized else constant(REAL, real_values(s, weights), weights.name)


def widened(s: ImportContext, x: Value, weights: Value) -> Value:
    """For an operation that has no form with quantised weights beside float data."""
    weights = weights_for(s, x, weights)
    if x.kind is not F32 or weights.kind is F32:
        return weights
    s.hybrid = True
    return constant(REAL, real_values(s, weights), weights.name)
