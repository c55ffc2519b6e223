"""Element-wise operations, means and matrix products."""

import math
from collections.abc import Collection
from itertools import groupby

import numpy as np

from harness.formats.graphdef.builder import MOST_AXES, NodeBuilder, View
from harness.formats.graphdef.gathering import broadcast, rearranged
from harness.formats.graphdef.node import BadNode, NodeDef, quoted
from harness.formats.graphdef.ops import converts
from harness.formats.graphdef.ops.movement import forward
from harness.ir import DataType, Shape, TensorType
from harness.ir.attributes import Activation
from harness.ir.signature import F16, F32, I32

_UNARY = {"Sqrt": "SQRT", "Rsqrt": "RSQRT", "Tanh": "TANH", "Sigmoid": "LOGISTIC"}
_FUSED = {"Add": "ADD", "AddV2": "ADD", "Sub": "SUB", "Mul": "MUL", "RealDiv": "DIV"}
_BINARY = {**_FUSED, "Maximum": "MAXIMUM", "Minimum": "MINIMUM"}


def unary(b: NodeBuilder, operation: str, x: View, *settings: float | np.float16) -> View:
    return b.emit(operation, x, *settings).view(x.shape)


def cast(b: NodeBuilder, x: View, kind: DataType) -> View:
    return x if x.kind is kind else b.emit("CAST", x, result=TensorType(kind)).view(x.shape)


def binary(b: NodeBuilder, operation: str, x: View, y: View | float) -> View:
    other = y if isinstance(y, View) else x.like(y)
    shape = _broadcast_shape(x, other)
    if len(shape) > MOST_AXES:
        x, other = _fewer_axes(b, x, other, shape)
    activation = [Activation.NONE] if operation in _FUSED.values() else []
    return b.emit(operation, x, other, *activation).view(shape)


