"""Lowers graphs to a TFLite model, one decoded operation after another."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from msgspec.structs import replace

from harness.formats.lowering import as_input, known, walk
from harness.formats.tflite.builder import Builder, Inexpressible, NotInTFLite
from harness.formats.tflite.exporter import lowerings
from harness.formats.tflite.flatbuffer import serialize
from harness.formats.tflite.kernel_types import check_operands, check_operation
from harness.formats.tflite.model import FlatModel, Subgraph
from harness.formats.tflite.sequences import settled
from harness.formats.tflite.substitution import substitution_for
from harness.ir import Array, DataType, Graph, InvalidGraph, Operand, Operation, Tensor, TensorType
from harness.ir.names import Names
from harness.ir.ops.control_flow import ControlFlow
from harness.ir.signature import Kinds, Reader
from harness.ir.validate import check_graphs


@dataclass(frozen=True)
class Lowered:
    """A model, and the values to feed its inputs. Its outputs are those of the main graph, in order."""

    model: FlatModel
    inputs: tuple[Array, ...]
    computed_as: str  # the substitute types that were used, if any
    file: bytes | None = None  # the user's own, of which `model` is then only the main subgraph

    @cached_property
    def content(self) -> bytes:
        """The bytes that an interpreter gets."""
        return self.file or serialize(self.model)


def lower(graphs: Sequence[Graph], *, substitute_types: bool = False) -> Lowered:
    """Raises `Inexpressible`. `substitute_types` is for TFLite's built-in kernels, never for a delegate."""
    try:
        check_graphs(graphs)
        if missing := {op.type for graph in graphs for op in graph.operations} - lowerings().keys():
            raise NotInTFLite(f"TFLite has no operator for {' or '.join(sorted(missing))}")
        check_operands(graphs)
        return _Lowerer(graphs, substitute_types).main()
    except InvalidGraph as error:
        raise Inexpressible(f"it finds the graph invalid: {error}") from None


class _ShapeReader(Reader):
    """Notes the outputs whose shape is neither inferred nor declared: a 0 there does not mean empty."""

    unsized: tuple[int, ...] = ()

    def output(self, kinds: Kinds | DataType, shape: Sequence[int] | None) -> TensorType:
        if shape is None and not self.declared_output().is_complete:
            self.unsized += (len(self.results),)
        return super().output(kinds, shape)


class _Lowerer:
    def __init__(self, graphs: Sequence[Graph], substitute_types: bool) -> None:
        self._graphs = graphs
        self._substitute_types = substitute_types
        self._computed_as: set[str] = set()

    def main(self) -> Lowered:
        model, graph = FlatModel(), self._graphs[0]
        g = Builder(model, self._graphs, self._graph)
        inputs = [graph.operands[i] for i in graph.inputs]
        for result in self._graph(g, 0, [_main_input(g, operand) for operand in inputs]):
            g.output(result)
        _name_uniquely(model)
        _unquantize_around_casts(g.subgraph)
        if any(node.helper and node.operator == "DEQUANTIZE" for node in g.subgraph.nodes):
            self._computed_as.add("float32")  # by a lowering, for want of a quantised kernel
        fed = tuple(operand.array() for operand in inputs if _is_fed(operand))
        return Lowered(model, fed, ", ".join(sorted(self._computed_as)))

    def _graph(self, g: Builder, number: int, inputs: Sequence[Tensor | None]) -> list[Tensor]:
        graph = self._graphs[number]
        return walk(graph, inputs, partial(self._operation, g, graph), Inexpressible)

    def _operation(
        self, g: Builder, graph: Graph, operation: Operation, inputs: Sequence[Tensor | None]
    ) -> Sequence[Tensor]:
        if not g.unsized.isdisjoint(inputs):
            raise Inexpressible(f"{operation.type} reads a tensor whose shape is only known at run time")
        signature, lowering, keep = lowerings()[operation.type]
        reader = _ShapeReader(graph, operation, inputs, self._graphs)
        op = reader.decode(signature)
        check_operation(graph, operation, op)
        substitution = substitution_for(op, keep) if self._substitute_types else None
        lowered = lowering(substitution.enter(g, op, keep) if substitution else op, g)
        results = [lowered] if isinstance(lowered, Tensor) else lowered
        if substitution:
            results = substitution.leave(g, [settled(g, y) for y in results], reader.results)
            self._computed_as.add(substitution.name)
        if not isinstance(op, ControlFlow):  # whose lowerings learn the shapes from the graphs they call
            g.unsized.update(results[position] for position in reader.unsized)
        for index, result in zip(operation.outputs, results, strict=True):
            g.slot(result).name = graph.operands[index].name
        return results


def _name_uniquely(model: FlatModel) -> None:
    """Vendors' tools find tensors by name. The inputs and outputs have the first choice."""
    names = Names()
    for subgraph in model.subgraphs:
        for index in dict.fromkeys([*subgraph.inputs, *subgraph.outputs, *range(len(subgraph.slots))]):
            slot = subgraph.slots[index]
            slot.name = names.unique(slot.name or f"tensor_{index}")


def _unquantize_around_casts(main: Subgraph) -> None:
    """CAST ignores a scale and a zero point, but vendors apply them. They go where nothing needs them."""
    in_casts, elsewhere = set[int](), set[int]()
    for node in main.nodes:
        (in_casts if node.operator == "CAST" else elsewhere).update(node.inputs, node.outputs)
    for slot in (main.slots[index] for index in in_casts - elsewhere):
        slot.type = replace(slot.type, scale=0.0, zero_point=0)


def _is_fed(operand: Operand) -> bool:
    """TFLite takes scalar parameters as options, so a scalar input is written into the model."""
    return bool(operand.data) and operand.type.kind.is_tensor


def _main_input(g: Builder, operand: Operand) -> Tensor | None:
    if not _is_fed(operand):
        return known(operand) if operand.data else None
    tensor = g.input(as_input(operand))
    g.slot(tensor).name = operand.name
    return tensor
