"""IF and WHILE."""

from collections.abc import Sequence

from msgspec.structs import replace

from harness.generator.data import tensor_shape
from harness.generator.families.parts import tensor
from harness.generator.families.registry import family
from harness.generator.typed import TypedDraw
from harness.ir import Case, DataType, Graph, Lifetime, Operand, Operation, TensorType
from harness.ir.signature import BOOL8, I32, NUMERIC

COUNTER, FLAG = TensorType(I32, (1,)), TensorType(BOOL8, (1,))
NO_ACTIVATION = tensor(DataType.INT32, 0, lifetime=Lifetime.CONSTANT)


def graph(
    inputs: Sequence[Operand | TensorType],
    outputs: Sequence[TensorType],
    constants: Sequence[Operand],
    *operations: tuple[str, tuple[int, ...], tuple[int, ...]],
) -> Graph:
    """Operands are numbered in this order: inputs, outputs, constants. A bare type is one without a value."""
    operands = [x if isinstance(x, Operand) else Operand("", x, Lifetime.INPUT) for x in inputs]
    operands += [Operand("", declared, Lifetime.OUTPUT) for declared in outputs] + list(constants)
    named = tuple(replace(operand, name=f"op{i}") for i, operand in enumerate(operands))
    ends = tuple(range(len(inputs))), tuple(range(len(inputs), len(inputs) + len(outputs)))
    return Graph(named, tuple(Operation(*operation) for operation in operations), *ends)


def subgraph(number: int) -> Operand:
    return Operand("", TensorType(DataType.SUBGRAPH), Lifetime.SUBGRAPH, graph=number)


def branching(condition: bool, x: Operand, y: Operand, then: str, otherwise: str) -> Case:
    t = x.type
    branches = [graph([t, t], [t], [], (name, (0, 1), (2,))) for name in (then, otherwise)]
    operands = [tensor(BOOL8, [condition]), x, y], [t], [subgraph(1), subgraph(2)]
    return Case("case", (graph(*operands, ("IF", (0, 4, 5, 1, 2), (3,))), *branches))


def looping(times: int, x: Operand, step: Operand) -> Case:
    """Adds `step` to `x`, `times` times. The counter is state, and the step and the limit are only read."""
    passed = [x.type, COUNTER, step.type, COUNTER]
    condition = graph(passed, [FLAG], [], ("LESS", (1, 3), (4,)))
    constants = [tensor(I32, [1], lifetime=Lifetime.CONSTANT), NO_ACTIVATION]
    body = graph(passed, passed[:2], constants, ("ADD", (0, 2, 7), (4,)), ("ADD", (1, 6, 7), (5,)))
    operands = [x, tensor(I32, [0]), step, tensor(I32, [times])], [x.type], [subgraph(1), subgraph(2)]
    return Case("case", (graph(*operands, ("WHILE", (5, 6, 0, 1, 2, 3), (4,))), condition, body))


@family("IF", kinds=NUMERIC)
def _if(d: TypedDraw, operation: str) -> Case:
    x = d.tensor(d.form.kind, tensor_shape(d)[-4:])
    return branching(d.flag("condition"), x, d.like(x, x.type.shape), "MAXIMUM", "MINIMUM")


@family("WHILE", kinds=NUMERIC)
def _while(d: TypedDraw, operation: str) -> Case:
    x = d.tensor(d.form.kind, tensor_shape(d)[-4:], 8)
    times = d.number("turns", (2, 3, 4, 5), (1,), (0,))
    return looping(times, x, d.tensor(x.type.kind, x.type.shape[-1:], 1))
