"""Element-wise operations on two broadcast tensors."""

from harness.formats.tflite.builder import Builder, constant, integers
from harness.formats.tflite.exporter import lowering
from harness.formats.tflite.helpers import broadcast, broadcast_beyond, fused, requantize, reshape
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
from harness.ir.signature import BOOL8


@lowering(Add, Sub, Mul)
def arithmetic(op: FusedArithmetic, g: Builder) -> Tensor:
    return g.emit(op.name, [op.a, op.b], op.output, fused(f"{op.name.title()}Options", op.activation))


@lowering(Div)
def div(op: Div, g: Builder) -> Tensor:
    if not op.a.kind.is_integer:
        return arithmetic(op, g)
    y = _floored_quotient(op, g)
    for operator, bound in zip(("MAXIMUM", "MINIMUM"), op.activation.bounds, strict=True):
        if bound is not None:  # FLOOR_DIV has no fused activation
            y = g.helper(operator, [y, constant(op.output, bound)], op.output)
    return y


def _floored_quotient(op: Div, g: Builder) -> Tensor:
    """NNAPI's integer quotient is floored, and TFLite's DIV truncates."""
    if g.is_constant(op.b) and op.b.values.all():
        return g.emit("FLOOR_DIV", [op.a, op.b], op.output)
    # TFLite stops at a divisor of 0, where NNAPI carries on. So such an element becomes 0 / 1.
    zero, one = integers([0]), integers([1])
    undefined = g.helper("EQUAL", [op.b, zero], TensorType(BOOL8, op.b.shape))
    a = g.helper("SELECT_V2", [undefined, zero, op.a], op.output)
    b = g.helper("SELECT_V2", [undefined, one, op.b], op.b.type)
    return g.emit("FLOOR_DIV", [a, b], op.output)


@lowering(Maximum, Minimum)
def extremum(op: Binary, g: Builder) -> Tensor:
    # The kernel compares stored values. Requantising keeps their order, so it can come first.
    operands = [requantize(g, x, op.output) for x in (op.a, op.b)]
    return g.emit(op.name, broadcast_beyond(g, operands, op.output.shape, 5), op.output)


@lowering(Pow)
def power(op: Pow, g: Builder) -> Tensor:
    return g.emit("POW", broadcast_beyond(g, [op.a, op.b], op.output.shape, 4), op.output)


@lowering(Prelu)
def prelu(op: Prelu, g: Builder) -> Tensor:
    alpha, rank = op.b, len(op.output.shape)
    padded = (1,) * (rank - alpha.rank) + alpha.shape
    if g.is_constant(alpha) and rank > 1 and padded[0] == 1:  # MLIR's importer wants no batch axis in it
        alpha = reshape(g, alpha, padded[1:])
    operands = [broadcast(g, op.a, op.output.shape), alpha]  # TFLite broadcasts alpha alone
    return g.emit("PRELU", broadcast_beyond(g, operands, op.output.shape, 4), op.output)
