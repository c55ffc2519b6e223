"""Element-wise operations on two broadcast tensors."""

from harness.formats.onnx.builder import Builder, constant, integers
from harness.formats.onnx.exporter import lowering
from harness.formats.onnx.helpers import activate
from harness.ir import Tensor, TensorType
from harness.ir.ops.arithmetic import (
    Add,
    Binary,
    Div,
    FusedArithmetic,
    Maximum,
    Minimum,
    Mul,
    Pow,
    Prelu,
    Sub,
)
from harness.ir.signature import BOOL8, Signature

_OPERATORS: dict[type[Signature], str] = {
    Add: "Add",
    Sub: "Sub",
    Mul: "Mul",
    Maximum: "Max",
    Minimum: "Min",
    Pow: "Pow",
}


@lowering(Add, Sub, Mul, any_extent=True)
def fused(op: FusedArithmetic, g: Builder) -> Tensor:
    return activate(g, g.emit(_OPERATORS[type(op)], [op.a, op.b], op.output), op.activation)


@lowering(Maximum, Minimum, Pow, any_extent=True)
def binary(op: Binary, g: Builder) -> Tensor:
    return g.emit(_OPERATORS[type(op)], [op.a, op.b], op.output)


@lowering(Div, any_extent=True)
def div(op: Div, g: Builder) -> Tensor:
    quotient = _floor_div(op, g) if op.a.kind.is_integer else g.emit("Div", [op.a, op.b], op.output)
    return activate(g, quotient, op.activation)


def _floor_div(op: Div, g: Builder) -> Tensor:
    """ONNX's Div truncates, and has no result for a divisor of 0. Its Mod goes with a floored quotient."""
    out, zero = op.output, constant(op.a.kind, 0)
    is_zero = None
    if not g.is_constant(op.b) or not op.b.values.all():
        is_zero = g.helper("Equal", [op.b, zero], TensorType(BOOL8, op.b.shape))
    b = g.helper("Where", [is_zero, constant(op.a.kind, 1), op.b], op.b.type) if is_zero else op.b
    truncated = g.emit("Div", [op.a, b], out)
    remainder = g.helper("Sub", [op.a, g.helper("Mul", [truncated, b], out)], out)
    is_floored = g.helper("Equal", [remainder, g.helper("Mod", [op.a, b], out)], TensorType(BOOL8, out.shape))
    lower = g.helper("Sub", [truncated, constant(op.a.kind, 1)], out)
    floored = g.helper("Where", [is_floored, truncated, lower], out)
    return g.helper("Where", [is_zero, zero, floored], out) if is_zero else floored


@lowering(Prelu)
def prelu(op: Prelu, g: Builder) -> Tensor:
    x, shape = op.a, op.output.shape
    if x.shape != shape:  # PRelu broadcasts only its slope
        x = g.helper("Expand", [x, integers(shape)], x.type.with_shape(shape))
    return g.emit("PRelu", [x, op.b], op.output)
