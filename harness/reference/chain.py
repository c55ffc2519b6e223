"""Runs a graph one operation at a time, so that a caller can see and change what passes between them."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from harness.ir import Array, Case, InvalidGraph, Operation
from harness.ir.excerpts import cut
from harness.reference.interpreter import Interpreter

#: Computes an operation that the reference lacks: from its inputs to its outputs, each in their order.
StandIn = Callable[[Sequence[Array]], Sequence[Array]]
#: From an operand's index and its values to those that later operations get.
Change = Callable[[int, Array], Array]


class BrokenLink(InvalidGraph):
    def __init__(self, operation: Operation, cause: Exception) -> None:
        super().__init__(str(cause))
        self.operation = operation


def run_chain(
    case: Case, change: Change | None = None, stand_ins: Mapping[Operation, StandIn] | None = None
) -> list[Array]:
    """The value of each operand of the main graph, for the first input set. Raises `BrokenLink`."""
    main = case.graphs[0]
    if change:
        case = case.with_values({i: change(i, main.operands[i].array()) for i in main.inputs})
    values = [x.array() for x in case.graphs[0].operands]
    for operation in main.operations:
        if stand_ins and operation in stand_ins:
            results = stand_ins[operation]([values[i] for i in operation.inputs])
        else:
            results = _compute(case, operation, values)
        for index, result in zip(operation.outputs, results, strict=True):
            values[index] = change(index, result) if change else result
    return values


def _compute(case: Case, operation: Operation, values: list[Array]) -> list[Array]:
    for index in operation.outputs:  # `cut` wants only their shapes
        values[index] = np.broadcast_to(0, case.graphs[0].operands[index].type.shape)
    try:
        results = Interpreter().run(cut(case, [operation], values).job())
    except InvalidGraph as error:
        raise BrokenLink(operation, error) from None
    by_index = dict(zip(sorted(operation.outputs), results, strict=True))
    return [by_index[index].values for index in operation.outputs]
