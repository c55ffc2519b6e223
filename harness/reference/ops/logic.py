"""Comparisons, boolean operations and selection."""

import numpy as np

from harness.ir import Array, Tensor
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
from harness.reference.machine import Machine
from harness.reference.ops import kernel

_PREDICATES: dict[type[Binary], np.ufunc] = {
    Equal: np.equal,
    NotEqual: np.not_equal,
    Less: np.less,
    LessEqual: np.less_equal,
    Greater: np.greater,
    GreaterEqual: np.greater_equal,
    LogicalAnd: np.logical_and,
    LogicalOr: np.logical_or,
}


@kernel(*_PREDICATES)
def predicate(op: Binary, m: Machine) -> Tensor:
    return m.store(_PREDICATES[type(op)](_comparable(op.a, m), _comparable(op.b, m)), op.output)


def _comparable(x: Tensor, m: Machine) -> Array:
    # The runtime dequantises to float32, where 5 steps of 0.1 equal 1 step of 0.5.
    return m.real(x).astype(np.float32) if x.kind.is_quantized else m.load(x)


@kernel(LogicalNot)
def logical_not(op: LogicalNot, m: Machine) -> Tensor:
    return m.store(np.logical_not(m.load(op.input)), op.output)


@kernel(Select)
def select(op: Select, m: Machine) -> Tensor:
    a, b = m.rescaled(op.a, op.output), m.rescaled(op.b, op.output)
    return m.store(np.where(m.load(op.condition), a, b), op.output)
