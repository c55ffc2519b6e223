"""Checks that each tensor of a file's subgraph is written once, before anything reads it."""

from harness.errors import InputError
from harness.formats.tflite.flatbuffer import is_builtin
from harness.formats.tflite.model import ABSENT, Subgraph


def check_flow(graph: Subgraph) -> None:
    if not graph.nodes or not graph.outputs:
        raise InputError(f"it has no {'outputs' if graph.nodes else 'operators'}, so it computes nothing")
    if len(set(graph.inputs)) < len(graph.inputs):
        raise InputError("it lists one tensor twice among its inputs")
    writers = _writers(graph)
    given = set(graph.inputs)
    given.update(i for i, x in enumerate(graph.slots) if x.data is not None or x.variable or not x.type.size)
    for position, node in enumerate(graph.nodes):
        for index in node.inputs:
            if index == ABSENT or writers.get(index, position) < position:
                continue
            reads = f"{describe(graph, position)} reads {_tensor(graph, index)}"
            if index in writers and _depends(graph, writers, writers[index], position):
                raise InputError(f"its operators form a cycle: {reads}, which depends on its own result")
            if index in writers:
                writer = describe(graph, writers[index])
                raise InputError(f"its operators are out of order: {reads} before {writer} writes it")
            if index not in given and is_builtin(node.operator):  # Vela's takes scratch space this way
                raise InputError(f"{reads}, which has no data, is no input and is written by no operator")
    for index in graph.outputs:
        if index not in writers and index not in given:
            raise InputError(f"no operator writes its output, {_tensor(graph, index)}")


def describe(graph: Subgraph, position: int) -> str:
    return f"operator {position} ({graph.nodes[position].operator})"


def _tensor(graph: Subgraph, index: int) -> str:
    return f'tensor {index} ("{graph.slots[index].name}")'


def _writers(graph: Subgraph) -> dict[int, int]:
    writers: dict[int, int] = {}
    inputs = set(graph.inputs)
    for position, node in enumerate(graph.nodes):
        for index in node.outputs:
            writes = f"{describe(graph, position)} writes {_tensor(graph, index)}"
            if index in node.inputs:
                raise InputError(f"its operators form a cycle: {writes}, which it also reads")
            if index in writers:
                raise InputError(f"{writes}, which {describe(graph, writers[index])} has written")
            if index in inputs or graph.slots[index].data is not None:
                raise InputError(f"{writes}, which is {'an input' if index in inputs else 'a constant'}")
            writers[index] = position
    return writers


def _depends(graph: Subgraph, writers: dict[int, int], later: int, earlier: int) -> bool:
    seen, waiting = {later}, [later]
    while waiting:
        sources = {writers[i] for i in graph.nodes[waiting.pop()].inputs if i in writers} - seen
        seen |= sources
        waiting += sources
    return earlier in seen
