"""Operations that carry each element along axes: as copies, or into a running sum."""

import numpy as np

from harness.ir import Tensor
from harness.ir.ops.spreading import BroadcastTo, Cumsum
from harness.reference.machine import Machine
from harness.reference.ops import kernel


@kernel(BroadcastTo)
def broadcast_to(op: BroadcastTo, m: Machine) -> Tensor:
    return m.store(np.broadcast_to(m.load(op.input), op.output.shape).copy(), op.output)


@kernel(Cumsum)
def cumsum(op: Cumsum, m: Machine) -> Tensor:
    order = np.s_[:: -1 if op.reverse else 1]
    terms = np.moveaxis(m.centered(op.input), op.axis, 0)[order]
    before = np.concatenate([np.zeros_like(terms[:1]), terms[:-1].cumsum(0)])
    # The last step is the machine's, so that a fault in its sums reaches each of these.
    sums = np.moveaxis(m.sum(np.stack([before] if op.exclusive else [before, terms]), 0)[order], 0, op.axis)
    return m.store(
        m.from_real(sums * op.input.scale, op.output) if op.input.kind.is_quantized else sums, op.output
    )
