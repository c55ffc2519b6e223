"""Shorthand for the tests of operations that move data."""

import re

import numpy as np
import pytest

from harness.ir import InvalidGraph, Tensor
from harness.ir.ops import signatures
from harness.ir.signature import F32, I32, Reader
from tests.support.graphs import compute, constant, result, single, tensor

OUT = result(F32)


def ramp(*shape):
    """A float32 input that holds 0, 1, 2 and so on."""
    return tensor(F32, np.arange(np.prod(shape)).reshape(shape))


def ints(values):
    return constant(I32, values)


def run(operation, inputs, outputs=OUT, machine=None):
    """The result as nested lists, or a list of results where `outputs` is a list."""
    results = [array.tolist() for array in compute(single(operation, inputs, outputs), machine)]
    return results if isinstance(outputs, list) else results[0]


def assert_invalid(operation, inputs, message, outputs=OUT):
    with pytest.raises(InvalidGraph, match=f"{operation}.*{re.escape(message)}"):
        run(operation, inputs, outputs)


def shape_before_running(operation, inputs):
    """The output's shape as a converter infers it, from the values of constants alone."""
    graph = single(operation, inputs, OUT).graphs[0]
    given = [
        Tensor(x.type, x.array() if x.lifetime.is_constant else None) if x.data else None
        for x in graph.operands[:-1]
    ]
    reader = Reader(graph, graph.operations[0], given)
    reader.decode(signatures()[operation])
    return reader.results[0].shape
