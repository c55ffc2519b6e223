"""Activation functions."""

import math

from harness.formats.onnx.importer.common import counting, flattened, reshaped, total, where
from harness.formats.onnx.importer.context import ImportContext, Value, plain, require
from harness.formats.onnx.importer.registry import imports, imports_as
from harness.ir.signature import I32

_RECTIFIERS: dict[tuple[float, float], str] = {(0, math.inf): "RELU", (-1, 1): "RELU1", (0, 6): "RELU6"}


@imports_as(
    {"Sigmoid": "LOGISTIC", "Tanh": "TANH", "HardSwish": "HARD_SWISH", "Softplus": "SOFTPLUS"}, quantized=True
)
def activation(operation: str, s: ImportContext) -> Value:
    return s.emit(operation, s.input(0), out=s.out)


@imports("Relu", quantized=True)
def relu(s: ImportContext) -> Value:
    x = s.input(0)
    return x.apply("MAXIMUM", 0) if x.kind.is_integer else s.emit("RELU", x, out=s.out)


@imports("Clip", quantized=True)
def clip(s: ImportContext) -> Value:
    x, low, high = s.input(0), s.optional(1), s.optional(2)
    if all(bound is None or bound.data is not None for bound in (low, high)) and not x.kind.is_integer:
        bounds = s.real("min", -math.inf, at=1), s.real("max", math.inf, at=2)
        if bounds in _RECTIFIERS:
            return s.emit(_RECTIFIERS[bounds], x, out=s.out)
    require(not s.qdq, "its bounds have no quantised form")
    for operation, name, bound in (("MAXIMUM", "min", low), ("MINIMUM", "max", high)):
        if bound or s.has(name):
            x = s.emit(operation, x, reshaped(bound) if bound else x.like(s.real(name)))
    return x


@imports("LeakyRelu", quantized=True)
def leaky_relu(s: ImportContext) -> Value:
    return s.emit("LEAKY_RELU", s.input(0), s.single(s.real("alpha", 0.01)), out=s.out)


@imports("PRelu", quantized=True)
def prelu(s: ImportContext) -> Value:
    x, slope = s.input(0), s.input(1)
    return where(x < 0, x * slope, x) if x.kind.is_integer else s.emit("PRELU", x, slope, out=s.out)


@imports("HardSigmoid", quantized=True)
def hard_sigmoid(s: ImportContext) -> Value:
    alpha, beta = s.single(s.real("alpha", 0.2)), s.single(s.real("beta", 0.5))
    return s.emit("HARD_SIGMOID", s.input(0), alpha, beta, out=s.out)


@imports("Elu", quantized=True)
def elu(s: ImportContext) -> Value:
    return s.emit("ELU", s.input(0), s.real("alpha", 1), out=s.out)


@imports("Selu")
def selu(s: ImportContext) -> Value:
    s.widen()
    return s.emit("ELU", s.input(0), s.real("alpha", 1.6732632)) * s.real("gamma", 1.050701)


@imports("Celu")
def celu(s: ImportContext) -> Value:
    s.widen()
    alpha = s.real("alpha", 1)
    require(alpha > 0, "its alpha is not above 0")
    return s.emit("ELU", s.input(0) / alpha, 1.0) * alpha


@imports("Gelu", "com.microsoft.Gelu", quantized=True)
def gelu(s: ImportContext) -> Value:
    return s.emit("GELU", s.input(0), s.choice("approximate", "none", "tanh") == "tanh", out=s.result)


@imports("Swish", quantized=True)
def swish(s: ImportContext, default: float = 1) -> Value:
    if (alpha := s.real("alpha", default)) == 1:
        return s.emit("SILU", s.input(0), out=s.result)
    s.widen()
    return s.input(0) * s.emit("LOGISTIC", s.input(0) * alpha)


@imports("com.microsoft.QuickGelu")
def quick_gelu(s: ImportContext) -> Value:
    return swish(s, 1.702)


@imports_as({"com.microsoft.BiasGelu": "none", "com.microsoft.FastGelu": "tanh"})
def biased_gelu(approximation: str, s: ImportContext) -> Value:
    s.widen()
    x, bias = s.input(0), s.optional(1)
    return s.emit("GELU", x + bias if bias else x, approximation == "tanh")


@imports("GeGLU")
def geglu(s: ImportContext) -> Value:
    s.widen()
    return gelu(s) * s.input(1)


@imports("SwiGLU")
def swiglu(s: ImportContext) -> Value:
    s.widen()
    return swish(s) * s.input(1)


@imports("Mish")
def mish(s: ImportContext) -> Value:
    s.widen()
    return s.input(0) * s.emit("SOFTPLUS", s.input(0)).apply("TANH")


@imports("Softsign")
def softsign(s: ImportContext) -> Value:
    s.widen()
    return s.input(0) / (s.input(0).apply("ABS") + 1)


@imports("ThresholdedRelu")
def thresholded_relu(s: ImportContext) -> Value:
    s.widen()
    return where(s.input(0) > s.real("alpha", 1), s.input(0), 0)


@imports("Shrink")
def shrink(s: ImportContext) -> Value:
    s.widen()
    x, bias, bound = s.input(0), s.real("bias"), s.real("lambd", 0.5)
    require(x.kind.is_float, "its input is no float")
    return where(x < -bound, x + bias, where(x > bound, x - bias, 0))


def _with_axis(s: ImportContext) -> tuple[Value, int]:
    """Before opset 13, a softmax ran over its axis and every later one."""
    x = s.input(0)
    axis = s.axis(x.rank, 1 if s.opset < 13 else -1)
    return flattened(x, axis) if s.opset < 13 else x, axis


@imports("Softmax", quantized=True)
def softmax(s: ImportContext) -> Value:
    x, axis = _with_axis(s)
    tail = [] if axis == x.rank - 1 else [axis]  # without it, the oldest drivers take it too
    return reshaped(s.emit("SOFTMAX", x, 1.0, *tail, out=s.out), *s.out.shape)


@imports("LogSoftmax", quantized=True)
def log_softmax(s: ImportContext) -> Value:
    if not s.qdq:
        s.widen()  # ours would round each step to float16
    x, axis = _with_axis(s)
    y = s.emit("LOG_SOFTMAX", x, 1.0, axis, out=s.out) if s.qdq else log_probabilities(x, axis)
    return reshaped(y, *s.out.shape)


def log_probabilities(x: Value, axis: int) -> Value:
    """LOG_SOFTMAX rounds a class that is nearly certain to 0. Its logarithm comes from the others' share."""
    logs = x.context.emit("LOG_SOFTMAX", x, 1.0, axis)
    is_certain = logs > -(2**-10)
    rest = total(where(is_certain, 0, logs.apply("EXP")), axis)
    return where(is_certain, rest * (-1 - rest / 2), logs)


@imports("Hardmax")
def hardmax(s: ImportContext) -> Value:
    x, axis = _with_axis(s)
    first = reshaped(s.emit("ARGMAX", x, axis, out=plain(I32)), *x.shape[:axis], 1, *x.shape[axis + 1 :])
    places = counting(s, I32, x.shape[axis], x.rank - 1 - axis)
    return reshaped(first.compare("EQUAL", places).cast(x.kind), *s.out.shape)
