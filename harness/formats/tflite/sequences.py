"""What the recurrent lowerings share: state, activations, and running cells along a sequence."""

from collections.abc import Callable, Sequence

from harness.formats.tflite.builder import Builder, NotInTFLite, constant, integers
from harness.formats.tflite.helpers import concatenate, crop, refuse_float16, reshape, reverse
from harness.ir import Tensor, TensorType
from harness.ir.ops.recurrent import Cell, CellActivation, Direction, Unrolling
from harness.ir.signature import BOOL8, F32, Signature

FEATURES = 2  # the last axis of a sequence


def state(g: Builder, initial: Tensor) -> Tensor:
    """A variable that is set to `initial` on every run. After its operator, it holds the last state."""
    # Of the operators that can copy, SLICE neither shares its input's memory nor folds a constant.
    copy = g.helper("SLICE", [initial, integers([0] * initial.rank), integers(initial.shape)], initial.type)
    g.slot(copy).variable = True
    return copy


def settled(g: Builder, x: Tensor) -> Tensor:
    """A result that may be read. A delegate reorders nodes, and sees no edge from a variable's update."""
    if not g.slot(x).variable or x.kind is not F32 or (y := g.result_beside(x)) is None:
        return x
    corner = reshape(g, crop(g, y, [0] * y.rank, (1,) * y.rank), (1,))
    return g.helper("SELECT_V2", [constant(TensorType(BOOL8), [True]), x, corner], x.type)


def check_cell(op: Signature, x: Tensor, activation: CellActivation) -> None:
    refuse_float16(op, x)
    if activation is CellActivation.SIGMOID:
        raise NotInTFLite(f"TFLite's {op.name} has no sigmoid among its activations")


def joined(g: Builder, weights: Tensor, aux_weights: Tensor | None) -> Tensor:
    """Weights for an input that has the auxiliary input's features after its own."""
    return weights if aux_weights is None else concatenate(g, [weights, aux_weights], 1)


def is_parallel(unrolling: Unrolling[Cell]) -> bool:
    """Whether the backward cell has an input of its own."""
    return unrolling.directions[-1].input is not unrolling.directions[0].input


def linked_input(unrolling: Unrolling[Cell]) -> Tensor | None:
    """A bidirectional operator's auxiliary input, whichever way it is linked."""
    forward, backward = unrolling.directions
    return backward.input if is_parallel(unrolling) else forward.aux_input


def fits_bidirectional(unrolling: Unrolling[Cell]) -> bool:
    """Whether there are two directions, with inputs of one width, as TFLite's operators assume."""
    if len(unrolling.directions) != 2:
        return False
    aux = linked_input(unrolling)
    return aux is None or aux.shape == unrolling.directions[0].input.shape


def sequence_types(unrolling: Unrolling[Cell]) -> Sequence[TensorType]:
    """The outputs that are not states."""
    return unrolling.outputs[: 1 if unrolling.merge_outputs else len(unrolling.directions)]


def each_direction(
    g: Builder, unrolling: Unrolling[Cell], forward: Callable[[Cell, Tensor, TensorType], Sequence[Tensor]]
) -> list[Tensor]:
    """The outputs, from an operator that only runs forward. It gives a sequence, then its last states."""
    time_axis = 0 if unrolling.time_major else 1

    def run(direction: Direction[Cell], backward: bool) -> Sequence[Tensor]:
        cell, x = direction.cell, direction.input
        if direction.aux_input is not None:
            x = concatenate(g, [x, direction.aux_input], FEATURES)
        out = x.type.with_shape((*x.shape[:FEATURES], cell.states[0].shape[1]))
        if not backward:
            return forward(cell, x, out)
        sequence, *states = forward(cell, reverse(g, x, time_axis), out)
        return [reverse(g, sequence, time_axis), *states]

    passes = [run(direction, bool(position)) for position, direction in enumerate(unrolling.directions)]
    sequences = [each[0] for each in passes]
    if unrolling.merge_outputs:
        sequences = [concatenate(g, sequences, FEATURES)]
    return [*sequences, *(last for each in passes for last in each[1:])][: len(unrolling.outputs)]
