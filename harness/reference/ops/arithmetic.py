"""Element-wise operations on two broadcast tensors."""

import numpy as np

from harness.ir import Tensor
from harness.ir.ops.arithmetic import Add, Div, Maximum, Minimum, Mul, Pow, Prelu, Sub
from harness.reference.machine import Machine
from harness.reference.ops import kernel


@kernel(Add)
def add(op: Add, m: Machine) -> Tensor:
    return m.store(m.from_sum(op.a, op.b, +1, op.output), op.output, op.activation)


@kernel(Sub)
def sub(op: Sub, m: Machine) -> Tensor:
    return m.store(m.from_sum(op.a, op.b, -1, op.output), op.output, op.activation)


@kernel(Mul)
def mul(op: Mul, m: Machine) -> Tensor:
    product = m.from_accumulator(m.centered(op.a) * m.centered(op.b), op.a.scale * op.b.scale, op.output)
    return m.store(product, op.output, op.activation)


@kernel(Div)
def div(op: Div, m: Machine) -> Tensor:
    a, b = m.numbers(op.a), m.numbers(op.b)
    # NNAPI leaves an integer divided by 0 undefined, and AOSP's runtime gives 0.
    quotient = np.where(b == 0, 0, a // b) if op.a.kind.is_integer else m.from_real(a / b, op.output)
    return m.store(quotient, op.output, op.activation)


@kernel(Maximum)
def maximum(op: Maximum, m: Machine) -> Tensor:
    return m.store(np.maximum(m.rescaled(op.a, op.output), m.rescaled(op.b, op.output)), op.output)


@kernel(Minimum)
def minimum(op: Minimum, m: Machine) -> Tensor:
    return m.store(np.minimum(m.rescaled(op.a, op.output), m.rescaled(op.b, op.output)), op.output)


@kernel(Pow)
def power(op: Pow, m: Machine) -> Tensor:
    return m.store(m.from_real(np.power(m.real(op.a), m.real(op.b)), op.output), op.output)


@kernel(Prelu)
def prelu(op: Prelu, m: Machine) -> Tensor:
    x, alpha = m.centered(op.a), m.centered(op.b)
    above = m.from_accumulator(x, op.a.scale, op.output)
    below = m.from_accumulator(alpha * x, op.a.scale * op.b.scale, op.output)
    return m.store(np.where(x >= 0, above, below), op.output)
