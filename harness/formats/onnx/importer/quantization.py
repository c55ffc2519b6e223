"""Operators that are given their scales and zero points as tensors.

Where those are constants they become the types of a quantised operation, which is what a device takes.
Otherwise the operator becomes its formula, in which a tie goes to the even step.
"""

import math

import numpy as np

from harness.formats.onnx.importer.common import (
    along,
    clipped,
    gathered,
    relabelled,
    reshaped,
    where,
)
from harness.formats.onnx.importer.context import ImportContext, Results, Value, is_plain, plain, require
from harness.formats.onnx.importer.convolution import convolved
from harness.formats.onnx.importer.linear import fully_connected, product
from harness.formats.onnx.importer.registry import imports
from harness.formats.onnx.importer.windows import read_axes
from harness.ir import Array, Blocks, DataType, TensorType, float32
from harness.ir.attributes import Activation
from harness.ir.signature import F32, I4, I8, I16, I32, PER_CHANNEL, U8


def _as_type(kind: DataType, scale: Value, zero_point: Value | None) -> TensorType | None:
    """The type with this one scale and zero point, if they are constants that a type can have."""
    if any(x and (x.data is None or x.size != 1) for x in (scale, zero_point)) or scale.kind is not F32:
        return None
    step, zero = scale.values.item(), zero_point.values.item() if zero_point else 0
    is_valid = kind.is_quantized and 0 < step < math.inf and not (kind is I16 and zero)
    return TensorType(kind, scale=step, zero_point=zero) if is_valid else None


