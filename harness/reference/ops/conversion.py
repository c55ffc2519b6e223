"""Conversions between element types."""

import numpy as np

from harness.ir import Array, Tensor, TensorType
from harness.ir.ops.conversion import Cast, Dequantize, Quantize
from harness.ir.signature import BOOL8, I64
from harness.reference.machine import Machine
from harness.reference.ops import kernel


@kernel(Cast)
def cast(op: Cast, m: Machine) -> Tensor:
    values = m.load(op.input)
    if op.input.kind.is_float and not op.output.kind.is_float:
        values = values != 0 if op.output.kind is BOOL8 else _truncated(values, op.output, m)
    return m.store(values, op.output)


def _truncated(real: Array, out: TensorType, m: Machine) -> Array:
    if out.kind is not I64:
        return m.saturate(m.round(np.trunc(real)), out)
    # `round` stops at 2 ** 52, and no float64 is the greatest int64.
    low, high = out.kind.bounds
    inside = np.where(np.abs(real) < high, real, 0).astype(np.int64)
    return np.select([real >= high, real <= low], [high, low], inside)


@kernel(Quantize)
def quantize(op: Quantize, m: Machine) -> Tensor:
    out, blocks = op.output, op.output.blocks
    scale = blocks.spread(blocks.scales, out.shape) if blocks else out.scale
    zero_point = blocks.spread(blocks.zero_points, out.shape) if blocks else out.zero_point
    # The runtime divides in float32, where 0.25 is a tie between two steps of 0.1.
    steps = (m.real(op.input) / scale).astype(np.float32)
    return m.store(m.round(steps) + zero_point, out)


@kernel(Dequantize)
def dequantize(op: Dequantize, m: Machine) -> Tensor:
    return m.store(m.real(op.input), op.output)
