"""Operations that change, make or report a shape, and move no element."""

import numpy as np

from harness.ir import Tensor
from harness.ir.ops.shaping import ExpandDims, Fill, Rank, Reshape, Squeeze
from harness.reference.machine import Machine
from harness.reference.ops import kernel


@kernel(Reshape, Squeeze, ExpandDims)
def reshape(op: Reshape | Squeeze | ExpandDims, m: Machine) -> Tensor:
    return m.store(m.load(op.input).reshape(op.output.shape), op.output)


@kernel(Fill)
def fill(op: Fill, m: Machine) -> Tensor:
    return m.store(np.full(op.output.shape, m.load(op.value)), op.output)


@kernel(Rank)
def rank(op: Rank, m: Machine) -> Tensor:
    return m.store(op.input.rank, op.output)
