"""Normalisations to a variance of 1, with a learnt scale and bias."""

import math

import numpy as np

from harness.ir import Array, Tensor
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
    rows = m.real(op.input).reshape(*shape[: op.axis], math.prod(shape[op.axis :]))
    return m.store(_affine(_standardized(rows, op, m).reshape(shape), op, m), op.output)


@kernel(GroupNormalization)
def group_normalization(op: GroupNormalization, m: Machine) -> Tensor:
    x = np.moveaxis(m.real(op.input), op.channel_axis, 1)
    rows = x.reshape(len(x), op.groups, math.prod(x.shape[1:]) // op.groups)
    channels_last = np.moveaxis(_standardized(rows, op, m).reshape(x.shape), 1, -1)
    return m.store(np.moveaxis(_affine(channels_last, op, m), -1, op.channel_axis), op.output)


def _standardized(rows: Array, op: Standardization, m: Machine) -> Array:
    def mean(terms: Array) -> Array:
        return np.asarray(m.sum(terms, -1, keepdims=True) / rows.shape[-1])

    deviation = rows if isinstance(op, RmsNormalization) else rows - mean(rows)
    return np.asarray(deviation / np.sqrt(mean(deviation * deviation) + op.epsilon))


def _affine(x: Array, op: Standardization, m: Machine) -> Array:
    def real(learnt: Tensor) -> Array:
        return m.real(learnt) * learnt.scale if learnt.kind.is_integer else m.real(learnt)

    if op.scale is not None:
        x = x * real(op.scale)
    if op.bias is not None:
        x = x + real(op.bias)
    # Equal elements with an epsilon of 0 give NaN, which a quantised type lacks.
    return m.from_real(np.nan_to_num(x) if op.output.kind.is_quantized else x, op.output)
