"""The basic RNNs, and SVDF."""

from collections.abc import Sequence

from harness.formats.tflite.builder import Builder
from harness.formats.tflite.exporter import lowering
from harness.formats.tflite.helpers import crop, fused, pad, refuse_float16, reshape
from harness.formats.tflite.sequences import (
    check_cell,
    each_direction,
    fits_bidirectional,
    is_parallel,
    joined,
    linked_input,
    sequence_types,
    state,
)
from harness.ir import Tensor, TensorType
from harness.ir.ops.recurrent import CellActivation
from harness.ir.ops.rnn import (
    BidirectionalSequenceRnn,
    Rnn,
    RnnCell,
    SequenceRnn,
    Svdf,
    UnidirectionalSequenceRnn,
)


def _step(g: Builder, op: Rnn | Svdf, inputs: Sequence[Tensor | None], **fields: int) -> Tensor:
    """A single step, which can have a sigmoid after it although TFLite fuses none."""
    refuse_float16(op, op.input)
    sigmoid = op.activation is CellActivation.SIGMOID
    options = fused(f"{op.name}Options", CellActivation.NONE if sigmoid else op.activation, **fields)
    result = g.emit(op.name, inputs, op.outputs[1], options)
    return g.helper("LOGISTIC", [result], result.type) if sigmoid else result


@lowering(Rnn)
def rnn(op: Rnn, g: Builder) -> list[Tensor]:
    cell, hidden = op.cell, state(g, op.cell.state)
    result = _step(g, op, [op.input, cell.weights, cell.recurrent_weights, cell.bias, hidden])
    return [state(g, result) if op.activation is CellActivation.SIGMOID else hidden, result]


@lowering(UnidirectionalSequenceRnn, BidirectionalSequenceRnn)
def sequence_rnn(op: SequenceRnn, g: Builder) -> list[Tensor]:
    unrolling = op.unrolling
    check_cell(op, unrolling.directions[0].input, op.activation)
    # In batch-major order, TFLite's backward cell would read the forward cell's input.
    if fits_bidirectional(unrolling) and (unrolling.time_major or not is_parallel(unrolling)):
        return _bidirectional(op, g)
    options = fused("SequenceRNNOptions", op.activation, TimeMajor=unrolling.time_major)
    emit = g.emit if len(unrolling.directions) == 1 else g.stand_in

    def forward(cell: RnnCell, x: Tensor, out: TensorType) -> list[Tensor]:
        hidden = state(g, cell.state)
        inputs = [x, joined(g, cell.weights, cell.aux_weights), cell.recurrent_weights, cell.bias, hidden]
        return [emit("UNIDIRECTIONAL_SEQUENCE_RNN", inputs, out, options), hidden]

    return each_direction(g, unrolling, forward)


def _bidirectional(op: SequenceRnn, g: Builder) -> list[Tensor]:
    unrolling = op.unrolling
    cells = [direction.cell for direction in unrolling.directions]
    states = [state(g, cell.state) for cell in cells]
    inputs: list[Tensor | None] = [unrolling.directions[0].input]
    for cell, hidden in zip(cells, states, strict=True):
        inputs += [cell.weights, cell.recurrent_weights, cell.bias, hidden]
    inputs += [linked_input(unrolling), *(cell.aux_weights for cell in cells)]
    form = {"TimeMajor": unrolling.time_major, "MergeOutputs": unrolling.merge_outputs}
    options = fused("BidirectionalSequenceRNNOptions", op.activation, **form)
    sequences = g.emit_many(op.name, inputs, sequence_types(unrolling), options)
    return [*sequences, *states][: len(unrolling.outputs)]


@lowering(Svdf)
def svdf(op: Svdf, g: Builder) -> list[Tensor]:
    # NNAPI ages a filter's memory after each step and TFLite before it, so their states are a slot apart.
    slots = op.time_weights.shape[1]
    memory = state(g, _shifted(g, op.state, slots, later=True))
    result = _step(g, op, [op.input, op.feature_weights, op.time_weights, op.bias, memory], Rank=op.rank)
    return [_shifted(g, memory, slots, later=False), result]


def _shifted(g: Builder, memory: Tensor, slots: int, later: bool) -> Tensor:
    rows = reshape(g, memory, (memory.type.size // slots, slots))
    longer = pad(g, rows, [(0, 0), (1, 0) if later else (0, 1)])
    return reshape(g, crop(g, longer, (0, 0 if later else 1), rows.shape), memory.shape)
