"""Operations that scale each element by a statistic of its neighbours."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from harness.ir import Array, Tensor
from harness.ir.ops.normalization import (
    InstanceNormalization,
    L2Normalization,
    LocalResponseNormalization,
    LogSoftmax,
    Softmax,
)
from harness.reference.machine import Machine
from harness.reference.ops import kernel
from harness.reference.ops.reduction import stepwise, total

_LEAST_NORM = 1e-6
_PIXELS = (1, 2)


@kernel(Softmax)
def softmax(op: Softmax, m: Machine) -> Tensor:
    x = m.real(op.input)
    weights = np.exp((x - x.max(op.axis, keepdims=True, initial=-np.inf)) * op.beta)
    return m.store(m.from_real(weights / m.sum(weights, op.axis, keepdims=True), op.output), op.output)


@kernel(LogSoftmax)
def log_softmax(op: LogSoftmax, m: Machine) -> Tensor:
    def formula(x: Array) -> Array:
        logits = (x - x.max(op.axis, keepdims=True, initial=-np.inf)) * op.beta
        return np.asarray(logits - np.log(total(np.exp(logits), (op.axis,), m)))

    return m.store(
        m.from_real(stepwise(formula, m.real(op.input), (op.axis,), op.input), op.output), op.output
    )


@kernel(L2Normalization)
def l2_normalization(op: L2Normalization, m: Machine) -> Tensor:
    x = m.centered(op.input)  # a scale would cancel out
    norm = np.sqrt(m.sum(x * x, op.axis, keepdims=True))
    return m.store(m.from_real(x / np.maximum(norm, _LEAST_NORM), op.output), op.output)


@kernel(LocalResponseNormalization)
def local_response_normalization(op: LocalResponseNormalization, m: Machine) -> Tensor:
    x = m.real(op.input)
    radius = min(op.radius, x.shape[op.axis] - 1)
    squares = m.pad(x * x, [(radius, radius) if axis == op.axis else (0, 0) for axis in range(x.ndim)], 0)
    sqr_sum = m.sum(sliding_window_view(squares, 2 * radius + 1, op.axis), -1)
    return m.store(m.from_real(x / np.power(op.bias + op.alpha * sqr_sum, op.beta), op.output), op.output)


@kernel(InstanceNormalization)
def instance_normalization(op: InstanceNormalization, m: Machine) -> Tensor:
    def formula(x: Array) -> Array:
        count = x.shape[1] * x.shape[2]
        deviation = x - total(x, _PIXELS, m) / count
        variance = total(deviation * deviation, _PIXELS, m) / count
        sigma = np.sqrt(variance.astype(np.float64) + op.epsilon).astype(x.dtype)
        return np.asarray(deviation * op.gamma / sigma + op.beta)

    image = m.to_nhwc(m.real(op.input), op.layout)
    result = m.from_real(stepwise(formula, image, _PIXELS, op.input), op.output)
    return m.store(m.from_nhwc(result, op.layout), op.output)