def mean(b: NodeBuilder, x: View, axes: Collection[int], keep_dims: bool) -> View:
    kept = (1 if axis in axes else n for axis, n in enumerate(x.shape) if keep_dims or axis not in axes)
    shape = tuple(kept)
    if x.kind is I32:  # TensorFlow truncates the quotient, and only DIV gives a whole one exactly
        total = _reduce(b, "REDUCE_SUM", cast(b, x, F32), axes, keep_dims).view(shape)
        return cast(b, binary(b, "DIV", total, x.size // total.size), I32)
    return _reduce(b, "MEAN", x, axes, int(keep_dims)).view(shape)


def channel_axis(node: NodeDef, x: View, formats: tuple[str, ...]) -> int:
    if x.rank < 2:
        raise BadNode(f"{quoted(x.name)} has shape {list(x.shape)}, but must have at least 2 axes")
    return 1 if node.choice("data_format", formats, "NHWC").startswith("NC") else x.rank - 1


def along(vector: View, x: View, axis: int) -> View:
    """A value for each channel, viewed so that it broadcasts."""
    if vector.shape != (x.shape[axis],):
        found = f"{quoted(vector.name)} has shape {list(vector.shape)}"
        raise BadNode(f"{found}, but must have one value for each of {x.shape[axis]} channels")
    return vector.view(vector.shape + (1,) * (x.rank - 1 - axis))


@converts(*_UNARY)
def function(b: NodeBuilder, node: NodeDef, x: View) -> View:
    return unary(b, _UNARY[node.op], x)


@converts("Relu", "Relu6")
def rectifier(b: NodeBuilder, node: NodeDef, x: View) -> View:
    if x.kind is not I32:
        return unary(b, node.op.upper(), x)
    positive = binary(b, "MAXIMUM", x, 0)
    return positive if node.op == "Relu" else binary(b, "MINIMUM", positive, 6)


@converts("Softmax")
def softmax(b: NodeBuilder, node: NodeDef, x: View) -> View:
    return unary(b, "SOFTMAX", x, np.float16(1) if x.kind is F16 else 1.0)


@converts(*_BINARY)
def arithmetic(b: NodeBuilder, node: NodeDef, x: View, y: View) -> View:
    if node.op == "RealDiv" and not x.kind.is_float:
        raise BadNode("it divides integers, but is defined for floats")
    return binary(b, _BINARY[node.op], x, y)


@converts("SquaredDifference")
def squared_difference(b: NodeBuilder, node: NodeDef, x: View, y: View) -> View:
    difference = b.settled(binary(b, "SUB", x, y))
    return binary(b, "MUL", difference, difference)


@converts("BiasAdd")
def bias_add(b: NodeBuilder, node: NodeDef, x: View, bias: View) -> View:
    return binary(b, "ADD", x, along(bias, x, channel_axis(node, x, ("NHWC", "NCHW"))))


@converts("Mean")
def mean_(b: NodeBuilder, node: NodeDef, x: View, axes: View) -> View:
    chosen = {forward(axis, x.rank) for axis in b.integers(axes, "list of axes")}
    return mean(b, x, chosen, node.flag("keep_dims"))


@converts("MatMul")
def matmul(b: NodeBuilder, node: NodeDef, x: View, y: View) -> View:
    turn_x, turn_y = node.flag("transpose_a"), node.flag("transpose_b")
    if x.rank != 2 or y.rank != 2 or x.shape[0 if turn_x else 1] != y.shape[1 if turn_y else 0]:
        shapes = (f"{list(v.shape)}{' transposed' if turn else ''}" for v, turn in ((x, turn_x), (y, turn_y)))
        raise BadNode("it cannot multiply " + " by ".join(shapes))
    if x.kind is I32:
        return b.emit("BATCH_MATMUL", x, y, turn_x, turn_y)
    # Far more drivers have FULLY_CONNECTED, which is six feature levels older.
    rows = rearranged(b, x, (1, 0)) if turn_x else x
    weights = y if turn_y else rearranged(b, y, (1, 0))
    return b.emit("FULLY_CONNECTED", rows, weights, x.like(np.zeros(weights.shape[0])), Activation.NONE)


def _broadcast_shape(x: View, y: View) -> Shape:
    rank = max(x.rank, y.rank)
    pairs = list(zip(_with_rank(x, rank).shape, _with_rank(y, rank).shape, strict=True))
    if any(m != n and 1 not in (m, n) for m, n in pairs):
        raise BadNode(f"the shapes {list(x.shape)} and {list(y.shape)} do not broadcast")
    return tuple(map(max, pairs))


def _with_rank(x: View, rank: int) -> View:
    return x.view((1,) * (rank - x.rank) + x.shape)


def _fewer_axes(b: NodeBuilder, x: View, y: View, shape: Shape) -> tuple[View, View]:
    """Merges neighbouring axes that broadcast alike. If too many remain, the operands are spread out."""
    x, y = _with_rank(x, len(shape)), _with_rank(y, len(shape))
    wide = (axis for axis, n in enumerate(shape) if n != 1)
    runs = [list(run) for _, run in groupby(wide, lambda axis: (x.shape[axis] == 1, y.shape[axis] == 1))]
    if len(runs) > MOST_AXES or x.shape == y.shape:
        return broadcast(b, x, shape), broadcast(b, y, shape)
    x, y = (v.view(math.prod(v.shape[axis] for axis in run) for run in runs) for v in (x, y))
    return x, y


def _reduce(b: NodeBuilder, operation: str, x: View, axes: Collection[int], keep_dims: int) -> View:
    """The result has the right elements, in whatever shape."""
    if not axes:  # NNAPI cannot be given an empty list
        return b.emit(operation, x.view((x.size, 1)), [1], keep_dims)
    if x.rank <= MOST_AXES:
        return b.emit(operation, x, sorted(axes), keep_dims)
    for axis in sorted(axes, reverse=True):
        x = b.emit(operation, x.around(axis), [1], keep_dims).view(x.shape[:axis] + x.shape[axis + 1 :])
    return x
