"""Lowers graphs to a TFLite model, one decoded operation after another."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.formats.tflite.builder import Builder, Inexpressible
from harness.formats.tflite.model import Model
from harness.formats.tflite.ops import lowerings
from harness.formats.tflite.substitution import substitution_for
from harness.ir import Array, DataType, Graph, InvalidGraph, Operand, Operation, Tensor, TensorType
from harness.ir.signature import Kinds, Reader
from harness.ir.types import ValueUnknown
from harness.ir.validate import check_graphs


@dataclass(frozen=True)
class Lowered:
    """A model, and the values to feed its inputs. Its outputs are those of the main graph, in order."""

    model: Model
    inputs: tuple[Array, ...]
    computed_as: str  # the substitute types that were used, if any


def lower(graphs: Sequence[Graph], *, substitute_types: bool = False) -> Lowered:
    """Raises `Inexpressible`. `substitute_types` is for TFLite's built-in kernels, never for a delegate."""
    try:
        check_graphs(graphs)
        if missing := {op.type for graph in graphs for op in graph.operations} - lowerings().keys():
            raise Inexpressible(f"it has no lowering for {', '.join(sorted(missing))}")
        return _Writer(substitute_types).main(graphs[0])
    except InvalidGraph as error:
        raise Inexpressible(f"it finds the graph invalid: {error}") from None


class _ShapeReader(Reader):
    """Notes the outputs whose shape is neither inferred nor declared: a 0 there does not mean empty."""

    unsized: tuple[int, ...] = ()

    def output(self, kinds: Kinds | DataType, shape: Sequence[int] | None) -> TensorType:
        if shape is None and not self.declared_output().is_complete:
            self.unsized += (len(self.results),)
        return super().output(kinds, shape)


class _Writer:
    def __init__(self, substitute_types: bool) -> None:
        self._substitute_types = substitute_types
        self._model = Model()
        self._computed_as: set[str] = set()
        self._unsized: set[Tensor] = set()

    def main(self, graph: Graph) -> Lowered:
        g = Builder(self._model)
        inputs = [graph.operands[i] for i in graph.inputs]
        self._graph(g, graph, [_main_input(g, operand) for operand in inputs])
        fed = tuple(operand.array() for operand in inputs if _is_fed(operand))
        return Lowered(self._model, fed, ", ".join(sorted(self._computed_as)))

    def _graph(self, g: Builder, graph: Graph, inputs: Sequence[Tensor | None]) -> None:
        tensors = {i: _known(x) for i, x in enumerate(graph.operands) if x.lifetime.is_constant and x.data}
        tensors.update((i, x) for i, x in zip(graph.inputs, inputs, strict=True) if x is not None)
        for operation in graph.operations:
            try:
                results = self._operation(g, graph, operation, [tensors.get(i) for i in operation.inputs])
            except ValueUnknown:
                raise Inexpressible(f"a parameter of {operation.type} is computed at run time") from None
            for index, result in zip(operation.outputs, results, strict=True):
                tensors[index] = result
                g.slot(result).name = graph.operands[index].name
        for index in graph.outputs:
            g.output(tensors[index])

    def _operation(
        self, g: Builder, graph: Graph, operation: Operation, inputs: Sequence[Tensor | None]
    ) -> Sequence[Tensor]:
        if not self._unsized.isdisjoint(inputs):
            raise Inexpressible(f"{operation.type} reads a tensor whose shape is only known at run time")
        signature, lowering = lowerings()[operation.type]
        reader = _ShapeReader(graph, operation, inputs)
        op = reader.decode(signature)
        kinds = {graph.operands[i].type.kind for i in operation.inputs + operation.outputs}
        substitution = substitution_for(kinds) if self._substitute_types else None
        lowered = lowering(substitution.enter(g, op) if substitution else op, g)
        results = [lowered] if isinstance(lowered, Tensor) else lowered
        if substitution:
            results = substitution.leave(g, results, reader.results)
            self._computed_as.add(substitution.name)
        self._unsized.update(results[position] for position in reader.unsized)
        return results


def _known(operand: Operand) -> Tensor:
    return Tensor(operand.type, operand.array())


def _is_fed(operand: Operand) -> bool:
    """TFLite takes scalar parameters as options, so a scalar input is written into the model."""
    return bool(operand.data) and operand.type.kind.is_tensor


def _main_input(g: Builder, operand: Operand) -> Tensor | None:
    if not _is_fed(operand):
        return _known(operand) if operand.data else None
    # Shapes can depend on int32 values, so signatures see those, although they too are fed at run time.
    tensor = g.input(_known(operand) if operand.type.kind is DataType.TENSOR_INT32 else Tensor(operand.type))
    g.slot(tensor).name = operand.name
    return tensor
