"""The walk that decodes a graph's operations for an exporter, and what is known before the graph runs."""

from collections.abc import Callable, Sequence

from harness.ir import Graph, Operand, Operation, Tensor
from harness.ir.types import ValueUnknown

#: From an operation and its inputs, with None for each that is omitted, to its results.
Step = Callable[[Operation, Sequence[Tensor | None]], Sequence[Tensor]]


def walk(
    graph: Graph, inputs: Sequence[Tensor | None], step: Step, refusal: Callable[[str], Exception]
) -> list[Tensor]:
    """Takes a step for each operation, and gives the graph's results. `refusal` is the format's own error."""
    tensors = {i: known(x) for i, x in enumerate(graph.operands) if x.lifetime.is_constant and x.data}
    tensors.update((i, x) for i, x in zip(graph.inputs, inputs, strict=True) if x is not None)
    for operation in graph.operations:
        try:
            results = step(operation, [tensors.get(i) for i in operation.inputs])
        except ValueUnknown:
            raise refusal(f"a parameter of {operation.type} is computed at run time") from None
        tensors.update(zip(operation.outputs, results, strict=True))
    return [tensors[index] for index in graph.outputs]


def known(operand: Operand) -> Tensor:
    return Tensor(operand.type, operand.array())


def as_input(operand: Operand) -> Tensor:
    """Shapes can depend on scalars and integers, so signatures see those, even if they are fed."""
    kind = operand.type.kind
    return known(operand) if kind.is_integer or not kind.is_tensor else Tensor(operand.type)
