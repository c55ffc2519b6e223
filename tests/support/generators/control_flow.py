from msgspec.structs import replace

from harness.ir import Case, DataType, Graph, Lifetime, Operand, Operation
from harness.ir.signature import BOOL8, I32, NUMERIC
from tests.support.generators import generator
from tests.support.graphs import constant, tensor, typed

COUNTER, FLAG = typed(I32, [1]), typed(BOOL8, [1])
NO_ACTIVATION = constant(DataType.INT32, 0)


def graph(inputs, outputs, constants, *operations):
    """Operands are numbered in this order: inputs, outputs, constants. A bare type is one without a value."""
    operands = [x if isinstance(x, Operand) else Operand("", x, Lifetime.INPUT) for x in inputs]
    operands += [Operand("", declared, Lifetime.OUTPUT) for declared in outputs] + list(constants)
    named = tuple(replace(operand, name=f"op{i}") for i, operand in enumerate(operands))
    ends = tuple(range(len(inputs))), tuple(range(len(inputs), len(inputs) + len(outputs)))
    return Graph(named, tuple(Operation(*operation) for operation in operations), *ends)


def subgraph(number):
    return Operand("", typed(DataType.SUBGRAPH), Lifetime.SUBGRAPH, graph=number)


def branching(condition, x, y, then, otherwise):
    t = x.type
    branches = [graph([t, t], [t], [], (name, (0, 1), (2,))) for name in (then, otherwise)]
    operands = [tensor(BOOL8, [condition]), x, y], [t], [subgraph(1), subgraph(2)]
    return Case("case", (graph(*operands, ("IF", (0, 4, 5, 1, 2), (3,))), *branches))


def looping(times, x, step):
    """Adds `step` to `x`, `times` times. The counter is state, and the step and the limit are only read."""
    passed = [x.type, COUNTER, step.type, COUNTER]
    condition = graph(passed, [FLAG], [], ("LESS", (1, 3), (4,)))
    constants = [constant(I32, [1]), NO_ACTIVATION]
    body = graph(passed, passed[:2], constants, ("ADD", (0, 2, 7), (4,)), ("ADD", (1, 6, 7), (5,)))
    operands = [x, tensor(I32, [0]), step, tensor(I32, [times])], [x.type], [subgraph(1), subgraph(2)]
    return Case("case", (graph(*operands, ("WHILE", (5, 6, 0, 1, 2, 3), (4,))), condition, body))


@generator("IF")
def if_(draw, operation):
    x = draw.tensor(draw.pick(*NUMERIC), draw.shape(draw.integer(1, 4)))
    y = replace(x, data=draw.tensor(x.type.kind, x.type.shape).data)
    return branching(draw.chance(), x, y, "MAXIMUM", "MINIMUM")


@generator("WHILE")
def while_(draw, operation):
    x = draw.tensor(draw.pick(*NUMERIC), draw.shape(draw.integer(1, 4)), 8)
    return looping(draw.integer(0, 5), x, draw.tensor(x.type.kind, x.type.shape[-1:], 1))
