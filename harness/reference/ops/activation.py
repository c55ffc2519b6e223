"""Activation functions as operations of their own. A quantised one is the real function, rounded once."""

import math

import numpy as np

from harness.ir import Tensor
from harness.ir.ops.activation import Elu, Gelu, HardSwish, Logistic, Rectifier, Relu, Relu1, Relu6, Tanh
from harness.reference.error_function import erfc
from harness.reference.machine import Machine
from harness.reference.ops import kernel


@kernel(Relu, Relu1, Relu6)
def rectifier(op: Rectifier, m: Machine) -> Tensor:
    # The plain machine's clamp, since a fault in fused activations spares one that stands alone.
    return m.store(Machine.activate(m, m.rescaled(op.input, op.output), op.clamp, op.output), op.output)


@kernel(Logistic)
def logistic(op: Logistic, m: Machine) -> Tensor:
    x = m.real(op.input)
    return m.store(m.from_real(1 / (1 + np.exp(-x)), op.output), op.output)


@kernel(Tanh)
def tanh(op: Tanh, m: Machine) -> Tensor:
    return m.store(m.from_real(np.tanh(m.real(op.input)), op.output), op.output)


@kernel(HardSwish)
def hard_swish(op: HardSwish, m: Machine) -> Tensor:
    x = m.real(op.input)
    return m.store(m.from_real(x * np.clip(x + 3, 0, 6) / 6, op.output), op.output)


@kernel(Gelu)
def gelu(op: Gelu, m: Machine) -> Tensor:
    x = m.real(op.input)
    if op.approximate:
        share = (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2
    else:  # NumPy has no error function
        share = erfc(-x / math.sqrt(2)) / 2
    return m.store(m.from_real(x * share, op.output), op.output)


@kernel(Elu)
def elu(op: Elu, m: Machine) -> Tensor:
    x = m.real(op.input)
    # `fmin` drops the NaN that an alpha of 0 makes of an exponential that overflowed.
    return m.store(m.from_real(np.maximum(0, x) + np.fmin(0, op.alpha * np.expm1(x)), op.output), op.output)
