"""What the tests of LSTMs and RNNs share."""

import numpy as np

from harness.ir.signature import F32
from tests.support.graphs import compute, result, single, tensor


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
