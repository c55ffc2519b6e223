"""The quantised LSTMs. Both take one step, with 8-bit inputs and outputs and a 16-bit cell state."""

import math
from collections.abc import Mapping
from typing import Self

from harness.ir.ops.lstm_cell import GATES, CellReader, LstmCell, Part, checked_clip
from harness.ir.ops.recurrent import batches_of, read_filled
from harness.ir.signature import (
    I8,
    I16,
    I32,
    SYMM8,
    U8,
    Reader,
    Signature,
)
from harness.ir.traits import Arithmetic, accumulating
from harness.ir.types import DataType, Tensor, TensorType

_UNIT_RANGE = (1 / 128, 128)  # the scale and zero point with which uint8 spans -1 to 1


class QuantizedLstm(Signature, name="QUANTIZED_LSTM"):
    """A clip of 0 clips nothing."""

    kinds = (I8,)
    traits = accumulating(Arithmetic.DOT)

    input: Tensor
    cell: LstmCell
    cell_fraction_bits: int
    cell_clip: float
    projection_clip: float
    gate_scales: Mapping[str, float]  # of each gate's sum before layer normalisation, by the gate's name
    hidden: TensorType  # what the projection reads
    outputs: tuple[TensorType, ...]  # output state, cell state, output

    @classmethod
    def read(cls, r: Reader) -> Self:
        r.arity(32)
        x = read_filled(r, "input", cls.kinds, 2)
        operands = CellReader(r)
        operands.read(SYMM8, Part.WEIGHTS, Part.RECURRENT)
        operands.read(I16, Part.PEEPHOLE)
        operands.read(I32, Part.BIAS)
        operands.read_projection(SYMM8, I32)
        operands.read_output_state(I8)
        operands.read_cell_state(I16)
        operands.read(I16, Part.NORM)
        cell = operands.finish(batches_of(x), x)

        cell_clip, projection_clip = _read_clip(r, "cell clip"), _read_clip(r, "projection clip")
        scales = {
            gate: _read_scale(r, f"{gate} gate scale", used=operands.get(Part.WEIGHTS, gate) is not None)
            for gate in GATES
        }
        hidden = _read_hidden(r, cell)
        bits = _fraction_bits(r, cell.cell_state, range(9, 16))
        outputs = tuple(r.output(state.kind, state.shape) for state in (*cell.states, cell.output_state))
        return cls(x, cell, bits, cell_clip, projection_clip, scales, hidden, outputs)


class Quantized16BitLstm(Signature, name="QUANTIZED_16BIT_LSTM"):
    """A cell with all four gates and nothing optional. Every quantisation but the weights' is fixed."""

    kinds = (U8,)
    traits = accumulating(Arithmetic.DOT)

    input: Tensor
    cell: LstmCell
    cell_fraction_bits: int
    outputs: tuple[TensorType, ...]  # cell state, output

    @classmethod
    def read(cls, r: Reader) -> Self:
        r.arity(15)
        x = read_filled(r, "input", cls.kinds, 2)
        operands = CellReader(r)
        operands.read(U8, Part.WEIGHTS, Part.RECURRENT, coupling=False)
        operands.read(I32, Part.BIAS, coupling=False)
        operands.read_cell_state(I16)
        operands.read_output_state(U8)
        cell = operands.finish(batches_of(x), x)

        r.quantized(x, *_UNIT_RANGE)
        r.quantized(cell.output_state, *_UNIT_RANGE)
        first = cell.gates[0].weights
        for gate in cell.gates:
            r.quantized(gate.weights, first.scale, first.zero_point)
            r.quantized(gate.recurrent_weights, first.scale, first.zero_point)
            r.quantized(gate.bias, x.scale * first.scale, 0)
        bits = _fraction_bits(r, cell.cell_state, range(11, 12))
        outputs = tuple(r.output_like(state, state.shape) for state in (cell.cell_state, cell.output_state))
        return cls(x, cell, bits, outputs)


def _read_clip(r: Reader, role: str) -> float:
    clip = r.optional(role, DataType.FLOAT32)
    return 0.0 if clip is None else checked_clip(r, role, float(clip.values))


def _read_scale(r: Reader, role: str, used: bool = True) -> float:
    scale = r.real(role)
    r.require(not used or 0 < scale < math.inf, f"is {scale:g}, but must be finite and above 0", role)
    return scale


def _read_hidden(r: Reader, cell: LstmCell) -> TensorType:
    zero_point, (low, high) = r.integer("hidden zero point"), I8.bounds
    if not low <= zero_point <= high:
        r.fail(f"is {zero_point}, but must be from {low} to {high}", "hidden zero point")
    return TensorType(I8, cell.cell_state.shape, _read_scale(r, "hidden scale"), zero_point)


def _fraction_bits(r: Reader, state: Tensor, allowed: range) -> int:
    """The cell state is a fixed-point number, so its scale is a power of two."""
    exact = -math.log2(state.scale)
    bits = round(exact)
    # The runtime's margin, which lets a scale be written with a few digits.
    if abs(exact - bits) >= 1e-3 or bits not in allowed:
        scales = f"2^-{allowed[0]}"
        wanted = f"a power of two from 2^-{allowed[-1]} to {scales}" if len(allowed) > 1 else scales
        r.fail(f"has scale {state.scale:g}, but must have {wanted}", state)
    return bits
