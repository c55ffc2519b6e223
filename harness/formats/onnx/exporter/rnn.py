"""The basic RNNs, and SVDF."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from harness.formats.onnx.builder import Builder
from harness.formats.onnx.exporter import lowering
from harness.formats.onnx.formulas import Value, join
from harness.formats.onnx.sequences import (
    NATIVE_ACTIVATIONS,
    NativeCell,
    Step,
    activated,
    one_step,
    side_by_side,
    unroll,
)
from harness.ir import Tensor
from harness.ir.ops.recurrent import CellActivation
from harness.ir.ops.rnn import (
    BidirectionalSequenceRnn,
    Rnn,
    RnnCell,
    SequenceRnn,
    Svdf,
    UnidirectionalSequenceRnn,
)


@lowering(Rnn)
def rnn(op: Rnn, g: Builder) -> list[Tensor]:
    [state] = one_step(g, op.input, op.cell.states, _form(g, op.activation, op.cell))
    return [state, state]


@lowering(UnidirectionalSequenceRnn, BidirectionalSequenceRnn)
def sequence_rnn(op: SequenceRnn, g: Builder) -> list[Tensor]:
    return unroll(g, op.unrolling, partial(_form, g, op.activation))


def _form(g: Builder, activation: CellActivation, cell: RnnCell) -> NativeCell | Step:
    weights = side_by_side(g, cell.weights, cell.aux_weights)
    if name := NATIVE_ACTIVATIONS.get(activation):
        return NativeCell("RNN", (name,), weights, cell.recurrent_weights, cell.bias, cell.states)

    def step(x: Value, states: Sequence[Value]) -> list[Value]:
        total = x.times_rows(weights) + states[0].times_rows(cell.recurrent_weights) + Value(g, cell.bias)
        return [activated(total, activation)]

    return step


@lowering(Svdf)
def svdf(op: Svdf, g: Builder) -> list[Tensor]:
    batches, (filters, slots) = op.input.shape[0], op.time_weights.shape
    memory = Value(g, op.input).times_rows(op.feature_weights).reshape(batches, filters, 1)
    state = memory.like(np.zeros(memory.shape))  # its last slot is only room for the newest feature
    if slots > 1:
        memory = join([Value(g, op.state).reshape(batches, filters, slots).cut(2, 0, slots - 1), memory], 2)
        state = join([memory.cut(2, 1, slots), state], 2)
    products = (memory * Value(g, op.time_weights)).reshape(batches, filters // op.rank, op.rank * slots)
    total = products.reduce("ReduceSum", 2)
    if op.bias:
        total += Value(g, op.bias)
    return [state.reshape(*op.state.shape).tensor, activated(total, op.activation).tensor]