def _spread(parameter: Value, x: Value) -> Value:
    """A scale or a zero point, shaped so that it broadcasts over `x`."""
    s = x.context
    if parameter.size == 1:
        return reshaped(parameter)
    axis, block = s.axis(x.rank, 1), s.integer("block_size")
    return (
        gathered(parameter, axis, np.arange(x.shape[axis]) // block)
        if block
        else along(parameter, axis, x.rank)
    )


def _stored(x: Value, kind: DataType) -> Value:
    """Its stored values, in a type that holds them all."""
    return relabelled(x, plain(kind)) if x.data is not None else x.cast(kind)


def _steps(real: Value, zero_point: Value | None, out: TensorType) -> Value:
    """Rounds, adds the zero point and saturates."""
    s = real.context
    steps = s.emit("ROUND", real.cast(F32))
    return s.helper("CAST", steps + _stored(zero_point, F32) if zero_point else steps, out=out)


@imports("QuantizeLinear", "com.microsoft.QuantizeLinear", quantized=True)
def quantize_linear(s: ImportContext) -> Value:
    x, scale, zero_point = s.input(0), s.input(1), s.optional(2)
    require(not s.integer("precision"), "it names a precision for its division")
    # Plain integers are compared exactly, and QUANTIZE takes a tie away from 0.
    if not is_plain(s.out) and x.kind.is_float and _as_type(s.out.kind, scale, zero_point) == _bare(s.out):
        return s.emit("QUANTIZE", x, out=s.out)
    return _steps(
        x.cast(scale.kind) / _spread(scale, x), zero_point and _spread(_stored(zero_point, F32), x), s.out
    )


def _bare(declared: TensorType) -> TensorType:
    return TensorType(declared.kind, scale=declared.scale, zero_point=declared.zero_point)


@imports("DequantizeLinear", "com.microsoft.DequantizeLinear", quantized=True)
def dequantize_linear(s: ImportContext) -> Value:
    x, scale, zero_point = s.input(0), s.input(1), s.optional(2)
    if declared := _as_type(x.kind, scale, zero_point):
        return s.emit("DEQUANTIZE", relabelled(x, declared), out=s.out)
    steps = _centered(x, zero_point and _spread(_stored(zero_point, I32), x)).cast(F32)
    return s.emit("MUL", steps, _spread(scale.cast(F32), x), Activation.NONE).cast(s.out.kind)


@imports("DynamicQuantizeLinear", quantized=True)
def dynamic_quantize_linear(s: ImportContext) -> Results:
    x = reshaped(s.input(0), s.input(0).size)
    low = s.helper("REDUCE_MIN", x, [0], False).apply("MINIMUM", 0)
    width = s.helper("REDUCE_MAX", x, [0], False).apply("MAXIMUM", 0) - low
    scale = where(width > 0, width / U8.bounds[1], 1)
    zero_point = clipped(-low / scale, *U8.bounds).apply("ROUND")
    return _steps(s.input(0) / scale, zero_point, s.out), scale, zero_point.cast(U8)


def _centered(x: Value, zero_point: Value | None) -> Value:
    return _stored(x, I32) - _stored(zero_point, I32) if zero_point else _stored(x, I32)


def _by_rows(parameter: Value) -> Value:
    """Of the first operand of a matrix product, where a vector has a value for each row."""
    return reshaped(parameter, parameter.size, 1) if parameter.rank == 1 and parameter.size > 1 else parameter


def _integer_product(a: Value, a_zero: Value | None, b: Value, b_zero: Value | None) -> Value:
    return product(_centered(a, a_zero and _by_rows(a_zero)), _centered(b, b_zero), plain(I32))


def _integer_conv(
    x: Value, x_zero: Value | None, w: Value, w_zero: Value | None, bias: Value | None
) -> Value:
    s, weights = x.context, _centered(w, w_zero and along(w_zero, 0, w.rank))
    axes = read_axes(s, w.shape[2:])
    return convolved(_centered(x, x_zero), weights, bias, axes, s.integer("group", 1), plain(I32))


@imports("MatMulInteger", quantized=True)
def mat_mul_integer(s: ImportContext) -> Value:
    return _integer_product(s.input(0), s.optional(2), s.input(1), s.optional(3))


@imports("ConvInteger", quantized=True)
def conv_integer(s: ImportContext) -> Value:
    return _integer_conv(s.input(0), s.optional(2), s.input(1), s.optional(3), None)


def _typed_operands(s: ImportContext, channel_axis: int) -> tuple[Value, Value, TensorType] | None:
    """The input, the weights and the result of a QLinear operator, if each has a constant quantisation."""
    x, x_scale, x_zero, w, w_scale, w_zero, y_scale, y_zero = map(s.input, range(8))
    x_type, y_type = _as_type(x.kind, x_scale, x_zero), _as_type(s.out.kind, y_scale, y_zero)
    w_type = _as_type(w.kind, w_scale, w_zero)
    is_symmetric = w.kind is I8 and w_zero.data is not None and not w_zero.data.any()
    if is_symmetric and w_scale.data is not None and w_scale.size > 1 and w.data is not None:
        scales = tuple(w_scale.data.ravel().tolist())
        w_type = TensorType(PER_CHANNEL, channel_axis=channel_axis, channel_scales=scales)
    if x_type and w_type and y_type and w_scale.rank <= 1:
        return relabelled(x, x_type), relabelled(w, w_type), y_type
    return None


@imports("QLinearMatMul", quantized=True)
def qlinear_mat_mul(s: ImportContext) -> Value:
    a, a_scale, a_zero, b, b_scale, b_zero, y_scale, y_zero = map(s.input, range(8))
    if typed := _typed_operands(s, b.rank - 1):
        return relabelled(product(*typed), s.out)
    factor = _by_rows(a_scale).cast(F32) * b_scale.cast(F32) / _by_rows(y_scale).cast(F32)
    return _steps(_integer_product(a, a_zero, b, b_zero).cast(F32) * factor, _by_rows(y_zero), s.out)


@imports("QLinearConv", quantized=True)
def qlinear_conv(s: ImportContext) -> Value:
    x, x_scale, x_zero, w, w_scale, w_zero, y_scale, y_zero = map(s.input, range(8))
    bias = s.optional(8)
    if x.rank <= 4 and (typed := _typed_operands(s, 0)):
        x, w, out = typed
        bias = bias and relabelled(bias, TensorType(I32, scale=float32(x.type.scale * w.type.scale)))
        return relabelled(convolved(x, w, bias, read_axes(s, w.shape[2:]), s.integer("group", 1), out), s.out)
    sums = _integer_conv(x, x_zero, w, w_zero, bias)
    return _steps(sums.cast(F32) * (x_scale * along(w_scale, 1, x.rank) / y_scale), y_zero, s.out)


@imports("com.microsoft.MatMulNBits", parameters=[1, 2, 3], quantized=True)
def mat_mul_n_bits(s: ImportContext) -> Value:
    """Its weights are unsigned, in blocks along the depth, with the first of two in a byte's low half."""
    units, depth, block, bits = (s.integer(name) for name in ("N", "K", "block_size", "bits"))
    zero_points = s.optional(3)
    require(bits in (4, 8) and s.optional(4) is None, "its weights are reordered, or not of 4 or 8 bits")
    kind, count = I4 if bits == 4 else I8, -(-depth // block)

    def signed(packed: Value, length: int) -> Array:
        require(packed.kind is U8, f'"{packed.name}" is not packed')
        rows = packed.values.reshape(units, -1).astype(np.int16)
        rows = np.stack([rows & 15, rows >> 4], -1).reshape(units, -1) if bits == 4 else rows
        return np.asarray(rows[:, :length] + kind.bounds[0])

    stored, scales = signed(s.input(1), depth), s.input(2).values.astype(np.float32).reshape(units, count)
    zero = signed(zero_points, count) if zero_points else np.zeros(scales.shape, np.int16)
    # Our scales are above 0. A negative one mirrors its block, and one of 0 empties it.
    signs, low_plus_high = np.sign(scales), sum(kind.bounds)
    zero = np.where(signs < 0, low_plus_high - zero, zero)
    of_block = np.arange(depth) // block
    stored = np.select(
        [signs[:, of_block] < 0, signs[:, of_block] == 0], [low_plus_high - stored, zero[:, of_block]], stored
    )
    steps = np.where(signs == 0, 1, np.abs(scales))
    blocks = Blocks((1, block), tuple(steps.ravel().tolist()), tuple(zero.ravel().tolist()))
    weights = s.constant(TensorType(kind, blocks=blocks), stored, s.input(1).name)
    return reshaped(fully_connected(s.input(0), weights, s.optional(5), s.out), *s.out.shape)
