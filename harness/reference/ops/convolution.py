"""Convolutions. Every kind, float or quantised, shares one core, which works on centred values."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from harness.ir import Array, Tensor
from harness.ir.attributes import Window
from harness.ir.ops.convolution import Conv2D, Convolution, DepthwiseConv2D, GroupedConv2D, TransposeConv2D
from harness.reference.fast_paths import for_products
from harness.reference.machine import Machine
from harness.reference.ops import kernel
from harness.reference.weights import channel_scales, terms

C = TypeVar("C", bound=Convolution)

# The core takes a few rows at a time, since a copy of every patch can be many times the size of the image.
_BAND_ELEMENTS = 1 << 18  # of 8 bytes


@kernel(Conv2D)
def conv_2d(op: Conv2D, m: Machine) -> Tensor:
    op, m = _prepared(op, m)
    return _convolve(op, m, _patches(op, m), partial(_dense, m, m.centered(op.filter)))


@kernel(DepthwiseConv2D)
def depthwise_conv_2d(op: DepthwiseConv2D, m: Machine) -> Tensor:
    op, m = _prepared(op, m)
    weights = m.centered(op.filter).reshape(*op.window.size, -1, op.multiplier)
    return _convolve(op, m, _patches(op, m), lambda patches: m.weighted_sum(patches, weights))


@kernel(GroupedConv2D)
def grouped_conv_2d(op: GroupedConv2D, m: Machine) -> Tensor:
    op, m = _prepared(op, m)
    return _convolve(op, m, _patches(op, m), partial(_dense, m, m.centered(op.filter), groups=op.groups))


@kernel(TransposeConv2D)
def transpose_conv_2d(op: TransposeConv2D, m: Machine) -> Tensor:
    """A full convolution, with the filter turned round, of the image with its pixels a stride apart."""
    op, m = _prepared(op, m)
    image = m.to_nhwc(m.centered(op.input), op.layout)
    batches, height, width, channels = image.shape
    (rows, columns), (stride_y, stride_x) = op.window.size, op.window.stride
    spread = np.zeros(
        (batches, (height - 1) * stride_y + 1, (width - 1) * stride_x + 1, channels), image.dtype
    )
    spread[:, ::stride_y, ::stride_x] = image

    (top, bottom), (left, right) = m.padding(op.window)
    full = (rows - 1, rows - 1 - min(bottom, 0)), (columns - 1, columns - 1 - min(right, 0))
    patches = m.patches(spread, Window(op.window.size, (1, 1), full), m.blank(op.input))
    _, out_height, out_width, _ = op.layout.split(op.output.shape)
    cropped = patches[:, top : top + out_height, left : left + out_width]
    return _convolve(op, m, cropped, partial(_dense, m, m.centered(op.filter)[:, ::-1, ::-1]))


def _prepared(op: C, m: Machine) -> tuple[C, Machine]:
    x, weights, bias = terms(m, op.input, op.filter, op.bias, op.channel_axis, op.output)
    if weights is not op.filter:
        op = replace(op, input=x, filter=weights, bias=bias)
    return op, for_products(m, x, weights, bias, op.output)


def _patches(op: Convolution, m: Machine) -> Array:
    return m.centered_patches(op.input, op.layout, op.window)


def _dense(m: Machine, weights: Array, patches: Array, groups: int = 1) -> Array:
    """Each patch times each [height, width, channel] filter of its group: [pixel, group, filter]."""
    filters = weights.reshape(groups, len(weights) // groups, -1)
    by_group = patches.reshape(*patches.shape[:3], groups, weights.shape[3], *weights.shape[1:3])
    rows = by_group.transpose(3, 0, 1, 2, 5, 6, 4).reshape(groups, -1, filters.shape[2])
    return m.matmul(rows, filters.swapaxes(1, 2)).swapaxes(0, 1)


def _convolve(op: Convolution, m: Machine, patches: Array, apply_filter: Callable[[Array], Array]) -> Tensor:
    """`apply_filter` gives the sums of products of some patches, in NHWC order."""
    scales = op.input.scale * channel_scales(m, op.filter, op.channel_axis)
    stage = m.output_stage(op.bias, scales, op.output, op.activation)
    (batches, rows, columns), [filters] = patches.shape[:3], op.bias.shape
    row_bytes = max(patches[:, :1].size, batches * columns * filters, 1) * patches.itemsize
    step = max(8 * _BAND_ELEMENTS // row_bytes, 1)
    bands = (patches[:, top : top + step] for top in range(0, rows or 1, step))
    result = np.concatenate([stage(apply_filter(x).reshape(*x.shape[:3], filters)) for x in bands], axis=1)
    image = m.from_nhwc(result, op.layout)
    return Tensor(op.output.with_shape(image.shape), image)
