"""IF and WHILE. They compute nothing themselves, so they get the running job in place of a machine."""

from collections.abc import Sequence
from typing import Protocol

from harness.ir import InvalidGraph, Tensor
from harness.ir.ops.control_flow import If, While
from harness.reference.ops import kernel


class Caller(Protocol):
    def call(self, number: int, arguments: Sequence[Tensor | None]) -> list[Tensor]: ...

    def count_iteration(self) -> None:
        """Raises `LoopLimit` once the job has looped too often."""

    def note_standstill(self) -> None:
        """An iteration changed nothing. Raises `LoopLimit` at once, if none of the next ones could."""


@kernel(If)
def if_(op: If, job: Caller) -> list[Tensor]:
    return job.call(op.then_graph if op.condition.values.item() else op.else_graph, op.arguments)


@kernel(While)
def while_(op: While, job: Caller) -> list[Tensor]:
    state = list(op.arguments)
    while _holds(job.call(op.condition_graph, state)[0]):
        job.count_iteration()
        results = job.call(op.body_graph, state)
        if all(map(_is_same, state, results)):
            job.note_standstill()
        state[: len(results)] = results
    outputs = [tensor for tensor in state[: len(op.outputs)] if tensor is not None]
    if len(outputs) < len(op.outputs):
        raise InvalidGraph("WHILE never ran its body, so an omitted input would be its output")
    return outputs


def _is_same(old: Tensor | None, new: Tensor) -> bool:
    return old is not None and old.type == new.type and old.values.tobytes() == new.values.tobytes()


def _holds(condition: Tensor) -> bool:
    if condition.shape != (1,):
        raise InvalidGraph(f"WHILE: its condition has shape {list(condition.shape)}, but must have [1]")
    return bool(condition.values.item())
