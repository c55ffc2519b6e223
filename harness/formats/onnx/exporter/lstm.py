"""The LSTMs. ONNX's operator has no projection, no layer normalisation and no clip of the cell state."""

from collections.abc import Sequence
from functools import partial
from typing import NoReturn

import numpy as np

from harness.formats.onnx.builder import Builder
from harness.formats.onnx.exporter import lowering
from harness.formats.onnx.formulas import Value
from harness.formats.onnx.helpers import concatenate
from harness.formats.onnx.model import NotInOnnx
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
from harness.ir.ops.lstm import (
    BidirectionalSequenceLstm,
    Lstm,
    LstmOptions,
    SequenceLstm,
    UnidirectionalSequenceLstm,
)
from harness.ir.ops.lstm_cell import Gate, LstmCell
from harness.ir.ops.quantized_lstm import Quantized16BitLstm, QuantizedLstm
from harness.ir.ops.recurrent import CellActivation
from harness.ir.signature import Signature

_NORM_EPSILON = 1e-8


@lowering(Lstm)
def lstm(op: Lstm, g: Builder) -> list[Tensor]:
    h, c = one_step(g, op.input, op.cell.states, _form(g, op.options, op.cell))
    # NNAPI gives the scratch buffer no meaning. A constant would be an output that no provider computes.
    return [concatenate(g, [c] * len(op.cell.gates), 1), h, c, h]


@lowering(UnidirectionalSequenceLstm, BidirectionalSequenceLstm)
def sequence_lstm(op: SequenceLstm, g: Builder) -> list[Tensor]:
    return unroll(g, op.unrolling, partial(_form, g, op.options))


@lowering(QuantizedLstm, Quantized16BitLstm)
def quantized_lstm(op: Signature, g: Builder) -> NoReturn:
    raise NotInOnnx(f"ONNX has no LSTM in fixed point, whose rounding defines {op.name}")


def _form(g: Builder, options: LstmOptions, cell: LstmCell) -> NativeCell | Step:
    name = NATIVE_ACTIVATIONS.get(options.activation)
    if not name or options.cell_clip or cell.projection_weights or cell.forget_gate.norm_weights:
        return partial(_step, options, cell)
    gates = [
        cell.input_gate or _opposite(g, cell.forget_gate),
        cell.output_gate,
        cell.forget_gate,
        cell.cell_gate,
    ]
    peepholes = [gate.peephole_weights for gate in gates if gate.peephole_weights]
    return NativeCell(
        "LSTM",
        ("Sigmoid", name, name),
        concatenate(g, [side_by_side(g, gate.weights, gate.aux_weights) for gate in gates], 0),
        concatenate(g, [gate.recurrent_weights for gate in gates], 0),
        concatenate(g, [gate.bias for gate in gates], 0),
        cell.states,
        concatenate(g, peepholes, 0) if peepholes else None,
    )


def _opposite(g: Builder, gate: Gate) -> Gate:
    """1 - sigmoid(z) is sigmoid(-z). ONNX's `input_forget` does not say which gate's weights count."""

    def negated(x: Tensor) -> Tensor:
        return Tensor(x.type, -x.values) if g.is_constant(x) else g.helper("Neg", [x], x.type)

    peephole, aux = (None if x is None else negated(x) for x in (gate.peephole_weights, gate.aux_weights))
    return Gate(
        negated(gate.weights), negated(gate.recurrent_weights), negated(gate.bias), peephole, aux, None
    )


def _step(options: LstmOptions, cell: LstmCell, x: Value, states: Sequence[Value]) -> list[Value]:
    g, (h, c) = x.g, states

    def into(gate: Gate, seen: Value) -> Value:
        total = x.times_rows(side_by_side(g, gate.weights, gate.aux_weights)) + h.times_rows(
            gate.recurrent_weights
        )
        if gate.peephole_weights:
            total += seen * Value(g, gate.peephole_weights)
        if gate.norm_weights:
            total = _normalized(total) * Value(g, gate.norm_weights)
        return total + Value(g, gate.bias)

    forget = into(cell.forget_gate, c).apply("Sigmoid")
    admit = into(cell.input_gate, c).apply("Sigmoid") if cell.input_gate else 1 - forget
    candidate = activated(into(cell.cell_gate, c), options.activation)
    c = _clipped(forget * c + admit * candidate, options.cell_clip)
    # Without an activation NNAPI's runtime shows the candidate, and not the cell state.
    shown = candidate if options.activation is CellActivation.NONE else activated(c, options.activation)
    output = into(cell.output_gate, c).apply("Sigmoid") * shown
    if cell.projection_weights:
        output = output.times_rows(cell.projection_weights)
        if cell.projection_bias:
            output += Value(g, cell.projection_bias)
        output = _clipped(output, options.projection_clip)
    return [output, c]


def _normalized(x: Value) -> Value:
    """The operator takes its epsilon as float32. As a float16 constant it would be 0."""
    return x.apply("LayerNormalization", np.ones(x.shape[1]), axis=1, epsilon=_NORM_EPSILON)


def _clipped(x: Value, threshold: float) -> Value:
    return x.apply("Clip", -threshold, threshold) if threshold else x
