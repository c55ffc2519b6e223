"""16-bit functions as runtimes compute them, from a table of 513 values with straight lines between.

What that loses follows the function's curvature over the input's range, so no fixed number of steps fits.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from harness.ir import Array, Graph, Operation, Tensor
from harness.ir.ops import signatures
from harness.ir.ops.normalization import Softmax
from harness.ir.signature import Reader
from harness.ir.traits import Feature
from harness.judge.precision import has_16_bits
from harness.reference.activations import StandIn
from harness.reference.machine import Machine, Step
from harness.reference.ops import kernels

SEGMENTS = 512
_LEAST_EXPONENT = -10  # where the table of a softmax ends, since e to that is about one step


def from_tables(graph: Graph) -> dict[Operation, StandIn]:
    """A stand-in for each operation that a runtime may take from a table."""
    found: dict[Operation, StandIn] = {}
    for op in graph.operations:
        types = [graph.operands[i].type for i in op.inputs + op.outputs]
        if not has_16_bits(graph, types[-1]) or op.type not in signatures() or any(t.blocks for t in types):
            continue
        signature = signatures()[op.type]
        if signature is Softmax:
            found[op] = partial(_softmax, graph, op)
        elif Feature.TABULATED in signature.traits.features:
            found[op] = partial(_interpolated, graph, op)
    return found


def _reader(graph: Graph, op: Operation, inputs: Sequence[Array]) -> Reader:
    types = (graph.operands[i].type for i in op.inputs)
    return Reader(graph, op, [Tensor(t.with_shape(x.shape), x) for t, x in zip(types, inputs, strict=True)])


def _interpolated(graph: Graph, operation: Operation, inputs: Sequence[Array]) -> list[Array]:
    signature, kernel = kernels()[operation.type]
    op: Any = _reader(graph, operation, inputs).decode(signature)
    m = Machine()
    x, out = (graph.operands[i].type for i in (operation.inputs[0], *operation.outputs))
    knots = np.linspace(x.kind.bounds[0], x.kind.bounds[1] + 1, SEGMENTS + 1)
    at_knots = replace(
        op, input=Tensor(x.with_shape(knots.shape), knots.clip(*x.kind.bounds).astype(x.kind.dtype))
    )
    with np.errstate(all="ignore"):
        [table] = m.run(kernel, at_knots, Step(graph, True, operation, (), ()))
    return [m.store(m.round(np.interp(inputs[0], knots, table.values)), out).values]


def _softmax(graph: Graph, operation: Operation, inputs: Sequence[Array]) -> list[Array]:
    """Each exponential has 15 bits and is never 0, so a long row's sum is too great."""
    op, m = _reader(graph, operation, inputs).decode(Softmax), Machine()
    x = m.real(op.input)
    exponents = np.maximum((x - x.max(op.axis, keepdims=True, initial=-np.inf)) * op.beta, _LEAST_EXPONENT)
    weights = np.ceil(np.exp(exponents) * 2**15)
    return [m.store(m.from_real(weights / weights.sum(op.axis, keepdims=True), op.output), op.output).values]
