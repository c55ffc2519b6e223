"""Converts the nodes that a graph's outputs need, and gathers their operations into layers."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from harness.errors import InputError
from harness.formats.graphdef.builder import NodeBuilder, View
from harness.formats.graphdef.ends import Ends, declared, settle
from harness.formats.graphdef.file import GraphFile, read_graph
from harness.formats.graphdef.info import InfoLine
from harness.formats.graphdef.node import BadNode, NodeDef, Port, quoted
from harness.formats.graphdef.ops import converters
from harness.formats.graphdef.structure import Structure
from harness.formats.registry import ReadOptions
from harness.ir import InvalidGraph, Lifetime, Operation, Shape
from harness.ir.network import Layer, Network

# Operations that usually serve another. The earlier one stands, the less it can be a layer's main operation.
_SERVING = ("RESHAPE", "CAST", "SELECT", "GATHER", "SLICE", "TRANSPOSE", "PAD", "MINIMUM", "MAXIMUM")


def read_network(path: Path, shapes: Mapping[str, Shape], outputs: Sequence[str]) -> Network:
    """One layer for each node that computes something. Raises `InputError`.

    `shapes` are by an input's name, where "" is the only input. Without `outputs`, those of `test.info`
    count, or else the nodes that nothing reads. NNAPI needs an input, so a layer that reads only constants
    gets the first as an input that holds its data.
    """
    graph = Structure(read_graph(path))
    ends = settle(graph, shapes, outputs)
    with np.errstate(all="ignore"):  # a constant may be, or give, an infinity
        return _Import(graph, ends).network()


def read_file(path: Path, options: ReadOptions) -> tuple[Network, None]:
    """No backend runs a GraphDef's own bytes."""
    return read_network(path, options.shapes, options.outputs), None


class _Import:
    def __init__(self, graph: Structure, ends: Ends) -> None:
        self._graph = graph
        self._ends = ends
        self._builder = NodeBuilder()
        self._values: dict[Port, View] = {}
        self._owners: list[NodeDef] = []  # of each operation

    def network(self) -> Network:
        nodes = self._graph.schedule(self._ends.outputs, self._ends.inputs)
        read = {*self._ends.outputs, *(port for node in nodes for port in node.inputs)}
        for port, given in self._ends.inputs.items():
            if port in read:
                with _blaming(self._graph.file, node := self._graph.nodes[port.node]):
                    self._values[port] = self._builder.input(str(port), *declared(node, *given))
        for node in nodes:
            with _blaming(self._graph.file, node):
                self._convert(node, read)
        for entry in self._ends.promised:
            _check_promise(entry, self._values[entry.port])
        return self._gather(self._outputs())

    def _convert(self, node: NodeDef, read: set[Port]) -> None:
        builder, converter = self._builder, converters()[node.op]
        builder.begin(node.name)
        result = converter.convert(builder, node, *(self._values[port] for port in node.inputs))
        results = [result] if isinstance(result, View) else result
        for port in (Port(node.name, number) for number in range(converter.outputs)):
            if port in read and port not in self._values:
                if port.number >= len(results):
                    raise BadNode(f"its output {port.number} is read, but holds scratch data for training")
                self._values[port] = builder.named(results[port.number], str(port))
        self._owners += [node] * (len(builder.graph.operations) - len(self._owners))

    def _outputs(self) -> list[int]:
        """The operands of those outputs that an operation computes."""
        sources = (self._values[port].source for port in self._ends.outputs)
        operands = self._builder.graph.operands
        computed = [i for i in sources if isinstance(i, int) and operands[i].lifetime is not Lifetime.INPUT]
        if computed:
            return list(dict.fromkeys(computed))
        if not self._ends.outputs:
            raise InputError(f"{self._graph.file.path}: the graph computes nothing: no node gives an output")
        first = self._ends.outputs[0]
        what = "an input, unchanged" if self._values[first].array is None else "known before the graph runs"
        problem = f"the graph computes nothing: this output is {what}, so a device has nothing to do"
        raise self._graph.file.error(self._graph.nodes[first.node], problem)

    def _gather(self, outputs: list[int]) -> Network:
        graph, places = self._builder.graph.pruned(outputs)
        owners = [self._owners[position] for position in self._builder.graph.needed(outputs)]
        operands, data = list(graph.operands), {places[i] for i in self._builder.data if i in places}

        layers = []
        for node, group in groupby(zip(owners, graph.operations, strict=True), itemgetter(0)):
            self._check_type(node)
            operations = tuple(operation for _, operation in group)
            written = {i for op in operations for i in op.outputs}
            read = [i for op in operations for i in op.inputs if i not in written]
            if all(operands[i].lifetime.is_constant for i in read):
                fed = next(i for i in read if i in data)
                operands[fed] = replace(operands[fed], lifetime=Lifetime.INPUT)
            inputs = tuple(dict.fromkeys(i for i in read if not operands[i].lifetime.is_constant))
            layers.append(Layer(node.index, node.op, node.name, inputs, (), operations, _main(operations)))

        shared = {*graph.outputs, *(i for layer in layers for i in layer.inputs)}
        layers = [
            replace(layer, outputs=tuple(i for op in layer.operations for i in op.outputs if i in shared))
            for layer in layers
        ]
        inputs = tuple(i for i, x in enumerate(operands) if x.lifetime is Lifetime.INPUT)
        return Network(tuple(operands), tuple(layers), inputs, graph.outputs)

    def _check_type(self, node: NodeDef) -> None:
        with _blaming(self._graph.file, node):
            if node.type("T") == "DT_INT64":
                raise BadNode("it computes in DT_INT64, which NNAPI lacks; use DT_INT32")


@contextmanager
def _blaming(file: GraphFile, node: NodeDef) -> Iterator[None]:
    try:
        yield
    except (BadNode, InvalidGraph) as error:
        raise file.error(node, error) from None


def _check_promise(entry: InfoLine, value: View) -> None:
    if entry.kind is not value.kind:
        raise InputError(f"{entry.place}: {quoted(entry.port)} is {value.kind}, not {entry.kind}")
    # Extents of 1 do not count, since these files often give a scalar as [1].
    said, computed = ([n for n in shape if n != 1] for shape in (entry.shape, value.shape))
    if said != computed and -1 not in said:
        raise InputError(
            f"{entry.place}: it gives {quoted(entry.port)} the shape {list(entry.shape)}, "
            f"but the graph computes {list(value.shape)}"
        )


def _main(operations: Sequence[Operation]) -> int:
    weights = [(*_SERVING, op.type).index(op.type) for op in operations]
    return weights.index(max(weights))
