"""The basic RNNs, which all run one cell, and SVDF."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from harness.ir import Array, Tensor
from harness.ir.ops.recurrent import CellActivation
from harness.ir.ops.rnn import (
    BidirectionalSequenceRnn,
    Rnn,
    RnnCell,
    SequenceRnn,
    Svdf,
    UnidirectionalSequenceRnn,
)
from harness.ir.signature import F16
from harness.reference.machine import Machine
from harness.reference.ops import kernel
from harness.reference.ops.recurrent import activate, store_all, unroll


@kernel(Rnn)
def rnn(op: Rnn, m: Machine) -> list[Tensor]:
    [h] = _step(m, op.activation, op.cell, m.load(op.input), None, [m.load(op.cell.state)])
    return store_all(m, [h, h], op.outputs)


@kernel(UnidirectionalSequenceRnn, BidirectionalSequenceRnn)
def sequence_rnn(op: SequenceRnn, m: Machine) -> list[Tensor]:
    return unroll(m, op.unrolling, partial(_step, m, op.activation))


@kernel(Svdf)
def svdf(op: Svdf, m: Machine) -> list[Tensor]:
    batches = op.input.shape[0]
    # [batch, filter, time], oldest first. The state's last slot is only room for the newest feature.
    past = m.load(op.state).reshape(batches, *op.time_weights.shape)[..., :-1]
    newest = m.matmul(m.load(op.input), m.load(op.feature_weights).T)[..., None]
    memory = np.concatenate([past, newest], axis=-1)

    filtered = m.sum(memory * m.load(op.time_weights), -1)
    total = m.sum(filtered.reshape(batches, -1, op.rank), -1) + (0 if op.bias is None else m.load(op.bias))
    state = m.pad(memory[..., 1:], [(0, 0), (0, 0), (0, 1)], 0).reshape(op.state.shape)
    return store_all(m, [state, activate(m, total, op.activation, op.input)], op.outputs)


def _step(
    m: Machine,
    activation: CellActivation,
    cell: RnnCell,
    x: Array,
    aux: Array | None,
    states: Sequence[Array],
) -> list[Array]:
    """h = activation(bias + W x + W_aux aux + W_recurrent h)"""
    operands = (x, cell.weights), (aux, cell.aux_weights), (states[0], cell.recurrent_weights)
    terms = [(values, m.load(w)) for values, w in operands if values is not None and w is not None]
    if cell.state.kind is not F16:
        total = m.load(cell.bias) + sum(m.matmul(values, weights.T) for values, weights in terms)
        return [activate(m, total, activation, cell.state)]
    total = _float16_total(m, m.load(cell.bias), terms)
    return [activate(m, total, activation, cell.state).astype(np.float16).astype(np.float64)]


def _float16_total(m: Machine, bias: Array, terms: Sequence[tuple[Array, Array]]) -> Array:
    """The runtime rounds each product and each partial sum to float16, which exceeds the tolerance."""
    inputs, weights = (np.hstack(side).astype(np.float16) for side in zip(*terms, strict=True))
    first = bias.astype(np.float16)[:, None]
    return np.array([m.running_sum(np.hstack([first, weights * x]), 1) for x in inputs], np.float64)
