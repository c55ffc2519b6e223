"""Runs the part of a network that some operands need, and says which way its inputs must move to move them.

The gradients only steer a search, whose every step the reference checks. So they may be rough: a fused
activation after a window is ignored, a maximum counts as a mean, and an unlisted operation has none.
"""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from harness.ir import Array, Case, Dialect, Graph, Lifetime, Operand, Operation, TensorType
from harness.ir.attributes import Layout
from harness.ir.excerpts import graph_of
from harness.ir.network import Network
from harness.ir.ops.arithmetic import Binary, FusedArithmetic
from harness.ir.ops.convolution import Convolution, DepthwiseConv2D, GroupedConv2D, TransposeConv2D
from harness.ir.ops.elementwise import Floor, Unary
from harness.ir.ops.linear import FullyConnected
from harness.ir.ops.normalization import Softmax
from harness.ir.ops.pooling import Pool2D
from harness.ir.ops.reduction import Mean, Reduction
from harness.ir.signature import F32, Signature, decode
from harness.ir.traits import Arithmetic
from harness.judge.metrics import real_values
from harness.reference.activations import activations

_LEAK = 0.25  # the gradient where a rectifier is flat, so that an element can find its way out
_NUDGE = 2.0**-10

Gradients = Iterator[tuple[int, Array]]  # for an input of an operation, by its position


class Differentiable:
    def __init__(self, network: Network, wanted: Iterable[int]) -> None:
        self._operands = network.operands
        needed, found = set(wanted), []
        for op in reversed([op for layer in network.layers for op in layer.operations]):
            if needed.intersection(op.outputs):
                found.append(op)
                needed.update(op.inputs)
        self.operations = found[::-1]
        self.size = sum(self._operands[i].type.size for op in found for i in op.outputs)
        self._case = Case("", (Graph(network.operands, tuple(self.operations), (), (), Dialect.GENERAL),))

    def run(self, inputs: Mapping[int, Array]) -> dict[int, Array]:
        """The inputs, and the values of every operand that is computed. Raises `InvalidGraph`."""
        values = activations(self._case.with_values(inputs))
        return {**inputs, **{i: values[i] for op in self.operations for i in op.outputs}}

    def real(self, index: int, values: Mapping[int, Array]) -> Array:
        return real_values(values[index], self._operands[index].type)

    def pull_back(self, pulls: Mapping[int, Array], values: Mapping[int, Array]) -> dict[int, Array]:
        """From a direction for some operands to the gradient of each operand before them."""
        gradients = dict(pulls)
        for op in reversed(self.operations):
            if len(op.outputs) == 1 and (pull := gradients.get(op.outputs[0])) is not None and pull.any():
                varying = [position for position, i in enumerate(op.inputs) if i in values]
                for position, gradient in _gradients(self._alone(op, values), varying, pull):
                    index = op.inputs[position]
                    shaped = np.nan_to_num(gradient, posinf=0, neginf=0).reshape(
                        self._operands[index].type.shape
                    )
                    gradients[index] = gradients.get(index, 0) + shaped
        return gradients

    def _alone(self, op: Operation, values: Mapping[int, Array]) -> Graph:
        """One operation on constants, with an operand of its own for each position."""
        inputs = [
            _constant(self._operands[i].type, values[i]) if i in values else self._operands[i]
            for i in op.inputs
        ]
        return _graph(op.type, inputs, [self._operands[i].type for i in op.outputs])


def _graph(operation: str, inputs: Sequence[Operand], outputs: Sequence[TensorType]) -> Graph:
    operands = [*inputs, *(Operand("", declared, Lifetime.OUTPUT) for declared in outputs)]
    places = tuple(range(len(operands)))
    alone = Operation(operation, places[: len(inputs)], places[len(inputs) :])
    return graph_of(operands, [alone], Dialect.GENERAL)


def _constant(declared: TensorType, values: Array) -> Operand:
    return Operand("", declared, Lifetime.CONSTANT, np.asarray(values, declared.kind.dtype).tobytes())


def _compute(graph: Graph) -> Array:
    return activations(Case("", (graph,)))[-1]


def _float_like(operand: Operand) -> TensorType:
    return TensorType(F32).with_shape(operand.type.shape, static=True)


def _in_float(graph: Graph, changed: Mapping[int, Array]) -> Array:
    """An operation's result in float32, with other values at some positions."""
    *inputs, output = graph.operands
    for position, values in changed.items():
        inputs[position] = _constant(_float_like(inputs[position]), values)
    result = _compute(_graph(graph.operations[0].type, inputs, [_float_like(output)]))
    return result.astype(np.float64)


def _gradients(graph: Graph, varying: Sequence[int], pull: Array) -> Gradients:
    op, _ = decode(graph, graph.operations[0])
    if op.traits.arithmetic in (Arithmetic.RESHAPE, Arithmetic.CONVERT) or isinstance(op, Floor):
        yield 0, pull
    elif op.traits.moves_data:
        yield from _moving(graph, pull)
    elif isinstance(op, Unary | Binary | FusedArithmetic):
        yield from _elementwise(op, graph, varying, pull)
    elif (gradient := _mixing(op, graph, pull)) is not None:
        yield 0, gradient


