"""Pooling over a sliding window."""

import math
from typing import NamedTuple

from harness.formats.tflite.builder import Builder, Inexpressible
from harness.formats.tflite.exporter import lowering
from harness.formats.tflite.helpers import concatenate, crop
from harness.formats.tflite.images import from_nhwc, padded, scheme_of, to_nhwc, window_fields
from harness.formats.tflite.kernel_types import check_same_quantization
from harness.formats.tflite.model import OptionTable
from harness.ir import Tensor
from harness.ir.attributes import Scheme, Window
from harness.ir.ops.pooling import AveragePool2D, L2Pool2D, MaxPool2D, Pool2D

_MOST_PIECES = 4096


class _Band(NamedTuple):
    """A stretch of one axis of an image, over which every window holds `size` pixels."""

    begin: int
    length: int
    size: int


@lowering(MaxPool2D)
def max_pool_2d(op: MaxPool2D, g: Builder) -> Tensor:
    lowest = -math.inf if op.input.kind.is_float else op.input.kind.bounds[0]
    image, scheme = padded(g, to_nhwc(g, op.input, op.layout), op.window, lowest)
    return from_nhwc(g, _pool(g, op, image, op.window.size, scheme), op.layout)


@lowering(AveragePool2D, L2Pool2D)
def mean_pool_2d(op: Pool2D, g: Builder) -> Tensor:
    check_same_quantization(op, op.input.type, op.output)
    image = to_nhwc(g, op.input, op.layout)
    scheme = scheme_of(op.window, image)
    pooled = _pool(g, op, image, op.window.size, scheme) if scheme else _pool_in_pieces(g, op, image)
    return from_nhwc(g, pooled, op.layout)


def _pool(g: Builder, op: Pool2D, image: Tensor, size: tuple[int, int], scheme: Scheme) -> Tensor:
    batches, height, width, channels = image.shape
    window = Window.over((height, width), size, op.window.stride, scheme)
    out = op.output.with_shape((batches, *window.positions((height, width)), channels))
    fields = window_fields(window, scheme, op.activation) | {"FilterHeight": size[0], "FilterWidth": size[1]}
    return g.emit(op.name, [image], out, OptionTable("Pool2DOptions", fields))


def _pool_in_pieces(g: Builder, op: Pool2D, image: Tensor) -> Tensor:
    """Added pixels would count in a mean. Instead, each window that overhangs is cut down to the image."""
    batches, height, width, channels = image.shape
    rows, columns = (_bands(op.window, (height, width), axis) for axis in range(2))
    if (count := len(set(rows)) * len(set(columns))) > _MOST_PIECES:
        raise Inexpressible(f"the padding of {op.name} needs {count:,} pools; the limit is {_MOST_PIECES:,}")

    def piece(y: _Band, x: _Band) -> Tensor:
        part = crop(g, image, (0, y.begin, x.begin, 0), (batches, y.length, x.length, channels))
        return _pool(g, op, part, (y.size, x.size), Scheme.VALID)

    def strip(y: _Band) -> Tensor:
        pieces = {x: piece(y, x) for x in dict.fromkeys(columns)}
        return concatenate(g, [pieces[x] for x in columns], 2)

    strips = {y: strip(y) for y in dict.fromkeys(rows)}
    return concatenate(g, [strips[y] for y in rows], 1)


def _bands(window: Window, pixels: tuple[int, int], axis: int) -> list[_Band]:
    """One band for each window that overhangs along an axis, and one for all that do not."""
    size = window.size[axis]
    bands: list[_Band] = []
    for position in range(window.positions(pixels)[axis]):
        start = position * window.stride[axis] - window.padding[axis][0]
        begin, end = max(start, 0), min(start + size, pixels[axis])
        if bands and bands[-1].size == end - begin == size:
            bands[-1] = bands[-1]._replace(length=end - bands[-1].begin)
        else:
            bands.append(_Band(begin, end - begin, end - begin))
    return bands
