"""Mathematical functions of each element of one tensor."""

import numpy as np

from harness.ir import Tensor
from harness.ir.ops.elementwise import Abs, Exp, Floor, Log, Neg, Rsqrt, Sin, Sqrt, Unary
from harness.reference.machine import Machine
from harness.reference.ops import kernel

_FUNCTIONS: dict[type[Unary], np.ufunc] = {
    Abs: np.absolute,
    Neg: np.negative,
    Floor: np.floor,
    Exp: np.exp,
    Log: np.log,
    Sin: np.sin,
    Sqrt: np.sqrt,
}


@kernel(*_FUNCTIONS)
def function(op: Unary, m: Machine) -> Tensor:
    return m.store(_FUNCTIONS[type(op)](m.load(op.input)), op.output)


@kernel(Rsqrt)
def rsqrt(op: Rsqrt, m: Machine) -> Tensor:
    x = m.real(op.input)
    y = 1 / np.sqrt(x)
    if op.output.kind.is_quantized:
        y = np.where(x < 0, np.inf, y)  # there is no quantised NaN, and the runtime gives the greatest value
    return m.store(m.from_real(y, op.output), op.output)
