"""Comparisons, boolean operations and selection."""

from harness.formats.onnx.builder import Builder
from harness.formats.onnx.exporter import lowering
from harness.formats.onnx.helpers import cast
from harness.ir import Tensor
from harness.ir.ops.arithmetic import Binary
from harness.ir.ops.logic import (
    Equal,
    Greater,
    GreaterEqual,
    Less,
    LessEqual,
    LogicalAnd,
    LogicalNot,
    LogicalOr,
    NotEqual,
    Select,
)
from harness.ir.signature import BOOL8, I32

_OPERATORS: dict[type[Binary], str] = {
    Equal: "Equal",
    LogicalAnd: "And",
    LogicalOr: "Or",
    Less: "Less",
    LessEqual: "LessOrEqual",
    Greater: "Greater",
    GreaterEqual: "GreaterOrEqual",
}


@lowering(Equal, LogicalAnd, LogicalOr, any_extent=True)
def predicate(op: Binary, g: Builder) -> Tensor:
    return g.emit(_OPERATORS[type(op)], [op.a, op.b], op.output)


@lowering(Less, LessEqual, Greater, GreaterEqual, any_extent=True)
def ordering(op: Binary, g: Builder) -> Tensor:
    operands = [cast(g, x, I32) if x.kind is BOOL8 else x for x in (op.a, op.b)]  # ONNX orders no booleans
    return g.emit(_OPERATORS[type(op)], operands, op.output)


@lowering(NotEqual, any_extent=True)
def not_equal(op: NotEqual, g: Builder) -> Tensor:
    return g.helper("Not", [g.helper("Equal", [op.a, op.b], op.output)], op.output)


@lowering(LogicalNot, any_extent=True)
def logical_not(op: LogicalNot, g: Builder) -> Tensor:
    return g.emit("Not", [op.input], op.output)


@lowering(Select, any_extent=True)
def select(op: Select, g: Builder) -> Tensor:
    return g.emit("Where", [op.condition, op.a, op.b], op.output)
