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
    values = [x.array() for x in case.graphs[0].operands]

    def keep(index: int, array: Array) -> Array:
        values[index] = change(index, array) if change else array
        return values[index]

    outputs_of(case, keep, stand_ins)
    return values


def outputs_of(
    case: Case,
    change: Change | None = None,
    stand_ins: Mapping[Operation, StandIn] | None = None,
    progress: Callable[[], None] | None = None,
) -> list[Array]:
    """The same for the outputs alone. Any other value is dropped once its last reader has run."""
    main, machine = case.graphs[0], Machine()
    running = RunningJob(case.graphs, lambda _: machine, DEFAULT_LOOP_LIMIT)
    tensors = list(map(given, main.operands))
    last_uses = {i: at for at, op in enumerate(main.operations) for i in op.outputs + op.inputs}
    last_uses.update(dict.fromkeys(main.outputs, len(main.operations)))

    def keep(index: int, array: Array) -> None:
        array = change(index, array) if change else array
        tensors[index] = Tensor(main.operands[index].type.with_shape(array.shape), array)

    def value(index: int) -> Array:
        tensor = tensors[index]
        return main.operands[index].array() if tensor is None else tensor.values

    def compute(operation: Operation) -> Sequence[Array]:
        if stand_ins and operation in stand_ins:
            return stand_ins[operation]([value(i) for i in operation.inputs])
        try:
            with np.errstate(all="ignore"):
                computed = running.compute(main, operation, [tensors[i] for i in operation.inputs])
        except InvalidGraph as error:
            raise InvalidOperation(operation, error) from None
        return [tensor.values for tensor in computed]

    for index in main.inputs:
        if tensors[index] is not None:
            keep(index, main.operands[index].array())
    for at, operation in enumerate(main.operations):
        if progress:
            progress()
        for index, result in zip(operation.outputs, compute(operation), strict=True):
            keep(index, result)
        for index in operation.outputs + operation.inputs:
            if last_uses[index] == at:
                tensors[index] = None
    return [value(i) for i in main.outputs]
