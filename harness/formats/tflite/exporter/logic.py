"""Comparisons, boolean operations and selection."""

import math

from harness.formats.tflite.builder import Builder, NotInTFLite
from harness.formats.tflite.exporter import lowering
from harness.formats.tflite.helpers import broadcast_beyond, requantize, with_scale
from harness.ir import Tensor
from harness.ir.ops.arithmetic import Binary
from harness.ir.ops.logic import (
    Equal,
    Greater,
    GreaterEqual,
    Less,
    LessEqual,
    LogicalAnd,
    LogicalOr,
    NotEqual,
    Predicate,
    Select,
)
from harness.ir.signature import BOOL8, I16

_MOST_BROADCAST_AXES = 4
_COMPARED_UNIT = 1 / 256  # TFLite rounds quantised operands to multiples of this before it compares them
_LEAST_SCALE = 2.0**-30

# TFLite does not order booleans: the operand to negate, and the operator that then joins the two.
_BOOLEAN_ORDER = {
    "LESS": (0, "LOGICAL_AND"),
    "LESS_EQUAL": (0, "LOGICAL_OR"),
    "GREATER": (1, "LOGICAL_AND"),
    "GREATER_EQUAL": (1, "LOGICAL_OR"),
}


@lowering(Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual)
def comparison(op: Predicate, g: Builder) -> Tensor:
    operands = broadcast_beyond(g, _magnified(g, op.a, op.b), op.output.shape, _MOST_BROADCAST_AXES)
    if op.a.kind is not BOOL8 or op.name not in _BOOLEAN_ORDER:
        return g.emit(op.name, operands, op.output)
    negated, operator = _BOOLEAN_ORDER[op.name]
    operands[negated] = g.stand_in("LOGICAL_NOT", [operands[negated]], operands[negated].type)
    return g.stand_in(operator, operands, op.output)


def _magnified(g: Builder, a: Tensor, b: Tensor) -> list[Tensor]:
    """Both scales times one power of two, which keeps every order.

    The kernel aborts on a scale of 1 or more, and tells values apart best just below that.
    """
    if a.kind is I16 and a.scale != b.scale:
        raise NotInTFLite("TFLite compares the stored values of int16, so it needs equal scales")
    least = 0 if a.kind is I16 else _COMPARED_UNIT
    if not a.kind.is_quantized or (a.scale == b.scale and least <= a.scale < 1):
        return [a, b]
    _, exponent = math.frexp(max(a.scale, b.scale))
    return [with_scale(g, x, max(math.ldexp(x.scale, -exponent), _LEAST_SCALE)) for x in (a, b)]


@lowering(LogicalAnd, LogicalOr)
def connective(op: Binary, g: Builder) -> Tensor:
    return g.emit(
        op.name, broadcast_beyond(g, [op.a, op.b], op.output.shape, _MOST_BROADCAST_AXES), op.output
    )


@lowering(Select)
def select(op: Select, g: Builder) -> Tensor:
    operator = "SELECT" if op.condition.shape == op.a.shape == op.b.shape else "SELECT_V2"
    return g.emit(operator, [op.condition, *(requantize(g, x, op.output) for x in (op.a, op.b))], op.output)
