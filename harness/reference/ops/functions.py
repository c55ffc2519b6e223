"""Element-wise functions that NNAPI lacks. A quantised one is the real function, rounded once."""

from collections.abc import Callable

import numpy as np

from harness.ir import Array, Tensor
from harness.ir.ops import functions as ops
from harness.ir.ops.elementwise import Unary
from harness.reference.error_function import erf
from harness.reference.machine import Machine
from harness.reference.ops import kernel

_FUNCTIONS: dict[type[Unary], Callable[[Array], Array]] = {
    ops.Erf: erf,
    ops.Cos: np.cos,
    ops.Reciprocal: np.reciprocal,
    ops.Softplus: lambda x: np.logaddexp(0, x),
    ops.Silu: lambda x: x / (1 + np.exp(-x)),
}
_STEPS: dict[type[Unary], np.ufunc] = {ops.Ceil: np.ceil, ops.Round: np.rint, ops.Sign: np.sign}


def _dequantized(x: Tensor, m: Machine) -> Array:
    """For a function that jumps. Ten steps of 0.1 are 1 in float32, and just above it in float64."""
    return m.real(x).astype(np.float32).astype(np.float64) if x.kind.is_quantized else m.load(x)


@kernel(*_FUNCTIONS)
def function(op: Unary, m: Machine) -> Tensor:
    return m.store(m.from_real(_FUNCTIONS[type(op)](m.real(op.input)), op.output), op.output)


@kernel(*_STEPS)
def step_function(op: Unary, m: Machine) -> Tensor:
    return m.store(m.from_real(_STEPS[type(op)](_dequantized(op.input, m)), op.output), op.output)


@kernel(ops.LeakyRelu)
def leaky_relu(op: ops.LeakyRelu, m: Machine) -> Tensor:
    x = m.real(op.input)
    return m.store(m.from_real(np.where(x < 0, op.alpha * x, x), op.output), op.output)


@kernel(ops.HardSigmoid)
def hard_sigmoid(op: ops.HardSigmoid, m: Machine) -> Tensor:
    return m.store(m.from_real(np.clip(op.alpha * m.real(op.input) + op.beta, 0, 1), op.output), op.output)


@kernel(ops.SquaredDifference)
def squared_difference(op: ops.SquaredDifference, m: Machine) -> Tensor:
    return m.store(m.from_real(np.square(m.numbers(op.a) - m.numbers(op.b)), op.output), op.output)


@kernel(ops.FloorMod)
def floor_mod(op: ops.FloorMod, m: Machine) -> Tensor:
    remainder = np.mod(_dequantized(op.a, m), _dequantized(op.b, m))
    if op.output.kind.is_quantized:  # it has no NaN, so a divisor of 0 gives 0, as for integers
        remainder = np.nan_to_num(remainder)
    return m.store(m.from_real(remainder, op.output), op.output)
