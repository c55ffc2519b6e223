"""The values inside a graph. A caller may change them on their way, or compute some operations itself."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from harness.ir import Array, Case, InvalidGraph, Operation, Tensor
from harness.reference.interpreter import DEFAULT_LOOP_LIMIT, RunningJob, given
from harness.reference.machine import Machine

#: Computes an operation that the reference lacks: from its inputs to its outputs, each in their order.
StandIn = Callable[[Sequence[Array]], Sequence[Array]]
#: From the index and the values of an input or a result, to the values that later operations get.
Change = Callable[[int, Array], Array]


class InvalidOperation(InvalidGraph):
    def __init__(self, operation: Operation, cause: Exception) -> None:
        super().__init__(str(cause))
        self.operation = operation


def activations(
    case: Case, change: Change | None = None, stand_ins: Mapping[Operation, StandIn] | None = None
) -> list[Array]:
    """The value of each operand of the main graph, for the first input set. Raises `InvalidOperation`.

    Its operations are checked as they run, but `check_graphs` is left to the caller.
    """
    main, machine = case.graphs[0], Machine()
    running = RunningJob(case.graphs, lambda _: machine, DEFAULT_LOOP_LIMIT)
    values = [x.array() for x in main.operands]
    tensors = list(map(given, main.operands))

    def keep(index: int, array: Array) -> None:
        values[index] = array = change(index, array) if change else array
        tensors[index] = Tensor(main.operands[index].type.with_shape(array.shape), array)

    for index in main.inputs:
        if tensors[index] is not None:
            keep(index, values[index])
    for operation in main.operations:
        if stand_ins and operation in stand_ins:
            results = stand_ins[operation]([values[i] for i in operation.inputs])
        else:
            try:
                with np.errstate(all="ignore"):
                    computed = running.compute(main, operation, [tensors[i] for i in operation.inputs])
            except InvalidGraph as error:
                raise InvalidOperation(operation, error) from None
            results = [tensor.values for tensor in computed]
        for index, result in zip(operation.outputs, results, strict=True):
            keep(index, result)
    return values
