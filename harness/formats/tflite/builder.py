"""Builds one subgraph from the IR's own tensors, so that a lowering never handles an index."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from harness.formats.tflite.model import ABSENT, Model, Node, Options, Slot, Subgraph
from harness.ir import DataType, Tensor, TensorType


class Inexpressible(Exception):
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


class Builder:
    """Tensors are told apart by identity. One that no method here gave out is a constant, and enters
    the model when a node first reads it.
    """

    def __init__(self, model: Model) -> None:
        """Adds a subgraph to the model, at position `number`."""
        self.number = len(model.subgraphs)
        self._subgraph = Subgraph()
        self._indexes: dict[Tensor, int] = {}
        model.subgraphs.append(self._subgraph)

    def input(self, tensor: Tensor) -> Tensor:
        """Makes a tensor the next input. It is fed at run time, even if its values are known."""
        self._subgraph.inputs.append(self._add(tensor, Slot(tensor.type)))
        return tensor

    def output(self, tensor: Tensor) -> None:
        self._subgraph.outputs.append(self._index(tensor))

    def variable(self, declared: TensorType) -> Tensor:
        """State that an operator updates in place. The interpreter starts it at zero."""
        tensor = Tensor(declared)
        self._add(tensor, Slot(declared, variable=True))
        return tensor

    def emit(
        self, operator: str, inputs: Sequence[Tensor | None], out: TensorType, options: Options | None = None
    ) -> Tensor:
        """Adds a node that does the operation's own work."""
        return self.emit_many(operator, inputs, [out], options)[0]

    def helper(
        self, operator: str, inputs: Sequence[Tensor | None], out: TensorType, options: Options | None = None
    ) -> Tensor:
        """Adds a node that the operation does not ask for. Results name each of these."""
        return self.emit_many(operator, inputs, [out], options, helper=True)[0]

    def emit_many(
        self,
        operator: str,
        inputs: Sequence[Tensor | None],
        outs: Sequence[TensorType],
        options: Options | None = None,
        *,
        helper: bool = False,
    ) -> list[Tensor]:
        read = tuple(ABSENT if x is None else self._index(x) for x in inputs)
        results = [Tensor(out) for out in outs]
        written = tuple(self._add(result, Slot(result.type)) for result in results)
        self._subgraph.nodes.append(Node(operator, read, written, options, helper))
        return results

    def is_constant(self, tensor: Tensor) -> bool:
        """Whether the model may be written with the tensor's values worked in."""
        return tensor not in self._indexes or self.slot(tensor).data is not None

    def slot(self, tensor: Tensor) -> Slot:
        """How the model declares a tensor."""
        return self._subgraph.slots[self._index(tensor)]

    def _index(self, tensor: Tensor) -> int:
        if tensor in self._indexes:
            return self._indexes[tensor]
        return self._add(tensor, Slot(tensor.type, tensor.values))

    def _add(self, tensor: Tensor, slot: Slot) -> int:
        index = self._indexes[tensor] = len(self._subgraph.slots)
        self._subgraph.slots.append(slot)
        return index
