"""Conversions between element types."""

import numpy as np

from harness.ir import Tensor
from harness.ir.ops.conversion import Cast, Dequantize, Quantize
from harness.reference.machine import Machine
from harness.reference.ops import kernel


@kernel(Cast)
def cast(op: Cast, m: Machine) -> Tensor:
    values = m.load(op.input)
    if op.input.kind.is_float and not op.output.kind.is_float:
        values = m.saturate(m.round(np.trunc(values)), op.output)
    return m.store(values, op.output)


@kernel(Quantize)
def quantize(op: Quantize, m: Machine) -> Tensor:
    # The runtime divides in float32, where 0.25 is a tie between two steps of 0.1.
    steps = (m.load(op.input) / op.output.scale).astype(np.float32)
    return m.store(m.round(steps) + op.output.zero_point, op.output)


@kernel(Dequantize)
def dequantize(op: Dequantize, m: Machine) -> Tensor:
    return m.store(m.real(op.input), op.output)
