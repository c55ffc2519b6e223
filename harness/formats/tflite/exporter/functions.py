"""Element-wise functions that NNAPI lacks."""

from harness.formats.tflite.builder import Builder
from harness.formats.tflite.exporter import lowering
from harness.formats.tflite.formulas import real
from harness.formats.tflite.helpers import broadcast_beyond
from harness.formats.tflite.model import OptionTable
from harness.formats.tflite.versions import SINCE, takes
from harness.ir import Tensor
from harness.ir.ops import functions as ops
from harness.ir.ops.elementwise import Unary
from harness.ir.signature import I8, I16, I64, QUANT8, SYMM8

SINCE.update(
    CEIL={},
    COS={},
    FLOOR_MOD={},
    ROUND={},
    SIGN={2: takes("int32")},
    SQUARED_DIFFERENCE={2: takes("int8")},
)

# Abramowitz and Stegun's formula 7.1.26, which is within 1.5e-7 of the error function.
_ERF_RATE, _ERF_POLYNOMIAL = 0.3275911, (1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592)


@lowering(ops.Cos, ops.Ceil, ops.Round, ops.Sign)
def function(op: Unary, g: Builder) -> Tensor:
    x = real(g, op.input)
    if op.input.kind is I64:  # SIGN has no such kernel
        return x.apply("MAXIMUM", -1).apply("MINIMUM", 1).tensor
    return x.apply(op.name, own=True).stored(op.output)


@lowering(ops.Erf)
def erf(op: ops.Erf, g: Builder) -> Tensor:
    x = real(g, op.input)
    t = 1 / (x.apply("ABS") * _ERF_RATE + 1)
    total = t * _ERF_POLYNOMIAL[0]
    for coefficient in _ERF_POLYNOMIAL[1:]:
        total = (total + coefficient) * t
    return ((1 - total * (x * x).apply("NEG").apply("EXP")) * x.apply("SIGN")).stored(op.output)


@lowering(ops.Reciprocal)
def reciprocal(op: ops.Reciprocal, g: Builder) -> Tensor:
    y, out = 1 / real(g, op.input), op.output
    if out.kind.is_quantized:  # that of 0 is the greatest result, and QUANTIZE wraps an infinity round
        y = y.apply("MINIMUM", (out.kind.bounds[1] - out.zero_point) * out.scale)
    return y.stored(out)


@lowering(ops.Softplus)
def softplus(op: ops.Softplus, g: Builder) -> Tensor:
    x = real(g, op.input)  # exp(-|x|) cannot overflow
    return (x.apply("RELU") + (x.apply("ABS").apply("NEG").apply("EXP") + 1).apply("LOG")).stored(op.output)


@lowering(ops.Silu)
def silu(op: ops.Silu, g: Builder) -> Tensor:
    x = real(g, op.input)
    return (x * x.apply("LOGISTIC")).stored(op.output)


@lowering(ops.LeakyRelu)
def leaky_relu(op: ops.LeakyRelu, g: Builder) -> Tensor:
    options = OptionTable("LeakyReluOptions", {"Alpha": op.alpha})
    if op.input.kind in (*QUANT8, SYMM8, I16):
        return g.emit(op.name, [op.input], op.output, options)
    return real(g, op.input).apply(op.name, options=options, own=True).stored(op.output)


@lowering(ops.HardSigmoid)
def hard_sigmoid(op: ops.HardSigmoid, g: Builder) -> Tensor:
    """As converters write it, around the RELU6 that every delegate has."""
    return ((real(g, op.input) * (6 * op.alpha) + 6 * op.beta).apply("RELU6") * (1 / 6)).stored(op.output)


@lowering(ops.SquaredDifference)
def squared_difference(op: ops.SquaredDifference, g: Builder) -> Tensor:
    if op.a.kind in (I8, SYMM8):
        return g.emit(op.name, broadcast_beyond(g, [op.a, op.b], op.output.shape, 4), op.output)
    a, b = real(g, op.a), real(g, op.b)
    if op.a.kind is I64:
        difference = a - b
        return (difference * difference).tensor
    return a.apply(op.name, b, own=True).stored(op.output)


@lowering(ops.FloorMod)
def floor_mod(op: ops.FloorMod, g: Builder) -> Tensor:
    a, b = real(g, op.a), real(g, op.b)
    if not op.b.kind.is_float and not (g.is_constant(op.b) and (op.b.values != op.b.zero_point).all()):
        # Without NaN, the remainder by 0 is 0. TFLite stops there, so such an element becomes 0 % 1.
        undefined = b.equals(0)
        a, b = a.like(0).where(undefined, a), b.like(1).where(undefined, b)
    return a.apply(op.name, b, own=True).stored(op.output)
