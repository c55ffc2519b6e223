"""Groups the nodes into layers: each node with its DequantizeLinear (DQ) and QuantizeLinear (Q)."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from onnx import NodeProto

from harness.formats.onnx.reader.graph import OnnxGraph, domain_of
from harness.formats.onnx.reader.shapes import Shapes
from harness.formats.onnx.reader.tensors import is_held

QUANTIZE, DEQUANTIZE = "QuantizeLinear", "DequantizeLinear"


class Group(NamedTuple):
    position: int
    before: dict[str, int]  # the DQ that writes an input of the node, by that input's name
    after: dict[str, int]  # the Q that reads an output
    inputs: list[str]  # what it needs of the model's inputs and of earlier layers
    outputs: list[str]


def converts(node: NodeProto, *operators: str) -> bool:
    """ONNX Runtime's quantiser has its own Q and DQ, for types that the model's opset lacks."""
    return node.op_type in (operators or (QUANTIZE, DEQUANTIZE)) and domain_of(node.domain) in (
        "",
        "com.microsoft",
    )


class Grouping:
    def __init__(self, graph: OnnxGraph, shapes: Shapes) -> None:
        self._graph, self._shapes = graph, shapes
        self._order = [
            at for at in graph.order if not all(name in shapes.folded for name in self._written(at))
        ]
        self.readers: dict[str, list[int]] = defaultdict(list)
        for position in self._order:
            for name in graph.reads[position]:
                self.readers[name].append(position)

    def groups(self) -> Iterator[Group]:
        """In an order of execution."""
        taken: set[int] = set()
        for position in self._order:
            if position in taken or self._is_prelude(position):
                continue
            is_lone = converts(self._graph.nodes[position])
            reads, written = self._graph.reads[position], self._written(position)
            before = {
                name: self._graph.writers[name]
                for name in reads
                if not is_lone and self._is_dequantized(name)
            }
            after = {
                name: self.readers[name][0] for name in written if not is_lone and self._is_quantized(name)
            }
            taken.update(after.values())
            results = (self._written(after[name])[0] if name in after else name for name in written)
            # What no operand can stand for is computed again in each layer that reads it.
            if outputs := [name for name in results if is_held(self._shapes.types[name])]:
                sources = [
                    self._graph.nodes[before[name]].input[0] if name in before else name for name in reads
                ]
                yield Group(position, before, after, self._activations(sources), outputs)

    def is_fixed(self, position: int | None, operator: str) -> bool:
        """Whether the node is that conversion, with a constant scale and zero point."""
        if position is None or not converts(node := self._graph.nodes[position], operator):
            return False
        if not (1 < len(node.input) < 4 and len(node.output) == 1 and all((*node.input[:2], *node.output))):
            return False
        return all(self._shapes.is_constant(name) for name in node.input[1:] if name)

    def is_weights(self, name: str) -> bool:
        """Whether it is what a Q makes of float weights, as a model from quantisation-aware training has."""
        position = self._graph.writers.get(name)
        return (
            self.is_fixed(position, QUANTIZE)
            and self._shapes.is_constant(self._graph.nodes[position or 0].input[0])
            and self._is_only_read_by(name, DEQUANTIZE)
            and all(map(self._is_prelude, self.readers[name]))
        )

    def _is_prelude(self, position: int) -> bool:
        """Whether each node that reads its result has it in its own layer."""
        name = self._written(position)[0]
        if self.is_fixed(position, DEQUANTIZE):
            readers = [self._graph.nodes[each] for each in self.readers[name]]
            return bool(readers) and name not in self._graph.outputs and not any(map(converts, readers))
        return self.is_weights(name)

    def _is_dequantized(self, name: str) -> bool:
        return self.is_fixed(self._graph.writers.get(name), DEQUANTIZE)

    def _is_quantized(self, name: str) -> bool:
        if not (len(self.readers[name]) == 1 and self._is_only_read_by(name, QUANTIZE)):
            return False
        return is_held(self._shapes.types[self._written(self.readers[name][0])[0]])

    def _is_only_read_by(self, name: str, operator: str) -> bool:
        readers = self.readers[name]
        return (
            bool(readers)
            and name not in self._graph.outputs
            and all(self.is_fixed(at, operator) for at in readers)
        )

    def _written(self, position: int) -> list[str]:
        return list(filter(None, self._graph.nodes[position].output))

    def _activations(self, names: list[str]) -> list[str]:
        found, seen = [], set(names)
        for name in (waiting := list(dict.fromkeys(names))):
            if self._shapes.is_constant(name) or self.is_weights(name):
                continue
            if is_held(self._shapes.types[name]):
                found.append(name)
            else:
                reads = self._graph.reads[self._graph.writers[name]]
                waiting.extend([each for each in reads if each not in seen])
                seen.update(reads)
        return found
