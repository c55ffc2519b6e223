"""Element-wise functions that NNAPI lacks."""

import numpy as np

from harness.formats.onnx.builder import Builder, real_type
from harness.formats.onnx.exporter import lowering
from harness.formats.onnx.formulas import Value
from harness.ir import Tensor
from harness.ir.ops import functions as ops
from harness.ir.ops.elementwise import Unary


@lowering(ops.Erf, ops.Cos, ops.Reciprocal, ops.Softplus, ops.Ceil, ops.Round, ops.Sign, any_extent=True)
def function(op: Unary, g: Builder) -> Tensor:
    return g.emit(op.name.title(), [op.input], op.output)


@lowering(ops.Silu, any_extent=True)
def silu(op: ops.Silu, g: Builder) -> Tensor:
    return g.emit("Swish", [op.input], op.output)


@lowering(ops.LeakyRelu, any_extent=True)
def leaky_relu(op: ops.LeakyRelu, g: Builder) -> Tensor:
    return g.emit("LeakyRelu", [op.input], op.output, alpha=op.alpha)


@lowering(ops.HardSigmoid, any_extent=True)
def hard_sigmoid(op: ops.HardSigmoid, g: Builder) -> Tensor:
    return g.emit("HardSigmoid", [op.input], op.output, alpha=op.alpha, beta=op.beta)


@lowering(ops.SquaredDifference, any_extent=True)
def squared_difference(op: ops.SquaredDifference, g: Builder) -> Tensor:
    """A quantised difference stays a float, since squaring would double its rounding."""
    difference = g.helper("Sub", [op.a, op.b], real_type(op.output))
    return g.helper("Mul", [difference, difference], op.output)


@lowering(ops.FloorMod)
def floor_mod(op: ops.FloorMod, g: Builder) -> Tensor:
    a, b = Value(g, op.a), Value(g, op.b)
    if op.b.kind.is_quantized and g.is_constant(op.b):  # ONNX Runtime fails on one of int8 that is shared
        b = b.like((op.b.values.astype(np.int64) - op.b.zero_point) * op.b.scale)
    if not op.b.kind.is_float and not (g.is_constant(op.b) and (op.b.values != op.b.zero_point).all()):
        # Without NaN, the remainder by 0 is 0. ONNX leaves it undefined, so such an element becomes 0 % 1.
        undefined = b.equals(0)
        a, b = a.like(0).where(undefined, a), b.like(1).where(undefined, b)
    if a.kind.is_integer:
        return g.emit("Mod", [a.tensor, b.tensor], op.output)
    # For floats ONNX has only C's `fmod`, whose remainder has the sign of a.
    rest = Value(g, g.emit("Mod", [a.tensor, b.tensor], real_type(op.output), fmod=1))
    return (rest + b).where((rest * b.apply("Sign")).below(0), rest).stored(op.output)
