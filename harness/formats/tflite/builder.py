"""Builds one subgraph from the IR's own tensors, so that a lowering never handles an index."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from harness.formats.registry import Unwritable
from harness.formats.tflite.model import ABSENT, FlatModel, FlatTensor, Node, OptionTable, Subgraph
from harness.ir import DataType, Graph, Tensor, TensorType

_MOST_SUBGRAPHS = 1024  # each call gets a copy of its graph, so nested calls multiply


class Inexpressible(Unwritable):
    """The writer cannot convert a graph. This says nothing about TFLite or any delegate."""

    @property
    def reason(self) -> str:
        """The whole sentence for a result, which says whose limit it is."""
        return f"a limit of the harness's converter, not of TFLite: {self}"


class NotInTFLite(Inexpressible):
    """TFLite has no such operator, type or form, so no converter could write it."""

    @property
    def reason(self) -> str:
        return f"a limit of the target: {self}"


def constant(declared: TensorType, values: ArrayLike) -> Tensor:
    """A constant with these stored values, and with their shape."""
    array = np.asarray(values, declared.kind.dtype)
    return Tensor(declared.with_shape(array.shape), array)


def integers(values: ArrayLike) -> Tensor:
    return constant(TensorType(DataType.TENSOR_INT32), values)


#: Lowers one of the case's graphs, given by its number, into a builder. Returns the graph's results.
GraphLowering = Callable[["Builder", int, Sequence[Tensor | None]], list[Tensor]]


class Builder:
    """Tensors are told apart by identity. One that no method here gave out is a constant, and enters
    the model when a node first reads it.
    """

    def __init__(
        self, model: FlatModel, graphs: Sequence[Graph] = (), lower_graph: GraphLowering | None = None
    ) -> None:
        """Adds a subgraph to the model, at position `number`. Only control flow needs the rest."""
        self.unsized: set[Tensor] = set()  # results whose shape is neither inferred nor declared
        self.graphs = graphs
        self._model = model
        self._lower_graph = lower_graph
        self.number = len(model.subgraphs)
        self.subgraph = Subgraph()
        self._indexes: dict[Tensor, int] = {}
        model.subgraphs.append(self.subgraph)

    def input(self, tensor: Tensor) -> Tensor:
        """Makes a tensor the next input. It is fed at run time, even if its values are known."""
        self.subgraph.inputs.append(self._add(tensor, FlatTensor(tensor.type)))
        return tensor

    def output(self, tensor: Tensor) -> None:
        self.subgraph.outputs.append(self._index(tensor))

    def variable(self, declared: TensorType) -> Tensor:
        """State that an operator updates in place. The interpreter starts it at zero."""
        tensor = Tensor(declared)
        self._add(tensor, FlatTensor(declared, variable=True))
        return tensor

    def call(self, graph: int, arguments: Sequence[Tensor | None]) -> tuple["Builder", list[Tensor]]:
        """A new subgraph that takes these inputs and computes a graph's results. It has no outputs yet."""
        if self._lower_graph is None:
            raise Inexpressible("it was given no graphs for control flow to call")
        if len(self._model.subgraphs) >= _MOST_SUBGRAPHS:
            raise Inexpressible(f"its control flow needs over {_MOST_SUBGRAPHS:,} subgraphs")
        callee = Builder(self._model, self.graphs, self._lower_graph)
        inputs = [None if x is None else callee.input(x) for x in arguments]
        return callee, self._lower_graph(callee, graph, inputs)

    def emit(
        self,
        operator: str,
        inputs: Sequence[Tensor | None],
        out: TensorType,
        options: OptionTable | None = None,
    ) -> Tensor:
        """Adds a node that does the operation's own work."""
        return self.emit_many(operator, inputs, [out], options)[0]

    def helper(
        self,
        operator: str,
        inputs: Sequence[Tensor | None],
        out: TensorType,
        options: OptionTable | None = None,
    ) -> Tensor:
        """Adds a node that the operation does not ask for. Results name each of these."""
        return self.emit_many(operator, inputs, [out], options, helper=True)[0]

    def stand_in(
        self,
        operator: str,
        inputs: Sequence[Tensor | None],
        out: TensorType,
        options: OptionTable | None = None,
    ) -> Tensor:
        """Adds a node that does the operation's own work under another name. Results name these too."""
        return self.emit_many(operator, inputs, [out], options, stand_in=True)[0]

    def emit_many(
        self,
        operator: str,
        inputs: Sequence[Tensor | None],
        outs: Sequence[TensorType],
        options: OptionTable | None = None,
        *,
        helper: bool = False,
        stand_in: bool = False,
        intermediates: Sequence[TensorType] = (),
    ) -> list[Tensor]:
        read = tuple(ABSENT if x is None else self._index(x) for x in inputs)
        results = [Tensor(out) for out in outs]
        written = tuple(self._add(result, FlatTensor(result.type)) for result in results)
        inner = tuple(self._add(Tensor(each), FlatTensor(each)) for each in intermediates)
        self.subgraph.nodes.append(Node(operator, read, written, options, helper, stand_in, inner))
        return results

    def is_constant(self, tensor: Tensor) -> bool:
        """Whether the model may be written with the tensor's values worked in."""
        return tensor not in self._indexes or self.slot(tensor).data is not None

    def is_unread_input(self, tensor: Tensor) -> bool:
        """Whether it is an input of the model that no node reads yet, and so may be declared otherwise."""
        index = self._indexes.get(tensor)
        is_input = self.number == 0 and index in self.subgraph.inputs
        return is_input and not any(index in node.inputs for node in self.subgraph.nodes)

    def result_beside(self, variable: Tensor) -> Tensor | None:
        """The first result of the node that updates a variable, if one does."""
        index = self._indexes[variable]
        written = [node.outputs[0] for node in self.subgraph.nodes if index in node.inputs][:1]
        return next((tensor for tensor, place in self._indexes.items() if place in written), None)

    def slot(self, tensor: Tensor) -> FlatTensor:
        """How the model declares a tensor."""
        return self.subgraph.slots[self._index(tensor)]

    def _index(self, tensor: Tensor) -> int:
        if tensor in self._indexes:
            return self._indexes[tensor]
        return self._add(tensor, FlatTensor(tensor.type, tensor.values))

    def _add(self, tensor: Tensor, slot: FlatTensor) -> int:
        index = self._indexes[tensor] = len(self.subgraph.slots)
        self.subgraph.slots.append(slot)
        return index
