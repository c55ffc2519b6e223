"""Cuts some operations out of a case, and puts cases side by side."""

from collections.abc import Container, Mapping, Sequence
from typing import Protocol

from msgspec.structs import replace

from harness.ir.graph import Case, Dialect, Graph, Lifetime, Operand, Operation
from harness.ir.types import Array


class Values(Protocol):
    def __getitem__(self, index: int, /) -> Array: ...


def cut(case: Case, operations: Sequence[Operation], values: Values, shown: Container[int] = ()) -> Case:
    """These operations alone, with no expected values. What the others computed for them is in `values`.

    The outputs are what none of them reads, the case's own outputs, and the operands in `shown`.
    """
    main = case.graphs[0]
    read = {i for op in operations for i in op.inputs}
    written = {i for op in operations for i in op.outputs}
    kept = {old: new for new, old in enumerate(sorted(read | written))}

    def moved(index: int) -> Operand:
        operand = main.operands[index]
        if operand.lifetime not in (Lifetime.TEMPORARY, Lifetime.OUTPUT):
            return operand
        if (
            index in written
            and index in read
            and operand.lifetime is Lifetime.TEMPORARY
            and index not in shown
        ):
            return operand
        array = values[index]
        declared = operand.type.with_shape(array.shape, static=main.dialect is not Dialect.NNAPI)
        if index not in written:
            return Operand(operand.name, declared, Lifetime.INPUT, array.tobytes() or None)
        return replace(operand, type=declared, lifetime=Lifetime.OUTPUT, data=None)

    operands = tuple(map(moved, kept))
    calls = any(operand.lifetime is Lifetime.SUBGRAPH for operand in operands)
    graphs = (
        graph_of(operands, [renumbered(op, kept) for op in operations], main.dialect),
        *(case.graphs[1:] if calls else ()),
    )
    part = replace(case, graphs=graphs, drift=(), drift_due=False, operator="", whole=False)
    return replace(part, against=(), min_cosine=None).with_file(None)


def renumbered(operation: Operation, places: Mapping[int, int] | Sequence[int]) -> Operation:
    """`places` gives each operand's new index, by its old one."""
    inputs, outputs = (tuple(places[i] for i in ends) for ends in (operation.inputs, operation.outputs))
    return replace(operation, inputs=inputs, outputs=outputs)


def graph_of(
    operands: Sequence[Operand], operations: Sequence[Operation], dialect: Dialect = Dialect.NNAPI
) -> Graph:
    """A graph whose inputs and outputs are its operands of those lifetimes."""
    inputs, outputs = (
        tuple(i for i, x in enumerate(operands) if x.lifetime is end)
        for end in (Lifetime.INPUT, Lifetime.OUTPUT)
    )
    return Graph(tuple(operands), tuple(operations), inputs, outputs, dialect)


def side_by_side(graphs: Sequence[Graph]) -> Graph:
    """One graph of several that share nothing and call no others. Its outputs are theirs, in order."""
    operands: list[Operand] = []
    operations: list[Operation] = []
    inputs: list[int] = []
    outputs: list[int] = []
    for graph in graphs:
        places = range(len(operands), len(operands) + len(graph.operands))
        operands += graph.operands
        operations += (renumbered(op, places) for op in graph.operations)
        inputs += (places[i] for i in graph.inputs)
        outputs += (places[i] for i in graph.outputs)
    dialect = Dialect.NNAPI if all(each.dialect is Dialect.NNAPI for each in graphs) else Dialect.GENERAL
    return Graph(tuple(operands), tuple(operations), tuple(inputs), tuple(outputs), dialect)
