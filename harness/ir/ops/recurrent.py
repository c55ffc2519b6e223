"""What LSTMs and RNNs share: their activations, and how a cell is run along a sequence."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Generic, Protocol, TypeVar

from harness.ir.record import Record
from harness.ir.signature import Kinds, Reader
from harness.ir.types import DataType, Tensor, TensorType


class CellActivation(IntEnum):
    """The fused activations, under the same numbers, and two smooth ones."""

    NONE = 0
    RELU = 1
    RELU1 = 2
    RELU6 = 3
    TANH = 4
    SIGMOID = 6


class Stateful(Protocol):
    @property
    def states(self) -> tuple[Tensor, ...]:
        """What a cell starts from. The first state is also what each step gives as its output."""


Cell = TypeVar("Cell", bound=Stateful)


class Direction(Generic[Cell], Record):
    """A cell and the sequences that it reads."""

    cell: Cell
    input: Tensor
    aux_input: Tensor | None = None


class Unrolling(Generic[Cell], Record):
    """Cells that run along a sequence: a forward one, and perhaps a backward one."""

    directions: tuple[Direction[Cell], ...]
    time_major: bool
    merge_outputs: bool
    outputs: tuple[TensorType, ...]  # the sequences, then the last states of every cell or of none


def read_unrolling(
    r: Reader, directions: Sequence[Direction[Cell]], time_major: bool, merge_outputs: bool = False
) -> Unrolling[Cell]:
    """Declares the outputs of a sequence operation."""
    x = directions[0].input
    widths = [direction.cell.states[0].shape[1] for direction in directions]
    shapes = [(*x.shape[:2], width) for width in ([sum(widths)] if merge_outputs else widths)]
    states = [state.shape for direction in directions for state in direction.cell.states]
    bare, full = len(shapes), len(shapes) + len(states)
    if r.output_count not in (bare, full):
        r.fail(f"has {r.output_count} outputs, but this form gives {bare}, or {full} with its states")
    outputs = tuple(r.output(x.kind, shape) for shape in [*shapes, *states][: r.output_count])
    return Unrolling(tuple(directions), time_major, merge_outputs, outputs)


def link(r: Reader, x: Tensor, aux: Tensor | None, weighted: bool) -> tuple[Tensor, Tensor | None]:
    """The backward cell's input, and the auxiliary input of both cells.

    With weights of its own, the auxiliary input feeds both cells beside the input (cross linking).
    Without, it replaces the backward cell's input (parallel linking).
    """
    if aux is None:
        r.require(not weighted, "is omitted, but there are weights for it", "auxiliary input")
        return x, None
    r.require(aux.type.size, "is empty", aux)
    r.shaped(aux, *x.shape[:2], aux.shape[2])
    return (x, aux) if weighted else (aux, None)


def batches_of(x: Tensor, time_major: bool = False) -> int:
    return x.shape[1 if time_major else 0]


def read_filled(r: Reader, role: str, kinds: Kinds | DataType, rank: int) -> Tensor:
    """The next input. No recurrent operation takes an empty one."""
    tensor = r.tensor(role, kinds, rank)
    r.require(tensor.type.size, "is empty", tensor)
    return tensor


def require_alike(r: Reader, role: str, tensor: Tensor | None, other_role: str, other: Tensor | None) -> None:
    """Requires that an optional input is given exactly when another is."""
    if (tensor is None) != (other is None):
        mine, theirs = ("omitted", "given") if tensor is None else ("given", "omitted")
        r.fail(f"is {mine}, but the {other_role} are {theirs}; give both or neither", role)
