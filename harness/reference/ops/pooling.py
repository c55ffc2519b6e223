"""Pooling over a sliding window."""

import numpy as np

from harness.ir import Tensor
from harness.ir.ops.pooling import AveragePool2D, L2Pool2D, MaxPool2D
from harness.reference.machine import Machine
from harness.reference.ops import kernel

_WINDOW = (-2, -1)


@kernel(AveragePool2D)
def average_pool_2d(op: AveragePool2D, m: Machine) -> Tensor:
    image = m.to_nhwc(m.centered(op.input), op.layout)
    total = m.window_sum(image, op.window)
    count = m.pool_divisor(image, op.window)
    if op.input.type.is_quantized_like(op.output):
        # The stored values are what gets rounded, so the zero point goes back in before the division.
        mean = m.divide(total + count * op.output.zero_point, count)
    else:
        mean = m.from_real(total * op.input.scale / count, op.output)
    return m.store(m.from_nhwc(mean, op.layout), op.output, op.activation)


@kernel(L2Pool2D)
def l2_pool_2d(op: L2Pool2D, m: Machine) -> Tensor:
    image = m.to_nhwc(m.real(op.input), op.layout)
    squares = m.window_sum(np.square(image), op.window)
    root = np.sqrt(m.divide(squares, m.pool_divisor(image, op.window)))
    return m.store(m.from_nhwc(m.from_real(root, op.output), op.layout), op.output, op.activation)


@kernel(MaxPool2D)
def max_pool_2d(op: MaxPool2D, m: Machine) -> Tensor:
    image = m.to_nhwc(m.load(op.input), op.layout)
    lowest = -np.inf if op.input.kind.is_float else op.input.kind.bounds[0]
    greatest = m.patches(image, op.window, lowest).max(axis=_WINDOW)
    return m.store(m.from_nhwc(greatest, op.layout), op.output, op.activation)
