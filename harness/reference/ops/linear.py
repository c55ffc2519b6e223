"""Matrix products."""

import numpy as np

from harness.ir import Array, Tensor
from harness.ir.ops.linear import BatchMatmul, FullyConnected
from harness.ir.signature import F16
from harness.reference.fast_paths import for_products
from harness.reference.machine import Machine
from harness.reference.ops import kernel
from harness.reference.weights import channel_scales, dequantized, is_integral, terms


@kernel(FullyConnected)
def fully_connected(op: FullyConnected, m: Machine) -> Tensor:
    x, weights, bias = terms(m, op.input, op.weights, op.bias, 0, op.output)
    m = for_products(m, x, weights, bias, op.output)
    rows = m.centered(x).reshape(-1, weights.shape[1])
    stage = m.output_stage(bias, x.scale * channel_scales(m, weights, 0), op.output, op.activation)
    return Tensor(op.output, stage(m.matmul(rows, m.centered(weights).T)))


@kernel(BatchMatmul)
def batch_matmul(op: BatchMatmul, m: Machine) -> Tensor:
    in_integers = is_integral(op.a, op.b, op.channel_axis, op.output)
    operands = (op.a, op.b) if in_integers else (dequantized(m, op.a), dequantized(m, op.b))
    a, b = (
        m.centered(x).swapaxes(-2, -1) if transposed else m.centered(x)
        for x, transposed in zip(operands, (op.transpose_a, op.transpose_b), strict=True)
    )
    total = _half_matmul(a, b) if op.b.kind is F16 and a.shape[-1] else m.matmul(a, b)
    if not in_integers:
        return m.store(m.from_real(total, op.output), op.output)
    scales = op.a.scale * channel_scales(m, op.b, op.channel_axis)
    return m.store(m.from_accumulator(total, scales, op.output), op.output)


def _half_matmul(a: Array, b: Array) -> Array:
    """The runtime rounds each product and partial sum to float16, which soon exceeds the tolerance."""
    a, b = a.astype(np.float16), b.astype(np.float16)
    return np.asarray(sum(a[..., :, k, None] * b[..., None, k, :] for k in range(a.shape[-1])))
