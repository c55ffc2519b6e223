"""Matrix products."""

import numpy as np

from harness.ir import Array, Tensor
from harness.ir.ops.linear import BatchMatmul, FullyConnected
from harness.ir.signature import F16
from harness.reference.fast_paths import for_products
from harness.reference.machine import Machine
from harness.reference.ops import kernel


@kernel(FullyConnected)
def fully_connected(op: FullyConnected, m: Machine) -> Tensor:
    m = for_products(m, op.input, op.weights, op.bias)
    rows = m.centered(op.input).reshape(-1, op.weights.shape[1])
    stage = m.output_stage(op.bias, op.input.scale * op.weights.scale, op.output, op.activation)
    return Tensor(op.output, stage(m.matmul(rows, m.centered(op.weights).T)))


@kernel(BatchMatmul)
def batch_matmul(op: BatchMatmul, m: Machine) -> Tensor:
    a, b = (
        m.centered(x).swapaxes(-2, -1) if transposed else m.centered(x)
        for x, transposed in ((op.a, op.transpose_a), (op.b, op.transpose_b))
    )
    total = _half_matmul(a, b) if op.a.kind is F16 and a.shape[-1] else m.matmul(a, b)
    return m.store(m.from_accumulator(total, op.a.scale * op.b.scale, op.output), op.output)


def _half_matmul(a: Array, b: Array) -> Array:
    """The runtime rounds each product and partial sum to float16, which soon exceeds the tolerance."""
    a, b = a.astype(np.float16), b.astype(np.float16)
    return np.asarray(sum(a[..., :, k, None] * b[..., None, k, :] for k in range(a.shape[-1])))
