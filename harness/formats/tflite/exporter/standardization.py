"""Normalisations to a variance of 1, as the arithmetic that converters write for them."""

import math
from collections.abc import Sequence

from harness.formats.tflite.builder import Builder
from harness.formats.tflite.exporter import lowering
from harness.formats.tflite.formulas import Value, real
from harness.formats.tflite.helpers import cast, widened
from harness.ir import Tensor
from harness.ir.ops.standardization import (
    GroupNormalization,
    LayerNormalization,
    RmsNormalization,
    Standardization,
    TrailingNormalization,
)


@lowering(LayerNormalization, RmsNormalization)
def trailing_normalization(op: TrailingNormalization, g: Builder) -> Tensor:
    shape = op.input.shape
    rows = real(g, op.input).reshape(*shape[: op.axis], math.prod(shape[op.axis :]))
    return _affine(_standardized(rows, [op.axis], op).reshape(*shape), op, 0)


@lowering(GroupNormalization)
def group_normalization(op: GroupNormalization, g: Builder) -> Tensor:
    x, shape, axis = real(g, op.input), op.input.shape, op.channel_axis
    members = math.prod(shape[axis:]) // op.groups
    if axis == 1:
        y = _standardized(x.reshape(shape[0], op.groups, members), [2], op)
    else:
        y = _standardized(x.reshape(shape[0], math.prod(shape[1:-1]), op.groups, members), [1, 3], op)
    return _affine(y.reshape(*shape), op, len(shape) - 1 - axis)


def _standardized(x: Value, axes: Sequence[int], op: Standardization) -> Value:
    wide = Value(x.g, widened(x.g, x.tensor))
    deviation = wide if isinstance(op, RmsNormalization) else wide - wide.reduce("MEAN", axes)
    y = deviation * ((deviation * deviation).reduce("MEAN", axes) + op.epsilon).apply("RSQRT")
    return Value(x.g, cast(x.g, y.tensor, x.tensor.type))


def _affine(x: Value, op: Standardization, axes_after: int) -> Tensor:
    for operator, learnt in (("MUL", op.scale), ("ADD", op.bias)):
        if learnt is not None:
            x = x.apply(operator, real(x.g, learnt).reshape(*learnt.shape, *[1] * axes_after))
    return x.stored(op.output)
