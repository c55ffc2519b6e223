"""The float LSTMs. All three run one cell, which has the names of NNAPI's equations."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from harness.ir import Array, Tensor
from harness.ir.ops.lstm import (
    BidirectionalSequenceLstm,
    Lstm,
    LstmOptions,
    SequenceLstm,
    UnidirectionalSequenceLstm,
)
from harness.ir.ops.lstm_cell import Gate, LstmCell
from harness.ir.ops.recurrent import CellActivation
from harness.reference.machine import Machine
from harness.reference.ops import kernel
from harness.reference.ops.recurrent import activate, sigmoid, store_all, unroll

_NORM_EPSILON = 1e-8


class _Step(NamedTuple):
    h: Array  # the output state
    c: Array  # the cell state
    scratch: Sequence[Array]


@kernel(Lstm)
def lstm(op: Lstm, m: Machine) -> list[Tensor]:
    states = [m.load(state) for state in op.cell.states]
    h, c, scratch = _step(m, op.options, op.cell, m.load(op.input), None, states)
    return store_all(m, [np.reshape(scratch, op.outputs[0].shape), h, c, h], op.outputs)


@kernel(UnidirectionalSequenceLstm, BidirectionalSequenceLstm)
def sequence_lstm(op: SequenceLstm, m: Machine) -> list[Tensor]:
    return unroll(m, op.unrolling, lambda *operands: _step(m, op.options, *operands)[:2])


def _step(
    m: Machine, options: LstmOptions, cell: LstmCell, x: Array, aux: Array | None, states: Sequence[Array]
) -> _Step:
    previous_h, previous_c = states

    def g(values: Array) -> Array:
        return activate(m, values, options.activation, cell.cell_state)

    def into(gate: Gate, c: Array) -> Array:
        return _gate_input(m, gate, x, aux, previous_h, c)

    f = sigmoid(into(cell.forget_gate, previous_c))
    i = 1 - f if cell.input_gate is None else sigmoid(into(cell.input_gate, previous_c))
    candidate = g(into(cell.cell_gate, previous_c))
    c = _clip(f * previous_c + i * candidate, options.cell_clip)
    o = sigmoid(into(cell.output_gate, c))
    # Without an activation the runtime, unlike the equations, shows the candidate and not the cell state.
    shown = candidate if options.activation is CellActivation.NONE else g(c)
    h = hidden = o * shown
    if cell.projection_weights is not None:
        bias = 0 if cell.projection_bias is None else m.load(cell.projection_bias)
        h = _clip(m.matmul(hidden, m.load(cell.projection_weights).T) + bias, options.projection_clip)
    # NNAPI gives the scratch buffer no meaning. This is what AOSP's runtime leaves in it.
    return _Step(h, c, [shown, i, hidden] if cell.input_gate is None else [i, shown, f, hidden])


def _gate_input(m: Machine, gate: Gate, x: Array, aux: Array | None, h: Array, c: Array) -> Array:
    total = m.matmul(x, m.load(gate.weights).T) + m.matmul(h, m.load(gate.recurrent_weights).T)
    if aux is not None and gate.aux_weights is not None:
        total += m.matmul(aux, m.load(gate.aux_weights).T)
    if gate.peephole_weights is not None:
        total += c * m.load(gate.peephole_weights)
    if gate.norm_weights is not None:
        total = _normalize(m, total) * m.load(gate.norm_weights)
    return np.asarray(total + m.load(gate.bias))


def _normalize(m: Machine, x: Array) -> Array:
    units = x.shape[1]
    deviation = x - m.sum(x, 1, keepdims=True) / units
    variance = m.sum(deviation**2, 1, keepdims=True) / units
    return np.asarray(deviation / np.sqrt(variance + _NORM_EPSILON))


def _clip(x: Array, threshold: float) -> Array:
    return np.asarray(np.clip(x, -threshold, threshold)) if threshold else x
