"""Normalisations to a variance of 1, with a learnt scale and bias."""

import math

import numpy as np

from harness.ir import Array, Tensor
from harness.ir.attributes import Layout
from harness.ir.ops.standardization import (
    GroupNormalization,
    LayerNormalization,
    RmsNormalization,
    Standardization,
    TrailingNormalization,
)
from harness.reference.machine import Machine
from harness.reference.ops import kernel


@kernel(LayerNormalization, RmsNormalization)
def trailing_normalization(op: TrailingNormalization, m: Machine) -> Tensor:
    shape = op.input.shape
    rows = m.centered(op.input).reshape(*shape[: op.axis], math.prod(shape[op.axis :]))
    return m.store(_affine(_standardized(rows, op, m).reshape(shape), op, m), op.output)


@kernel(GroupNormalization)
def group_normalization(op: GroupNormalization, m: Machine) -> Tensor:
    shape = op.input.shape
    pixels = math.prod(shape[2:] if op.layout is Layout.NCHW else shape[1:-1])
    image = m.centered(op.input).reshape(op.layout.join(shape[0], 1, pixels, shape[op.channel_axis]))
    planes = m.to_nhwc(image, op.layout).transpose(0, 3, 1, 2)
    rows = planes.reshape(shape[0], op.groups, math.prod(shape[1:]) // op.groups)
    y = _standardized(rows, op, m).reshape(planes.shape).transpose(0, 2, 3, 1)
    return m.store(m.from_nhwc(_affine(y, op, m), op.layout).reshape(shape), op.output)


def _standardized(rows: Array, op: Standardization, m: Machine) -> Array:
    def mean(terms: Array) -> Array:
        return np.asarray(m.sum(terms, -1, keepdims=True) / rows.shape[-1])

    center = 0 if isinstance(op, RmsNormalization) else mean(rows)
    if not op.input.kind.is_quantized:
        return np.asarray((rows - center) / np.sqrt(mean(np.square(rows - center)) + op.epsilon))
    variance = np.maximum(mean(rows * rows) - center * center, 0)  # in steps, whose sums are exact
    return np.asarray((rows - center) / np.sqrt(variance + op.epsilon / op.input.scale**2))


def _affine(x: Array, op: Standardization, m: Machine) -> Array:
    def real(learnt: Tensor) -> Array:
        return m.real(learnt) * learnt.scale if learnt.kind.is_integer else m.real(learnt)

    if op.scale is not None:
        x = x * real(op.scale)
    if op.bias is not None:
        x = x + real(op.bias)
    # Equal elements with an epsilon of 0 give NaN, which a quantised type lacks.
    return m.from_real(np.nan_to_num(x) if op.output.kind.is_quantized else x, op.output)
