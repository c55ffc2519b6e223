"""The LSTMs, float and quantised. TFLite keeps their states in variables, and updates those in place."""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np
from msgspec.structs import replace

from harness.formats.tflite.builder import Builder, NotInTFLite, constant
from harness.formats.tflite.exporter import lowering
from harness.formats.tflite.helpers import broadcast, concatenate, crop, fused
from harness.formats.tflite.model import OptionTable
from harness.formats.tflite.sequences import (
    check_cell,
    each_direction,
    fits_bidirectional,
    joined,
    linked_input,
    sequence_types,
    settled,
    state,
)
from harness.ir import Tensor, TensorType
from harness.ir.ops.lstm import (
    BidirectionalSequenceLstm,
    Lstm,
    LstmOptions,
    SequenceLstm,
    UnidirectionalSequenceLstm,
)
from harness.ir.ops.lstm_cell import GATES, Gate, LstmCell
from harness.ir.ops.quantized_lstm import Quantized16BitLstm, QuantizedLstm
from harness.ir.ops.recurrent import CellActivation
from harness.ir.signature import I16

_BASIC_KERNEL = 1  # in the schema's LSTMKernelType
_GATE_SCALE = 2.0**-12  # of a quantised gate's input

Operands = list[Tensor | None]


def _per_gate(cell: LstmCell, part: Callable[[Gate], Tensor | None]) -> Operands:
    gates = cell.input_gate, cell.forget_gate, cell.cell_gate, cell.output_gate
    return [None if gate is None else part(gate) for gate in gates]


def _weights(cell: LstmCell, of_input: Callable[[Gate], Tensor] = lambda gate: gate.weights) -> Operands:
    peepholes = _per_gate(cell, lambda gate: gate.peephole_weights)
    del peepholes[GATES.index("cell")]
    return [
        *_per_gate(cell, of_input),
        *_per_gate(cell, lambda gate: gate.recurrent_weights),
        *peepholes,
        *_per_gate(cell, lambda gate: gate.bias),
        cell.projection_weights,
        cell.projection_bias,
    ]


def _norm_weights(cell: LstmCell) -> Operands:
    """Nothing for a cell without layer normalisation."""
    return [] if cell.forget_gate.norm_weights is None else _per_gate(cell, lambda gate: gate.norm_weights)


def _states(g: Builder, cell: LstmCell) -> list[Tensor]:
    return [state(g, initial) for initial in cell.states]


