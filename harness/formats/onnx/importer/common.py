"""Steps that many importers share. Each adds helper operations, or none where it has nothing to do."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from harness.formats.onnx.importer.context import ImportContext, Value, plain, require
from harness.ir import DataType, TensorType
from harness.ir.signature import F16, F32, I32

#: The values of a layout flag.
NHWC, NCHW = False, True


def ranked(x: Value, *ranks: int) -> Value:
    require(x.rank in ranks, f'"{x.name}" has rank {x.rank}, and not {" or ".join(map(str, ranks))}')
    return x


def reshaped(x: Value, *shape: int) -> Value:
    if x.shape == shape:
        return x
    require(not (x.type.blocks or x.type.channel_scales), f'the scales of "{x.name}" cannot be reshaped')
    if x.data is not None:
        return x.context.constant(x.type, x.data.reshape(shape), x.name)
    return x.context.helper("RESHAPE", x, shape)


def along(x: Value, axis: int, rank: int) -> Value:
    """A vector, shaped so that it broadcasts along one axis of a tensor of this rank."""
    return reshaped(x, x.size, *[1] * (rank - 1 - axis))


def transposed(x: Value, *order: int) -> Value:
    moved = [axis for axis in order if x.shape[axis] != 1]
    if moved == sorted(moved):
        return reshaped(x, *(x.shape[axis] for axis in order))
    return x.context.helper("TRANSPOSE", x, order)


def moved(x: Value, source: int, target: int) -> Value:
    """With one axis in another place."""
    order = list(range(x.rank))
    order.insert(target % x.rank, order.pop(source))
    return transposed(x, *order)


def sliced(x: Value, axis: int, start: int, size: int) -> Value:
    if (start, size) == (0, x.shape[axis]):
        return x
    begin, sizes = [0] * x.rank, list(x.shape)
    begin[axis], sizes[axis] = start, size
    return x.context.helper("SLICE", x, begin, sizes)


def parts(x: Value, axis: int, count: int) -> list[Value]:
    """Equal ones."""
    size, rest = divmod(x.shape[axis], count)
    require(not rest, f'"{x.name}" cannot be cut into {count} equal parts')
    return [sliced(x, axis, part * size, size) for part in range(count)]


def joined(values: Sequence[Value], axis: int) -> Value:
    first = values[0]
    return first if len(values) == 1 else first.context.helper("CONCATENATION", *values, axis % first.rank)


def padded(x: Value, pads: Sequence[tuple[int, int]], value: float = 0) -> Value:
    """`pads` has a (before, after) pair for each of the last axes."""
    if not any(map(any, pads)):
        return x
    every = [(0, 0)] * (x.rank - len(pads)) + list(pads)
    return x.context.helper("PAD_V2", x, every, value) if value else x.context.helper("PAD", x, every)


def gathered(x: Value, axis: int, places: ArrayLike) -> Value:
    return x.context.helper("GATHER", x, axis, x.context.constant(plain(I32), places))


def repeated(x: Value, axis: int, times: int) -> Value:
    """With adjacent copies of each slice."""
    x.context.reserve(x.shape[axis], times)
    return x if times == 1 else gathered(x, axis, np.arange(x.shape[axis]).repeat(times))


def flipped(x: Value, axis: int) -> Value:
    return x.context.helper("REVERSE", x, [axis])


def broadcast(x: Value, shape: Sequence[int]) -> Value:
    return x if x.shape == tuple(shape) else x.context.helper("BROADCAST_TO", x, shape)


def where(condition: Value, a: Value | float, b: Value | float) -> Value:
    like = a if isinstance(a, Value) else b
    assert isinstance(like, Value)
    return like.context.helper("SELECT", condition, like.like(a), like.like(b), out=like.type)


def clipped(x: Value, low: float, high: float) -> Value:
    return x.apply("MAXIMUM", low).apply("MINIMUM", high)


def total(x: Value, *axes: int, keep: bool = True) -> Value:
    return x.context.helper("REDUCE_SUM", x, axes, keep) if axes else x


def mean(x: Value, *axes: int) -> Value:
    return x.context.helper("MEAN", x, axes, 1)


def matmul(
    a: Value, b: Value, transpose_a: bool = False, transpose_b: bool = False, out: TensorType | None = None
) -> Value:
    if a.kind is b.kind is F16:  # ours would round each partial sum to float16
        return matmul(a.cast(F32), b.cast(F32), transpose_a, transpose_b).cast(F16)
    return a.context.emit("BATCH_MATMUL", a, b, transpose_a, transpose_b, out=out)


def counting(s: ImportContext, kind: DataType, count: int, axes_after: int = 0) -> Value:
    """The constant 0, 1, 2..., followed by some axes of extent 1."""
    s.reserve(count)
    return s.constant(plain(kind), np.arange(count).reshape(count, *[1] * axes_after))


def zeros(s: ImportContext, declared: TensorType, *shape: int) -> Value:
    s.reserve(*shape)
    return s.constant(declared, np.zeros(shape, declared.kind.dtype))


def from_start(indices: Value, extent: int) -> Value:
    """Indices that may count from the end, as ones that count from the start."""
    if indices.data is None:
        return where(indices < 0, indices + extent, indices)
    require(((-extent <= indices.data) & (indices.data < extent)).all(), "it has an index out of range")
    return indices.context.constant(plain(I32), indices.data % max(extent, 1), indices.name)


def relabelled(x: Value, like: TensorType) -> Value:
    """The same stored values under another quantisation."""
    if x.type == like.with_shape(x.shape, static=True):
        return x
    if x.data is not None:
        return x.context.constant(like, x.data, x.name)
    return x.context.helper("CAST", x, out=like)


def flattened(x: Value, axis: int) -> Value:
    """With this axis and those after it as one."""
    return reshaped(x, *x.shape[:axis], math.prod(x.shape[axis:]))
