"""Mathematical functions of each element of one tensor."""

import numpy as np

from harness.ir import Tensor
from harness.ir.ops.elementwise import Abs, Exp, Floor, Log, Neg, Rsqrt, Sin, Sqrt, Unary
from harness.reference.machine import Machine
from harness.reference.ops import kernel

_FUNCTIONS: dict[type[Unary], np.ufunc] = {
    Abs: np.absolute,
    Neg: np.negative,
    Exp: np.exp,
    Log: np.log,
    Sin: np.sin,
    Sqrt: np.sqrt,
}


@kernel(*_FUNCTIONS)
def function(op: Unary, m: Machine) -> Tensor:
    return m.store(m.from_real(_FUNCTIONS[type(op)](m.numbers(op.input)), op.output), op.output)


@kernel(Floor)
def floor(op: Floor, m: Machine) -> Tensor:
    # Ten steps of 0.7 are 7 in float32, and just below it in float64.
    x = m.real(op.input).astype(np.float32).astype(np.float64)
    return m.store(m.from_real(np.floor(x), op.output), op.output)


@kernel(Rsqrt)
def rsqrt(op: Rsqrt, m: Machine) -> Tensor:
    x = m.real(op.input)
    y = 1 / np.sqrt(x)
    if op.output.kind.is_quantized:
        y = np.where(x < 0, np.inf, y)  # there is no quantised NaN, and the runtime gives the greatest value
    return m.store(m.from_real(y, op.output), op.output)