def _moving(graph: Graph, pull: Array) -> Gradients:
    """Moving the elements' numbers shows where each came from."""
    *inputs, output = graph.operands
    if output.type.kind is not F32:
        return
    sizes = {position: x.type.size for position, x in enumerate(inputs) if x.type.kind is F32}
    for position, size in sizes.items():
        numbers = {other: np.zeros(n) for other, n in sizes.items()}
        blank = _in_float(graph, numbers)  # what a padding holds
        sources = np.where(blank == 0, _in_float(graph, numbers | {position: np.arange(1, size + 1)}), 0)
        yield position, np.bincount(sources.astype(int).ravel(), pull.ravel(), size + 1)[1 : size + 1]


def _elementwise(op: Signature, graph: Graph, varying: Sequence[int], pull: Array) -> Gradients:
    count = 1 if isinstance(op, Unary) else 2
    reals = {position: real_values(x.array(), x.type) for position, x in enumerate(graph.operands[:count])}
    before = _in_float(graph, reals)
    for position in reals.keys() & varying:
        x = reals[position]
        nudge = _NUDGE * (np.abs(x) + 1 / 8)
        gradient = (_in_float(graph, reals | {position: x + nudge}) - before) / nudge
        if op.traits.arithmetic in (Arithmetic.CLAMP, Arithmetic.SELECT):
            gradient = np.where(gradient == 0, _LEAK, gradient)
        shape = (1,) * (pull.ndim - x.ndim) + x.shape
        spread = tuple(axis for axis, extent in enumerate(shape) if extent == 1)
        yield position, np.nan_to_num(gradient * pull, posinf=0, neginf=0).sum(spread)


def _mixing(op: Signature, graph: Graph, pull: Array) -> Array | None:
    """The gradient of the first input, for operations that combine many of its elements."""
    if isinstance(op, Convolution | Pool2D):
        to_nhwc = (0, 2, 3, 1) if op.layout is Layout.NCHW else (0, 1, 2, 3)
        return _windowed(op, pull.transpose(to_nhwc)).transpose(np.argsort(to_nhwc))
    if isinstance(op, FullyConnected):
        return np.asarray(pull @ real_values(op.weights.values, op.weights.type))
    if isinstance(op, Reduction):
        kept = [1 if axis in op.reduced_axes else extent for axis, extent in enumerate(op.input.shape)]
        share = pull.size / op.input.type.size if isinstance(op, Mean) else 1
        return np.broadcast_to(share * pull.reshape(kept), op.input.shape)
    if isinstance(op, Softmax):
        y = real_values(_compute(graph), op.output)
        return np.asarray(op.beta * y * (pull - (pull * y).sum(op.axis, keepdims=True)))
    return None


def _windowed(op: Convolution | Pool2D, pull: Array) -> Array:
    """Each tap of the window links a grid of the larger image to all of the smaller one. Both are NHWC."""
    window, shape = op.window, op.layout.split(op.input.shape)
    transposed = isinstance(op, TransposeConv2D)
    small, large = (shape, pull.shape) if transposed else (pull.shape, shape)
    (top, _), (left, _) = window.padding
    room = (
        max(window.padding[i][0] + large[1 + i], (small[1 + i] - 1) * window.stride[i] + window.span[i])
        for i in range(2)
    )
    padded = np.zeros((large[0], *room, large[3]))
    image = padded[:, top : top + large[1], left : left + large[2]]
    gradient = np.zeros(shape) if transposed else image
    if transposed:
        image[...] = pull
    weights = real_values(op.filter.values, op.filter.type) if isinstance(op, Convolution) else None
    for tap in itertools.product(*map(range, window.size)):
        rows, columns = (slice(tap[i] * window.dilation[i], None, window.stride[i]) for i in range(2))
        grid = padded[:, rows, columns][:, : small[1], : small[2]]
        if weights is None:
            grid += pull / (window.size[0] * window.size[1])
        elif transposed:
            gradient += grid @ weights[:, tap[0], tap[1]]
        else:
            grid += _through(op, pull, weights[:, tap[0], tap[1]]).reshape(grid.shape)
    return gradient


def _through(op: Signature, pull: Array, weights: Array) -> Array:
    """From the output's channels to the input's, by one tap's weights."""
    if isinstance(op, DepthwiseConv2D):
        return np.asarray((pull * weights).reshape(-1, op.multiplier).sum(-1))
    groups = op.groups if isinstance(op, GroupedConv2D) else 1
    by_group = pull.reshape(-1, groups, len(weights) // groups).transpose(1, 0, 2)
    return np.asarray(by_group @ weights.reshape(groups, -1, weights.shape[1])).transpose(1, 0, 2)
