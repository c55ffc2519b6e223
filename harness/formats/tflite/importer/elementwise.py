"""Arithmetic, activations, comparisons and conversions."""

import math

import numpy as np

from harness.formats.tflite.import_context import ImportContext, NoCounterpart, Value, constant, integers
from harness.formats.tflite.importer import imports, imports_as
from harness.formats.tflite.importer.common import (
    REAL,
    activation,
    broadcast,
    common_shape,
    dequantized,
    relabelled,
    reshaped,
)
from harness.ir import TensorType
from harness.ir.attributes import Activation
from harness.ir.signature import BOOL8, F16, I8, I32, QUANT8

_COMPARISONS = ("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL")
_FUNCTIONS = ("ABS", "NEG", "FLOOR", "EXP", "LOG", "SIN", "SQRT", "RSQRT")
_ACTIVATIONS = ("RELU", "RELU6", "LOGISTIC", "TANH", "HARD_SWISH")


def _refuse_quantized(s: ImportContext) -> None:
    """For operators of several steps, whose values between the steps have no quantisation."""
    if s.out.kind.is_quantized:
        raise NoCounterpart("it is quantised")


@imports_as(
    *_FUNCTIONS, *_ACTIVATIONS, "COS", "ROUND", "SIGN", "LOGICAL_NOT", RELU_N1_TO_1="RELU1", arithmetic=True
)
def unary(operation: str, s: ImportContext) -> Value:
    return s.emit(operation, [s.input(0)])


@imports_as(*_COMPARISONS, "LOGICAL_AND", "LOGICAL_OR", "POW", "PRELU", "FLOOR_MOD", arithmetic=True)
def binary(operation: str, s: ImportContext) -> Value:
    return s.emit(operation, [s.input(0), s.input(1)])


@imports_as("MAXIMUM", "MINIMUM")
def extremum(operation: str, s: ImportContext) -> Value:
    """TFLite compares stored values."""
    return s.emit(operation, [relabelled(s, s.input(position), s.out) for position in range(2)])


@imports_as("ADD", "SUB", "MUL", "DIV", arithmetic=True)
def fused_arithmetic(operation: str, s: ImportContext) -> Value:
    operands, fused = [s.input(0), s.input(1)], activation(s)
    if s.out.kind is not I32:
        return s.emit(operation, [*operands, fused])
    if operation == "DIV":
        raise NoCounterpart("it rounds int32 quotients toward zero, and NNAPI rounds them down")
    result = s.emit(operation, [*operands, Activation.NONE])
    for clamp, bound in zip(("MAXIMUM", "MINIMUM"), fused.bounds, strict=True):
        if bound is not None:
            result = s.helper(clamp, [result, integers([bound])], s.out)
    return result


@imports("FLOOR_DIV")
def floor_div(s: ImportContext) -> Value:
    quotient = s.emit("DIV", [s.input(0), s.input(1), Activation.NONE])
    return quotient if s.out.kind is I32 else s.helper("FLOOR", [quotient], s.out)


@imports("ADD_N")
def add_n(s: ImportContext) -> Value:
    _refuse_quantized(s)
    total = s.emit("ADD", [s.input(0), s.input(1), Activation.NONE])
    for term in s.every_input()[2:]:
        total = s.emit("ADD", [total, term, Activation.NONE])
    return total


@imports("SQUARE", arithmetic=True)
def square(s: ImportContext) -> Value:
    return s.emit("MUL", [s.input(0), s.input(0), Activation.NONE])


@imports("SQUARED_DIFFERENCE", arithmetic=True)
def squared_difference(s: ImportContext) -> Value:
    if s.is_general:
        return s.emit("SQUARED_DIFFERENCE", [s.input(0), s.input(1)])
    _refuse_quantized(s)
    difference = s.emit("SUB", [s.input(0), s.input(1), Activation.NONE])
    return s.emit("MUL", [difference, difference, Activation.NONE])


@imports("CEIL", arithmetic=True)
def ceil(s: ImportContext) -> Value:
    return s.helper("NEG", [s.emit("FLOOR", [s.helper("NEG", [s.input(0)], s.out)])], s.out)


@imports("RELU_0_TO_1", arithmetic=True)
def relu_0_to_1(s: ImportContext) -> Value:
    return s.emit("RELU", [s.emit("RELU1", [s.input(0)])])


@imports("ELU", arithmetic=True)
def elu(s: ImportContext) -> Value:
    return s.emit("ELU", [s.input(0), 1.0])


@imports("GELU")
def gelu(s: ImportContext) -> Value:
    return s.emit("GELU", [s.input(0), s.flag("Approximate")])


@imports("LEAKY_RELU")
def leaky_relu(s: ImportContext) -> Value:
    x, alpha = s.input(0), s.real("Alpha")
    if s.is_general:
        return s.emit("LEAKY_RELU", [x, alpha])
    if x.kind in QUANT8 and math.isfinite(alpha):  # one step of this scale is the slope exactly
        middle = x.kind.bounds[0] + 128
        slope = constant(TensorType(x.kind, (), abs(alpha) or 1.0, middle), [middle + np.sign(alpha)])
    else:
        slope = constant(x.type, [alpha])
    return s.emit("PRELU", [x, slope])


@imports_as("SELECT", "SELECT_V2")
def select(operator: str, s: ImportContext) -> Value:
    """NNAPI's does not broadcast."""
    operands = [s.input(0), *(relabelled(s, s.input(position), s.out) for position in (1, 2))]
    if operator == "SELECT" and operands[0].rank == 1:  # it chooses whole rows
        operands[0] = reshaped(s, operands[0], (*operands[0].shape, *[1] * (operands[1].rank - 1)))
    shape = common_shape(*(x.shape for x in operands))
    return s.emit("SELECT", [broadcast(s, x, shape) for x in operands])


@imports("QUANTIZE")
def quantize(s: ImportContext) -> Value:
    """NNAPI's takes only floats, so a change of quantisation goes through them."""
    return s.emit("QUANTIZE", [s.input(0) if s.is_general else dequantized(s, s.input(0))])


@imports("DEQUANTIZE")
def dequantize(s: ImportContext) -> Value:
    return s.emit("CAST" if s.input(0).kind is F16 else "DEQUANTIZE", [s.input(0)])


@imports("CAST")
def cast(s: ImportContext) -> Value:
    x = s.input(0)
    if x.kind is s.out.kind:
        return s.emit("CAST", [x])
    if x.kind is BOOL8:
        like = s.out.with_shape(x.shape)
        return s.emit("SELECT", [x, *(s.filled(like, value) for value in (1, 0))])
    if s.out.kind is BOOL8:
        return s.emit("NOT_EQUAL", [x, constant(x.type, [0])])
    if x.kind is I8:
        x = s.helper("DEQUANTIZE", [relabelled(s, x, TensorType(I8, (), 1.0))], REAL)
    return s.emit("CAST", [x])
