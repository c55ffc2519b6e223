"""Numbers the values of raised operators, which makes them a network."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from harness.formats.tflite.import_context import Step, Value
from harness.formats.tflite.memory_budget import MemoryBudget
from harness.ir import Lifetime, Operand, Operation
from harness.ir.network import Layer, Network


class Draft(NamedTuple):
    """A layer over values. The fields are those of `Layer`."""

    position: int
    operator: str
    name: str
    inputs: Sequence[Value]
    outputs: Sequence[Value]
    steps: Sequence[Step] = ()
    main: int = 0
    missing: str = ""
    hybrid: bool = False


def assemble(
    drafts: Sequence[Draft], inputs: Sequence[Value], outputs: Sequence[Value], budget: MemoryBudget
) -> Network:
    """The network has no operand that nothing uses, except perhaps an input."""
    ends = dict.fromkeys(inputs, Lifetime.INPUT) | dict.fromkeys(outputs, Lifetime.OUTPUT)
    operands: list[Operand] = []
    numbers: dict[Value, int] = {}

    def number(values: Iterable[Value], prefix: str = "") -> tuple[int, ...]:
        for value in values:
            if value not in numbers:
                budget.spend(0 if value.data is None else value.data.nbytes)
                numbers[value] = len(operands)
                operands.append(_operand(value, value.name or f"{prefix}{len(operands)}", ends.get(value)))
        return tuple(numbers[value] for value in values)

    def layer(draft: Draft) -> Layer:
        prefix = f"layer{draft.position}/operand"
        operations = tuple(
            Operation(step.operation, number(step.inputs, prefix), number(step.outputs, prefix))
            for step in draft.steps
        )
        sides = number(draft.inputs), number(draft.outputs)
        return Layer(
            draft.position,
            draft.operator,
            draft.name,
            *sides,
            operations,
            draft.main,
            draft.missing,
            draft.hybrid,
        )

    fed = number(inputs)
    layers = tuple(map(layer, drafts))
    given = number(outputs)
    return Network(tuple(operands), layers, fed, given)


def _operand(value: Value, name: str, end: Lifetime | None) -> Operand:
    if value.omitted:
        return Operand(name, value.type, Lifetime.OMITTED)
    if value.data is not None:
        return Operand(name, value.nnapi_type, Lifetime.CONSTANT, value.data.tobytes() or None)
    return Operand(name, value.nnapi_type, end or Lifetime.TEMPORARY)
