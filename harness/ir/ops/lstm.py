"""The float LSTMs: one step, a sequence, and a sequence in both directions."""

from typing import Self

from harness.ir.ops.lstm_cell import CellReader, LstmCell, Part, checked_clip
from harness.ir.ops.recurrent import (
    CellActivation,
    Direction,
    Unrolling,
    batches_of,
    link,
    read_filled,
    read_unrolling,
    require_alike,
)
from harness.ir.record import Record
from harness.ir.signature import (
    FLOAT,
    Reader,
    Signature,
)
from harness.ir.traits import Arithmetic, accumulating
from harness.ir.types import Tensor, TensorType


class LstmOptions(Record):
    """A clip of 0 clips nothing."""

    activation: CellActivation
    cell_clip: float
    projection_clip: float

    @classmethod
    def read(cls, r: Reader, x: Tensor) -> Self:
        activation = r.choice("activation", CellActivation)
        clips = [checked_clip(r, role, r.real(role, x)) for role in ("cell clip", "projection clip")]
        return cls(activation, *clips)


class Lstm(Signature, name="LSTM"):
    kinds = FLOAT
    traits = accumulating(Arithmetic.DOT)

    input: Tensor
    cell: LstmCell
    options: LstmOptions
    outputs: tuple[TensorType, ...]  # scratch buffer, output state, cell state, output

    @classmethod
    def read(cls, r: Reader) -> Self:
        r.arity(23, 27)
        x = read_filled(r, "input", cls.kinds, 2)
        operands = _read_weights(r, x)
        _read_states(operands, x)
        options = LstmOptions.read(r, x)
        if r.remaining:
            operands.read(x.kind, Part.NORM)

        cell = operands.finish(batches_of(x), x)
        batches, units = cell.cell_state.shape
        scratch = batches, units * len(cell.gates)
        shapes = scratch, cell.output_state.shape, cell.cell_state.shape, cell.output_state.shape
        return cls(x, cell, options, tuple(r.output(x.kind, shape) for shape in shapes))


class SequenceLstm(Signature):
    kinds = FLOAT
    traits = accumulating(Arithmetic.DOT)

    unrolling: Unrolling[LstmCell]
    options: LstmOptions


class UnidirectionalSequenceLstm(SequenceLstm, name="UNIDIRECTIONAL_SEQUENCE_LSTM"):
    @classmethod
    def read(cls, r: Reader) -> Self:
        r.arity(28)
        x = read_filled(r, "input", cls.kinds, 3)
        operands = _read_weights(r, x)
        _read_states(operands, x)
        options = LstmOptions.read(r, x)
        time_major = r.flag("time major")
        operands.read(x.kind, Part.NORM)

        cell = operands.finish(batches_of(x, time_major), x)
        return cls(read_unrolling(r, [Direction(cell, x)], time_major), options)


class BidirectionalSequenceLstm(SequenceLstm, name="BIDIRECTIONAL_SEQUENCE_LSTM"):
    @classmethod
    def read(cls, r: Reader) -> Self:
        r.arity(61)
        x = read_filled(r, "input", cls.kinds, 3)
        forward, backward = both = [_read_weights(r, x, name) for name in ("forward", "backward")]
        for operands in both:
            _read_states(operands, x)
        aux = r.optional("auxiliary input", x.kind, 3)
        for operands in both:
            operands.read(x.kind, Part.AUX)
        options = LstmOptions.read(r, x)
        merge_outputs, time_major = r.flag("merge outputs"), r.flag("time major")
        for operands in both:
            operands.read(x.kind, Part.NORM)

        aux_weights = forward.get(Part.AUX)
        require_alike(r, backward.role(Part.AUX), backward.get(Part.AUX), forward.role(Part.AUX), aux_weights)
        backward_input, aux = link(r, x, aux, weighted=aux_weights is not None)
        directions = [
            Direction(operands.finish(batches_of(x, time_major), source, aux), source, aux)
            for operands, source in ((forward, x), (backward, backward_input))
        ]
        return cls(read_unrolling(r, directions, time_major, merge_outputs), options)


def _read_weights(r: Reader, x: Tensor, direction: str = "") -> CellReader:
    operands = CellReader(r, direction)
    operands.read(x.kind, Part.WEIGHTS, Part.RECURRENT, Part.PEEPHOLE, Part.BIAS)
    operands.read_projection(x.kind, x.kind)
    return operands


def _read_states(operands: CellReader, x: Tensor) -> None:
    operands.read_output_state(x.kind)
    operands.read_cell_state(x.kind)
