"""What the generators and tests of LSTMs and RNNs share."""

import numpy as np

from harness.ir.ops.recurrent import CellActivation
from harness.ir.signature import F32
from tests.support.graphs import compute, omitted, result, single, tensor

ACTIVATIONS = [int(activation) for activation in CellActivation]


def matrix(draw, kind, rows, columns):
    """Weights that keep a signal at about its size, so that it neither fades nor saturates over time."""
    return draw.tensor(kind, (rows, columns), 1.5 / columns**0.5, draw.lifetime())


def vector(draw, kind, size):
    return draw.tensor(kind, [size], 1, draw.lifetime())


def sequence(draw, kind):
    """An input, its number of batches, and whether it is time-major."""
    shape, time_major = (*draw.shape(2, 5), draw.integer(1, 12)), draw.chance()
    return draw.tensor(kind, shape, 2), shape[1 if time_major else 0], time_major


def auxiliary(draw, x, parallel_width=None):
    """An auxiliary input, which may be omitted, and whether it has weights of its own."""
    linking = draw.pick("none", "parallel", "cross")
    if linking == "none":
        return omitted(x.type.kind), False
    # Except in a parallel LSTM, AOSP's runtime takes the input's width for the auxiliary input's too.
    width = parallel_width if linking == "parallel" and parallel_width else x.type.shape[2]
    return draw.tensor(x.type.kind, (*x.type.shape[:2], width), 2), linking == "cross"


def inputs_of(case):
    graph = case.graphs[0]
    return [graph.operands[i] for i in graph.operations[0].inputs]


def changed(operands, changes):
    """The operands, with those at some positions replaced."""
    return [changes.get(position, operand) for position, operand in enumerate(operands)]


def floats(operation, inputs, outputs):
    """What a float operation computes, with outputs of its first input's type."""
    return compute(single(operation, inputs, [result(inputs[0].type.kind)] * outputs))


def mapped(operand, function):
    return tensor(operand.type.kind, function(operand.array()))


def filled(*shape):
    return tensor(F32, np.full(shape, 0.5))
