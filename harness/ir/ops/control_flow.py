"""IF and WHILE, which pass their operands to other graphs by position."""

from collections.abc import Sequence
from typing import Self

from msgspec.structs import replace

from harness.ir.graph import Graph
from harness.ir.signature import (
    BOOL8,
    Reader,
    Signature,
)
from harness.ir.traits import Arithmetic, direct
from harness.ir.types import DataType, Tensor, TensorType

_PASSABLE = tuple(kind for kind in DataType if kind is not DataType.SUBGRAPH)
_CONDITION = TensorType(BOOL8, (1,))


class ControlFlow(Signature):
    """Graphs are given by their index in the case."""

    kinds = tuple(kind for kind in DataType if kind.is_tensor)
    traits = direct(Arithmetic.NONE)
    data_input = None


class If(ControlFlow, name="IF"):
    condition: Tensor
    then_graph: int
    else_graph: int
    arguments: tuple[Tensor | None, ...]
    outputs: tuple[TensorType, ...]

    @classmethod
    def read(cls, r: Reader) -> Self:
        condition = r.tensor("condition", BOOL8)
        r.shaped(condition, 1)
        branches = {role: r.subgraph(role) for role in ("then branch", "else branch")}
        passed, arguments = _read_arguments(r)
        outputs = _read_outputs(r)
        for role, (_, graph) in branches.items():
            _match(r, role, "input", _types(graph, graph.inputs), passed)
            _match(r, role, "output", _types(graph, graph.outputs), outputs)
        (then_graph, _), (else_graph, _) = branches.values()
        return cls(condition, then_graph, else_graph, arguments, outputs)


class While(ControlFlow, name="WHILE"):
    """The body's results replace the leading arguments, and the leading ones of those are the outputs."""

    condition_graph: int
    body_graph: int
    arguments: tuple[Tensor | None, ...]
    outputs: tuple[TensorType, ...]

    @classmethod
    def read(cls, r: Reader) -> Self:
        (condition_graph, condition), (body_graph, body) = r.subgraph("condition"), r.subgraph("body")
        passed, arguments = _read_arguments(r)
        outputs = _read_outputs(r)
        _match(r, "condition", "input", _types(condition, condition.inputs), passed)
        _match(r, "condition", "output", _types(condition, condition.outputs), [_CONDITION])
        _match(r, "body", "input", _types(body, body.inputs), passed)
        state = _types(body, body.outputs)
        if not len(outputs) <= len(state) <= len(passed):
            r.fail(f"has {len(state)} outputs, but must have from {len(outputs)} to {len(passed)}", "body")
        _match(r, "body", "output", state, _types(body, body.inputs)[: len(state)])
        _match(r, "body", "output", state[: len(outputs)], outputs)
        return cls(condition_graph, body_graph, arguments, outputs)


def _read_arguments(r: Reader) -> tuple[list[TensorType], tuple[Tensor | None, ...]]:
    """The remaining inputs, with their types as declared: a loop may change an extent left unknown."""
    declared = [r.declared_input(position) for position in range(r.count - r.remaining, r.count)]
    return declared, tuple(r.optional(f"argument {i}", _PASSABLE) for i in range(len(declared)))


def _read_outputs(r: Reader) -> tuple[TensorType, ...]:
    r.require(r.output_count, "has no output")
    return tuple(r.output(_PASSABLE, None) for _ in range(r.output_count))


def _types(graph: Graph, indexes: Sequence[int]) -> list[TensorType]:
    return [graph.operands[i].type for i in indexes]


def _match(
    r: Reader, role: str, side: str, found: Sequence[TensorType], wanted: Sequence[TensorType]
) -> None:
    if len(found) != len(wanted):
        r.fail(f"has {len(found)} {side}s, but must have {len(wanted)}", role)
    for position, (a, b) in enumerate(zip(found, wanted, strict=True)):
        if a != b and (_unshaped(a) != _unshaped(b) or not _shapes_can_agree(a, b)):
            r.fail(f"has {a} as its {side} {position}, but must have {b}", role)


def _unshaped(declared: TensorType) -> TensorType:
    return replace(declared, shape=(), static=False)


def _shapes_can_agree(a: TensorType, b: TensorType) -> bool:
    if not (a.has_rank and b.has_rank):
        return True
    return len(a.shape) == len(b.shape) and all(
        m == n or not m * n for m, n in zip(a.shape, b.shape, strict=True)
    )
