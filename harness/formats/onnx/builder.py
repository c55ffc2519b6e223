"""Builds an ONNX graph from the IR's own tensors, and puts each quantised node in the QDQ form."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from harness.formats.onnx.model import Body, Node, NotExported
from harness.formats.onnx.quantization import linear_parameters
from harness.ir import DataType, Graph, Tensor, TensorType
from harness.ir.signature import F32, I64

_MOST_NODES = 100_000  # each call gets a copy of its graph, so nested calls multiply

Inputs = Sequence[Tensor | None]
#: Lowers one of the case's graphs, given by its number, into a builder. Returns the graph's results.
GraphLowering = Callable[["Builder", int, Inputs], list[Tensor]]


def constant(kind: DataType, values: ArrayLike) -> Tensor:
    array = np.asarray(values).astype(kind.dtype)
    return Tensor(TensorType(kind, array.shape), array)


def integers(values: ArrayLike) -> Tensor:
    return constant(I64, values)


def real_type(declared: TensorType) -> TensorType:
    """The type that an operator computes in, between DequantizeLinear and QuantizeLinear."""
    return TensorType(F32, declared.shape) if declared.kind.is_quantized else declared


class Builder:
    """`emit` and `helper` work on real numbers: they dequantise inputs and quantise results, by their types.

    `node` works on stored values.
    """

    def __init__(self, graphs: Sequence[Graph], lower_graph: GraphLowering) -> None:
        self.graphs = graphs
        self.body = Body()
        self.unsized: set[Tensor] = set()  # a 0 in their shape is an extent that only the run settles
        self._lower_graph = lower_graph
        self._variable: set[Tensor] = set()

    def input(self, x: Tensor) -> Tensor:
        """Makes a tensor the next input. It is fed at run time, even if its values are known."""
        self.body.inputs.append(x)
        self._variable.add(x)
        return x

    def output(self, x: Tensor) -> Tensor:
        """Each output must come from a node of its own graph."""
        if x in self.body.outputs or not any(x in node.outputs for node in reversed(self.body.nodes)):
            [x] = self.node("Identity", [x], [x.type], helper=True)
        self.body.outputs.append(x)
        return x

    def is_constant(self, x: Tensor) -> bool:
        """Whether the model may be written with the tensor's values worked in."""
        return x not in self._variable

    @contextmanager
    def subgraph(self) -> Iterator[Body]:
        """Within it, inputs, nodes and outputs go to a new graph, which can read what the outer ones hold."""
        outer, self.body = self.body, Body()
        try:
            yield self.body
        finally:
            self.body = outer

    def call(self, graph: int, arguments: Inputs) -> list[Tensor]:
        """Adds the nodes of one of the case's graphs."""
        return self._lower_graph(self, graph, arguments)

    def emit(self, operator: str, inputs: Inputs, out: TensorType, **parameters: Any) -> Tensor:
        """Adds the operator that is ONNX's name for the operation."""
        return self.emit_many(operator, inputs, [out], **parameters)[0]

    def helper(self, operator: str, inputs: Inputs, out: TensorType, **parameters: Any) -> Tensor:
        """Adds an operator that the operation does not ask for. Results name each of these."""
        return self.emit_many(operator, inputs, [out], helper=True, **parameters)[0]

    def emit_many(
        self, operator: str, inputs: Inputs, outs: Sequence[TensorType], **parameters: Any
    ) -> list[Tensor]:
        reals = [None if x is None else self.real(x) for x in inputs]
        results = self.node(operator, reals, [real_type(out) for out in outs], **parameters)
        return [self.stored(x, out) for x, out in zip(results, outs, strict=True)]

    def node(
        self,
        operator: str,
        inputs: Inputs,
        outs: Sequence[TensorType],
        *,
        helper: bool = False,
        since: int = 0,
        **parameters: Any,
    ) -> list[Tensor]:
        if len(self._variable) >= _MOST_NODES:
            raise NotExported(f"its model needs over {_MOST_NODES:,} nodes")
        results = [Tensor(out) for out in outs]
        self.body.nodes.append(Node(operator, tuple(inputs), tuple(results), parameters, helper, since))
        self._variable.update(results)
        if not self.unsized.isdisjoint(inputs):
            self.unsized.update(x for x in results if 0 in x.shape)
        return results

    def real(self, x: Tensor) -> Tensor:
        return self.dequantize(x, x.type) if x.kind.is_quantized else x

    def stored(self, x: Tensor, out: TensorType) -> Tensor:
        if not out.kind.is_quantized:
            return x
        scales, zero_points, attributes = linear_parameters(out)
        return self.node("QuantizeLinear", [x, scales, zero_points], [out], **attributes)[0]

    def dequantize(self, x: Tensor, declared: TensorType) -> Tensor:
        """`declared` gives the quantisation, which a per-channel bias does not state itself."""
        scales, zero_points, attributes = linear_parameters(declared)
        out = TensorType(F32, x.shape)
        return self.node("DequantizeLinear", [x, scales, zero_points], [out], **attributes)[0]