def _roomy(g: Builder, cell: LstmCell) -> LstmCell:
    """The cell with at least as many units as outputs. With fewer, TFLite overruns its scratch buffer.

    The added units are copies that the projection ignores, so layer normalisation finds the same statistics.
    """
    size, units = cell.output_state.shape[1], cell.cell_state.shape[1]
    copies = -(-size // units)
    if copies == 1 or cell.projection_weights is None:
        return cell

    def repeated(gate: Gate) -> Gate:
        parts = {name: x for name, x in vars(gate).items() if x is not None}
        return dataclasses.replace(
            gate, **{name: concatenate(g, [x] * copies, 0) for name, x in parts.items()}
        )

    ignored = constant(cell.projection_weights.type, np.zeros((size, units * (copies - 1))))
    return LstmCell(
        None if cell.input_gate is None else repeated(cell.input_gate),
        repeated(cell.forget_gate),
        repeated(cell.cell_gate),
        repeated(cell.output_gate),
        concatenate(g, [cell.projection_weights, ignored], 1),
        cell.projection_bias,
        cell.output_state,
        concatenate(g, [cell.cell_state] * copies, 1),
    )


def _last_states(g: Builder, states: Sequence[Tensor], *cells: LstmCell) -> list[Tensor]:
    """The variables of these cells, less any units that `_roomy` added."""
    first = (x for cell in cells for x in cell.states)
    return [
        x if x.shape == like.shape else crop(g, settled(g, x), (0, 0), like.shape)
        for x, like in zip(states, first, strict=True)
    ]


def _options(table: str, options: LstmOptions, **form: int) -> OptionTable:
    return fused(
        table, options.activation, CellClip=options.cell_clip, ProjClip=options.projection_clip, **form
    )


@lowering(Lstm)
def lstm(op: Lstm, g: Builder) -> list[Tensor]:
    check_cell(op, op.input, op.options.activation)
    cell, (scratch, *_, out) = _roomy(g, op.cell), op.outputs
    states = _states(g, cell)
    inputs = [op.input, *_weights(cell), *states, *_norm_weights(cell)]
    result = g.emit(op.name, inputs, out, _options("LSTMOptions", op.options))
    # NNAPI gives the scratch buffer no meaning, and TFLite keeps its own to itself.
    return [broadcast(g, constant(scratch, [0]), scratch.shape), *_last_states(g, states, op.cell), result]


@lowering(UnidirectionalSequenceLstm, BidirectionalSequenceLstm)
def sequence_lstm(op: SequenceLstm, g: Builder) -> list[Tensor]:
    unrolling = op.unrolling
    check_cell(op, unrolling.directions[0].input, op.options.activation)
    if fits_bidirectional(unrolling) and _suits_one_operator(op):
        return _bidirectional(op, g)
    options = _options("UnidirectionalSequenceLSTMOptions", op.options, TimeMajor=unrolling.time_major)
    emit = g.emit if len(unrolling.directions) == 1 else g.stand_in

    def forward(given: LstmCell, x: Tensor, out: TensorType) -> list[Tensor]:
        cell = _roomy(g, given)
        states = _states(g, cell)
        weights = _weights(cell, lambda gate: joined(g, gate.weights, gate.aux_weights))
        inputs = [x, *weights, *states, *_norm_weights(cell)]
        return [emit("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, out, options), *_last_states(g, states, given)]

    return each_direction(g, unrolling, forward)


def _suits_one_operator(op: SequenceLstm) -> bool:
    """Whether TFLite's bidirectional operator has this form, and computes it rightly."""
    unrolling, forward = op.unrolling, op.unrolling.directions[0]
    cells = [direction.cell for direction in unrolling.directions]
    if len({tuple(x.shape for x in cell.states) for cell in cells}) > 1 or any(map(_norm_weights, cells)):
        return False
    if unrolling.merge_outputs and not unrolling.time_major and forward.input.shape[0] > 1:
        return False
    return forward.aux_input is None or op.options.activation is not CellActivation.NONE


def _bidirectional(op: SequenceLstm, g: Builder) -> list[Tensor]:
    unrolling = op.unrolling
    given = [direction.cell for direction in unrolling.directions]
    forward, backward = cells = [_roomy(g, cell) for cell in given]
    states = _states(g, forward) + _states(g, backward)
    inputs = [unrolling.directions[0].input, *_weights(forward), *_weights(backward), *states]
    inputs.append(linked_input(unrolling))
    for cell in cells:
        inputs += _per_gate(cell, lambda gate: gate.aux_weights)
    form = {"TimeMajor": unrolling.time_major, "MergeOutputs": unrolling.merge_outputs}
    options = _options("BidirectionalSequenceLSTMOptions", op.options, **form)
    sequences = g.emit_many(op.name, inputs, sequence_types(unrolling), options)
    return [*sequences, *_last_states(g, states, *given)][: len(unrolling.outputs)]


@lowering(Quantized16BitLstm)
def quantized_16bit_lstm(op: Quantized16BitLstm, g: Builder) -> list[Tensor]:
    """TFLite's basic kernel, which takes all the weights as one matrix."""
    input_gate, forget_gate, cell_gate, output_gate = op.cell.gates
    gates = input_gate, cell_gate, forget_gate, output_gate
    # As in AOSP's runtime, the recurrent weights come first, although the input does.
    weights = concatenate(g, [concatenate(g, [gate.recurrent_weights, gate.weights], 1) for gate in gates], 0)
    bias = concatenate(g, [gate.bias for gate in gates], 0)
    hidden, memory = _states(g, op.cell)
    (rows, columns), batches = weights.shape, op.input.shape[0]
    scratch = [op.input.type.with_shape((batches, columns)), TensorType(I16, (batches, rows), _GATE_SCALE)]
    options = fused("LSTMOptions", CellActivation.TANH, KernelType=_BASIC_KERNEL)
    inputs = [op.input, hidden, weights, bias, memory]
    output, cell_state, *_ = g.emit_many("LSTM", inputs, [*op.outputs[::-1], *scratch], options)
    return [cell_state, output]


@lowering(QuantizedLstm)
def quantized_lstm(op: QuantizedLstm, g: Builder) -> list[Tensor]:
    cell, weights = op.cell, _weights(op.cell)
    read_early = [x for x in weights if x is not None and x.kind is not I16]
    if not all(map(g.is_constant, read_early)):
        raise NotInTFLite("TFLite's integer LSTM reads its weights before the run, so they must be constant")
    states = _states(g, cell)
    sums = [TensorType(I16, (0,), op.gate_scales[gate] or _GATE_SCALE) for gate in GATES]
    options = _options("LSTMOptions", LstmOptions(CellActivation.TANH, op.cell_clip, op.projection_clip))
    inputs = [op.input, *weights, *states, *_per_gate(cell, lambda gate: gate.norm_weights)]
    # NNAPI subtracts the hidden zero point, where TFLite adds it.
    hidden = replace(op.hidden, shape=(0,), zero_point=-op.hidden.zero_point)
    return [*states, *g.emit_many("LSTM", inputs, op.outputs[2:], options, intermediates=[*sums, hidden])]
