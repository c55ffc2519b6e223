"""Cuts some operations out of a case, as a case of their own."""

from collections.abc import Sequence

from msgspec.structs import replace

from harness.ir import Array, Case, Graph, Lifetime, Operand, Operation
from harness.reference.answers import activations, answered, with_main


def excerpt(case: Case, operations: Sequence[Operation]) -> Case:
    """What the left-out operations computed arrives as inputs. Raises as `answered` does."""
    first, *others = (cut(each, operations, activations(each)) for each in case.each_set())
    return answered(first.followed_by(others))


def cut(case: Case, operations: Sequence[Operation], values: Sequence[Array]) -> Case:
    """As `excerpt`, for one input set with these values of its operands, and with no expected values."""
    main = case.graphs[0]
    read = {i for op in operations for i in op.inputs}
    written = {i for op in operations for i in op.outputs}
    kept = {old: new for new, old in enumerate(sorted(read | written))}

    def moved(index: int) -> Operand:
        operand = main.operands[index]
        if operand.lifetime not in (Lifetime.TEMPORARY, Lifetime.OUTPUT):
            return operand
        declared = operand.type.with_shape(values[index].shape)
        if index not in written:
            return Operand(operand.name, declared, Lifetime.INPUT, values[index].tobytes() or None)
        if index in read and operand.lifetime is Lifetime.TEMPORARY:
            return operand
        return replace(operand, type=declared, lifetime=Lifetime.OUTPUT, data=None)

    operands = tuple(map(moved, kept))
    renumbered = (
        Operation(op.type, tuple(kept[i] for i in op.inputs), tuple(kept[i] for i in op.outputs))
        for op in operations
    )
    part = graph_of(operands, tuple(renumbered))
    calls = any(operand.lifetime is Lifetime.SUBGRAPH for operand in operands)
    return with_main(case, part) if calls else replace(case, graphs=(part,))


def graph_of(operands: Sequence[Operand], operations: Sequence[Operation]) -> Graph:
    """A graph whose inputs and outputs are its operands of those lifetimes."""
    inputs, outputs = (
        tuple(i for i, x in enumerate(operands) if x.lifetime is end)
        for end in (Lifetime.INPUT, Lifetime.OUTPUT)
    )
    return Graph(tuple(operands), tuple(operations), inputs, outputs)
