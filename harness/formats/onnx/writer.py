"""Lowers a job's graphs to an ONNX model, one decoded operation after another."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial

from harness.formats.lowering import as_input, walk
from harness.formats.onnx.builder import Builder, Inputs
from harness.formats.onnx.exporter import lowerings
from harness.formats.onnx.model import NotExported
from harness.formats.onnx.own_file import from_file
from harness.formats.onnx.protos import serialize
from harness.formats.registry import ExportedModel
from harness.imports import require_extra
from harness.ir import Graph, InvalidGraph, Job, Operation, Shape, Tensor
from harness.ir.ops.weights import needs_floats
from harness.ir.signature import Reader
from harness.ir.validate import check_graphs


@dataclass(frozen=True)
class Lowered:
    model: ExportedModel
    outputs: dict[str, Shape]  # by name; a 0 may be an extent that only the run settles


def export(job: Job) -> ExportedModel:
    """Raises `NotExported`."""
    if job.file and job.file.format == "onnx":
        require_extra("onnx", "onnx")
        return from_file(job.file.content, job.graphs[0])
    return lower(job.graphs).model


def lower(graphs: Sequence[Graph], left_out: Collection[int] = ()) -> Lowered:
    """`left_out` has the positions of outputs that the model is not to have."""
    require_extra("onnx", "onnx")
    try:
        check_graphs(graphs)
        if missing := {op.type for graph in graphs for op in graph.operations} - lowerings().keys():
            raise NotExported(f"it has no ONNX form of {' or '.join(sorted(missing))}")
        return _main(graphs, left_out)
    except InvalidGraph as error:
        raise NotExported(f"it finds the graph invalid: {error}") from None


def _main(graphs: Sequence[Graph], left_out: Collection[int]) -> Lowered:
    g, main = Builder(graphs, _graph), graphs[0]
    operands = [main.operands[i] for i in main.inputs]
    inputs = [g.input(as_input(operand)) if operand.data else None for operand in operands]
    labels = {}
    for position, result in enumerate(_graph(g, 0, inputs)):
        if position not in left_out:
            labels[g.output(result)] = main.operands[main.outputs[position]].name

    # An input that no node reads is a parameter whose value was written into the model.
    nodes = list(g.body.all_nodes())
    read = {x for node in nodes for x in node.inputs}
    fed = {x: operand for x, operand in zip(inputs, operands, strict=True) if x is not None and x in read}
    g.body.inputs = list(fed)
    labels |= {x: operand.name for x, operand in fed.items()}
    content, names = serialize(g.body, labels, g.unsized)
    values = {name: operand.array() for name, operand in zip(names, fed.values(), strict=False)}
    helpers = tuple(sorted({node.operator for node in nodes if node.helper}))
    outputs = {name: x.shape for name, x in zip(names[len(fed) :], g.body.outputs, strict=True)}
    return Lowered(ExportedModel(content, values, helpers), outputs)


def _graph(g: Builder, number: int, inputs: Inputs) -> list[Tensor]:
    graph = g.graphs[number]
    return walk(graph, inputs, partial(_operation, g, graph), NotExported)


def _operation(g: Builder, graph: Graph, operation: Operation, inputs: Inputs) -> Sequence[Tensor]:
    signature, lowering, any_extent = lowerings()[operation.type]
    is_sized = g.unsized.isdisjoint(inputs)
    unknown = NotExported(f"{operation.type} reads a tensor whose shape is only known at run time")
    if not (is_sized or any_extent):
        raise unknown
    try:
        op = Reader(graph, operation, inputs, g.graphs).decode(signature)
    except InvalidGraph:
        if is_sized:
            raise
        raise unknown from None  # the signature took an unknown extent for an empty one
    if needs_floats(graph, operation, signature):
        raise NotExported(
            f"it writes blocks only for conversions and weights, and {operation.type} has others"
        )
    lowered = lowering(op, g)
    return [lowered] if isinstance(lowered, Tensor) else lowered
