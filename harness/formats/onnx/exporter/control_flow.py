"""IF and WHILE. ONNX's subgraphs read the tensors around them, so only a loop's state is passed."""

from collections.abc import Sequence
from typing import Any

from harness.formats.onnx.builder import Builder
from harness.formats.onnx.exporter import lowering
from harness.formats.onnx.helpers import reshape
from harness.formats.onnx.model import Body, NotExported, NotInOnnx
from harness.ir import InvalidGraph, Tensor, TensorType
from harness.ir.ops.control_flow import If, While
from harness.ir.signature import BOOL8, I64


@lowering(If, any_extent=True)
def if_(op: If, g: Builder) -> list[Tensor]:
    branches = []
    for graph in (op.then_graph, op.else_graph):
        with g.subgraph() as branch:
            for result in g.call(graph, op.arguments):
                g.output(result)
        branches.append(branch)
    then, otherwise = branches
    pairs = list(zip(then.outputs, otherwise.outputs, strict=True))
    return _emit(
        g,
        "If",
        [op.condition],
        [_either(g, a, b) for a, b in pairs],
        op.outputs,
        then_branch=then,
        else_branch=otherwise,
    )


@lowering(While, any_extent=True)
def while_(op: While, g: Builder) -> list[Tensor]:
    """Loop tests a condition that it is given, so the condition's graph comes before it and ends its body."""
    count = len(g.graphs[op.body_graph].outputs)
    first = [x for x in op.arguments[:count] if x is not None]
    if len(first) < count:
        raise NotInOnnx("ONNX's Loop cannot start with a state that is omitted")
    states = [_either(g, x, x) for x in first]
    while True:  # each extent that the body changes is left open, and the body is written again
        body = _body(op, g, states)
        wider = [_either(g, a, b) for a, b in zip(states, body.outputs[1:], strict=True)]
        if all(
            a.shape == b.shape and (a in g.unsized) == (b in g.unsized)
            for a, b in zip(states, wider, strict=True)
        ):
            break
        states = wider
    inputs = [None, _holds(op, g, op.arguments), *first]
    return _emit(g, "Loop", inputs, states, op.outputs, body=body)[: len(op.outputs)]


def _body(op: While, g: Builder, states: Sequence[Tensor]) -> Body:
    read_only = op.arguments[len(states) :]
    with g.subgraph() as body:
        for x in (Tensor(TensorType(I64)), Tensor(TensorType(BOOL8)), *states):
            g.input(x)
        results = g.call(op.body_graph, [*states, *read_only])
        for result in (_holds(op, g, [*results, *read_only]), *results):
            g.output(result)
    return body


def _holds(op: While, g: Builder, arguments: Sequence[Tensor | None]) -> Tensor:
    [condition] = g.call(op.condition_graph, arguments)
    if condition.shape != (1,):
        raise InvalidGraph(f"WHILE: its condition has shape {list(condition.shape)}, but must have [1]")
    return reshape(g, condition, ())


def _either(g: Builder, a: Tensor, b: Tensor) -> Tensor:
    """A tensor of unknown values that can stand for both."""
    if a.rank != b.rank:
        raise NotExported("the rank of a result of IF or WHILE depends on the path that the run takes")
    result = Tensor(
        a.type.with_shape(tuple(m if m == n else 0 for m, n in zip(a.shape, b.shape, strict=True)))
    )
    if a.shape != b.shape or a in g.unsized or b in g.unsized:
        g.unsized.add(result)
    return result


def _emit(
    g: Builder,
    operator: str,
    inputs: Sequence[Tensor | None],
    found: Sequence[Tensor],
    declared: Sequence[TensorType],
    **bodies: Any,
) -> list[Tensor]:
    """A shape that depends on the path is the declared one, if that is complete."""
    outs = [x.type for x in found]
    for position, out in enumerate(declared):
        if not out.is_complete:
            continue
        if found[position] in g.unsized and outs[position].admits(out.shape):
            outs[position] = out
        elif outs[position].shape != out.shape:
            raise InvalidGraph(
                f"output {position} of IF or WHILE is {out}, but its graph gives {outs[position]}"
            )
    results = g.node(operator, inputs, outs, **bodies)
    g.unsized.update(
        result for result, x in zip(results, found, strict=True) if x in g.unsized and 0 in result.shape
    )
    return results
