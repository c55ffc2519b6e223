"""Reads a `.tflite` file as a network of our operations."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from harness import limits
from harness.errors import InputError
from harness.files import read_bytes
from harness.formats.registry import ReadOptions
from harness.formats.tflite.entry_points import entry_point
from harness.formats.tflite.flatbuffer import is_builtin
from harness.formats.tflite.flow import check_flow, describe
from harness.formats.tflite.folding import fold
from harness.formats.tflite.import_context import ImportContext, NoCounterpart, Value, place
from harness.formats.tflite.importer import RegisteredImporter, importers
from harness.formats.tflite.importer.common import REAL, dequantized
from harness.formats.tflite.importer.recurrent import STATEFUL
from harness.formats.tflite.memory_budget import MemoryBudget
from harness.formats.tflite.model import ABSENT, Node, Subgraph
from harness.formats.tflite.parser import parse
from harness.ir import Dialect, InvalidGraph, Lifetime
from harness.ir.builder import GraphBuilder
from harness.ir.network import Layer, Network, dialect_of
from harness.ir.signature import PER_CHANNEL
from harness.ir.validate import check_limits

#: The operator of a layer that the file lacks. It copies an input, a constant or another output to an output.
COPY = "(copy)"

_COMPOSITE = "STABLEHLO_COMPOSITE"
_CONTROL_FLOW = ("IF", "WHILE", "CALL_ONCE", "CALL")


class Wiring(NamedTuple):
    """A layer's tensors, by their indexes in the file. `inputs` and `outputs` are in the layer's order."""

    inputs: dict[int, Value]
    outputs: dict[int, Value]
    folded: dict[int, Value]  # the constants that it reads, but that the file computes


class ImportedFile(NamedTuple):
    network: Network
    graph: Subgraph
    wirings: dict[int, Wiring]  # by the operator's position
    writers: dict[int, int]  # the position of the operator that writes each tensor


def read_network(content: bytes) -> Network:
    """One layer for each operator of the main subgraph that is not folded away. Raises `InputError`.

    Shapes are worked out from those of the inputs, where an open extent is 1. A variable starts at zero.
    int64 becomes int32. Each layer has a form of NNAPI's where one will do, so that phones can run it.
    """
    return read(content).network


def read_file(path: Path, options: ReadOptions) -> tuple[Network, bytes]:
    content = entry_point(read_bytes(path, limits.MODEL_BYTES), options)
    network = read_network(content)
    # A RESHAPE to a shape that the converter wrote in is how most models turn out to be fixed.
    misfits = (layer for layer in network.layers if layer.operator == "RESHAPE" and layer.missing)
    if options.shapes and (layer := next(misfits, None)):
        problem = layer.missing.partition(": ")[2]
        raise InputError(
            f"--input-shape: it cannot take that shape: operator {layer.index} (RESHAPE): {problem}"
        )
    return network, content


def read(content: bytes) -> ImportedFile:
    """The network, with the way back from its layers to the file."""
    budget = MemoryBudget(len(content))
    graph = parse(content, budget)
    check_flow(graph)
    with np.errstate(all="ignore"):
        return _Importer(content, graph, budget, GraphBuilder()).read()


class _Importer:
    def __init__(
        self, content: bytes, graph: Subgraph, budget: MemoryBudget, builder: GraphBuilder, depth: int = 0
    ) -> None:
        self._content, self._depth = content, depth
        self._graph = graph
        self._budget = budget
        self._values = {i: Value(graph.slots[i].type, name=graph.slots[i].name) for i in graph.inputs}
        self._last_reader = {i: position for position, node in enumerate(graph.nodes) for i in node.inputs}
        self._last_reader.update(dict.fromkeys(graph.outputs, len(graph.nodes)))
        self._folded: set[Value] = set()
        self._builder = builder
        self._layers: list[Layer] = []
        self._wirings: dict[int, Wiring] = {}

    def read(self) -> ImportedFile:
        inputs = self._places(self._values.values())
        for index in inputs:
            self._builder.change(index, lifetime=Lifetime.INPUT)
        self._operators()
        outputs = tuple(self._outputs())
        computed = [i for i in outputs if not self._builder.operands[i].lifetime.is_constant]
        network = Network(self._builder.graph(computed).operands, tuple(self._layers), inputs, outputs)
        writers = {i: position for position, node in enumerate(self._graph.nodes) for i in node.outputs}
        return ImportedFile(network, self._graph, self._wirings, writers)

    def _operators(self) -> None:
        for position, node in enumerate(self._graph.nodes):
            try:
                self._operator(position, node)
            except (InputError, InvalidGraph) as error:
                colon = ":" if self._budget.is_spent or isinstance(error, InvalidGraph) else ""
                raise InputError(f"{describe(self._graph, position)}{colon} {error}") from None

    def _places(self, values: Iterable[Value]) -> tuple[int, ...]:
        indexes = tuple(place(value, self._builder, self._budget) for value in values)
        self._name_the_unnamed(indexes)
        return indexes

    def _name_the_unnamed(self, indexes: Iterable[int], prefix: str = "") -> None:
        for index in indexes:
            self._builder.change(index, name=self._builder.operands[index].name or f"{prefix}{index}")

    def _value(self, index: int) -> Value:
        if index not in self._values:
            slot = self._graph.slots[index]
            data = slot.data
            if data is None:  # a variable, scratch space, or empty
                self._budget.spend(slot.type.nbytes)
                data = np.full(slot.type.shape, slot.type.zero_point, slot.type.kind.dtype)
            self._values[index] = Value(slot.type, data, slot.name)
        return self._values[index]

    def _operator(self, position: int, node: Node) -> None:
        given = {index: self._value(index) for index in node.inputs if index != ABSENT}
        written = [*node.outputs, *self._updated(position, node)]
        slots = [self._graph.slots[index] for index in written]
        context = ImportContext(
            [given.get(index) for index in node.inputs],
            [slot.type for slot in slots],
            node.options.fields if node.options else {},
            self._budget,
            self._builder,
            any(slot.dynamic for slot in slots),
        )
        if results := self._fold(node, context):
            self._folded.update(results)
            self._store(written, results)
            return
        operands, first = before = self._builder.checkpoint()
        missing, self._builder.dialect = "", Dialect.NNAPI
        try:
            results = self._import(node, context)
        except NoCounterpart as error:
            self._builder.roll_back(before)
            why = str(error).removeprefix(f"{node.operator}: ")
            missing = f"the reference has no counterpart for this {node.operator}: {why}"
            results, context.main, context.hybrid = [Value(out) for out in context.outputs], None, False
        self._store(written, results)
        self._name_the_unnamed(range(operands, len(self._builder.operands)), f"layer{position}/operand")
        fed = {index: x for index, x in given.items() if x.data is None}
        folded = {index: x for index, x in given.items() if x in self._folded}
        self._wirings[position] = Wiring(fed, dict(zip(written, results, strict=True)), folded)
        name = slots[0].name if slots else node.operator
        ends = self._places(fed.values()), self._places(results)
        operations, main = tuple(self._builder.operations[first:]), (context.main or first) - first
        dialect = Dialect.NNAPI if missing else self._builder.dialect
        self._layers.append(
            Layer(position, node.operator, name, *ends, operations, main, missing, context.hybrid, dialect)
        )

    def _updated(self, position: int, node: Node) -> list[int]:
        """The variables that an operator updates, if anything reads one of them afterwards."""
        if node.operator not in STATEFUL:
            return []
        states = list(dict.fromkeys(i for i in node.inputs if i != ABSENT and self._graph.slots[i].variable))
        return states if any(self._last_reader[index] > position for index in states) else []

    def _store(self, indexes: Sequence[int], results: Sequence[Value]) -> None:
        for index, value in zip(indexes, results, strict=True):
            slot = self._graph.slots[index]
            value.name = slot.name
            if value.data is None and value.shape == (1,) and not slot.type.shape:
                value.type = value.type.with_shape(())
            check_limits(value.name, value.type)
            self._values[index] = value

    def _fold(self, node: Node, context: ImportContext) -> list[Value] | None:
        is_output = any(self._last_reader.get(index) == len(self._graph.nodes) for index in node.outputs)
        if not node.outputs or (is_output and node.operator in importers()) or self._foreign(node):
            return None
        return fold(node.operator, context)

    def _foreign(self, node: Node) -> str:
        slots = (self._graph.slots[index] for index in node.inputs + node.outputs if index != ABSENT)
        return next((f'"{slot.name}" {slot.foreign}' for slot in slots if slot.foreign), "")

    def _import(self, node: Node, context: ImportContext) -> list[Value]:
        if node.operator == _COMPOSITE:
            return self._decomposition(node, context)
        if (entry := importers().get(node.operator)) is None:
            raise NoCounterpart(_why_unknown(node.operator))
        if not context.outputs:
            raise InputError("has no output")
        if any(x is not None and x.data is None and not x.type.size for x in context.inputs):
            raise NoCounterpart("it reads an empty tensor")
        if problem := self._foreign(node):
            raise NoCounterpart(problem)
        before, problems = self._builder.checkpoint(), []
        is_quantized = any(x and x.data is None and x.kind.is_quantized for x in context.inputs)
        ways = (_attempt, _in_float) if entry.arithmetic and is_quantized else (_attempt,)
        for dialect, way in itertools.product((Dialect.NNAPI, Dialect.GENERAL), ways):
            self._builder.dialect = dialect
            trial = replace(context)  # a copy, since it may get other inputs and outputs
            try:
                results = way(entry, trial)
            except NoCounterpart as error:
                self._builder.roll_back(before)
                problems.append(error)
                if way is _attempt:
                    context.outputs = trial.outputs
            else:
                context.main, context.hybrid = trial.main, trial.hybrid
                return results
        raise problems[-1]

    def _decomposition(self, node: Node, context: ImportContext) -> list[Value]:
        """A composite means what its subgraph computes, whatever kernel a runtime has for its name."""
        number = context.integer("DecompositionSubgraphIndex")
        if not number or self._depth >= limits.SUBGRAPH_DEPTH:
            raise InputError("is its own decomposition, or nests too deeply")
        graph = parse(self._content, self._budget, number)
        check_flow(graph)
        if (len(graph.inputs), len(graph.outputs)) != (len(node.inputs), len(node.outputs)):
            raise InputError(f"has other inputs or outputs than its decomposition, subgraph {number}")
        inner = _Importer(self._content, graph, self._budget, self._builder, self._depth + 1)
        inner._values = {index: context.input(position) for position, index in enumerate(graph.inputs)}
        inner._operators()
        if problem := next((layer.missing for layer in inner._layers if layer.missing), self._foreign(node)):
            raise NoCounterpart(f"in its decomposition, {problem}")
        results = [inner._value(index) for index in graph.outputs]
        written = {value for wiring in inner._wirings.values() for value in wiring.outputs.values()}
        if len(written.intersection(results)) < len(results):
            raise NoCounterpart("its decomposition passes an input or a constant on")
        self._builder.dialect = dialect_of(inner._layers)
        context.hybrid = any(layer.hybrid for layer in inner._layers)
        return results

    def _outputs(self) -> list[int]:
        """NNAPI wants each output written by an operation, and listed once."""
        free = {value for wiring in self._wirings.values() for value in wiring.outputs.values()}
        position = len(self._graph.nodes)
        outputs: list[int] = []
        for value in map(self._value, self._graph.outputs):
            if value in free:
                free.remove(value)
                outputs += self._places([value])
                continue
            if value.kind is PER_CHANNEL or not value.type.size:
                raise InputError(f'its output "{value.name}" is {value.type}, which nothing computes')
            source, name = self._places([value]), f"{value.name}/copy"
            copy = self._builder.emit("CAST", source, [value.nnapi_type], name)
            fed = source if value.data is None else ()
            self._layers.append(Layer(position, COPY, name, fed, copy, (self._builder.operations[-1],)))
            position += 1
            outputs += copy
        return outputs


def _why_unknown(operator: str) -> str:
    if operator in _CONTROL_FLOW:
        return "it is control flow, whose subgraphs are not read"
    if is_builtin(operator):
        return "it has no such operation"
    if operator.removeprefix("BUILTIN_").lstrip("-").isdecimal():
        return "its operator code is unknown"
    return "it is a custom operator"


def _attempt(entry: RegisteredImporter, context: ImportContext) -> list[Value]:
    imported = entry.function(context)
    results = [imported] if isinstance(imported, Value) else list(imported)
    if len(results) != len(context.outputs):
        raise InputError(f"has {len(context.outputs)} outputs, but gives {len(results)}")
    return results


def _in_float(entry: RegisteredImporter, context: ImportContext) -> list[Value]:
    """The operator between DEQUANTIZE and QUANTIZE, for a quantised form that NNAPI lacks."""
    declared, real = context.outputs, {x: dequantized(context, x) for x in dict.fromkeys(context.inputs) if x}
    context.inputs = [x and real[x] for x in context.inputs]
    context.outputs = [REAL.with_shape(out.shape) if out.kind.is_quantized else out for out in declared]
    return [
        context.helper("QUANTIZE", [x], out) if out.kind.is_quantized else x
        for x, out in zip(_attempt(entry, context), declared, strict=True)
    ]
