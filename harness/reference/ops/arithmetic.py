"""Element-wise operations on two broadcast tensors."""

import numpy as np

from harness.ir import Tensor
from harness.ir.ops.arithmetic import Add, Maximum
from harness.reference.machine import Machine
from harness.reference.ops import kernel


@kernel(Add)
def add(op: Add, m: Machine) -> Tensor:
    return m.store(m.from_sum(op.a, op.b, +1, op.output), op.output, op.activation)


@kernel(Maximum)
def maximum(op: Maximum, m: Machine) -> Tensor:
    return m.store(np.maximum(m.rescaled(op.a, op.output), m.rescaled(op.b, op.output)), op.output)
