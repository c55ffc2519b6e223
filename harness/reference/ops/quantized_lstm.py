"""The quantised LSTMs, in 16-bit fixed point. A gate takes a Q3.12 number and gives a Q0.15 one."""

import numpy as np

from harness.ir import Array, Tensor, TensorType
from harness.ir.ops.lstm_cell import Gate
from harness.ir.ops.quantized_lstm import Quantized16BitLstm, QuantizedLstm
from harness.ir.signature import I16
from harness.reference.fixed_math import ALMOST_ONE, divide_by_root, logistic, multiply_16, tanh
from harness.reference.fixed_point import divide_rounded, shift_right_rounded
from harness.reference.machine import Machine
from harness.reference.ops import kernel
from harness.reference.ops.recurrent import store_all

_GATE_BITS = 12  # fraction bits of a gate's input
_NORM_BITS = 10  # and of a normalised value
_INT16 = TensorType(I16)


@kernel(Quantized16BitLstm)
def quantized_16bit_lstm(op: Quantized16BitLstm, m: Machine) -> list[Tensor]:
    cell, bits = op.cell, op.cell_fraction_bits
    inputs = np.hstack([m.centered(op.input), m.centered(cell.output_state)])

    def into(gate: Gate) -> Array:
        # The weights are joined in the opposite order to the inputs. CTS's expected values depend on it.
        weights = np.hstack([m.centered(gate.recurrent_weights), m.centered(gate.weights)])
        total = m.matmul(inputs, weights.T) + m.load(gate.bias)
        return m.saturate(m.requantize(total, gate.bias.scale * 2**_GATE_BITS), _INT16)

    into_i, into_f, into_g, into_o = map(into, cell.gates)
    i, f, o = (logistic(total, _GATE_BITS) for total in (into_i, into_f, into_o))
    update = shift_right_rounded(multiply_16(i, tanh(into_g, _GATE_BITS)), 15 - bits)
    c = m.saturate(multiply_16(f, m.load(cell.cell_state)) + update, _INT16)
    h = multiply_16(o, tanh(m.saturate(c << _GATE_BITS - bits, _INT16), _GATE_BITS))
    return store_all(m, [c, shift_right_rounded(h, 8) + op.outputs[1].zero_point], op.outputs)


@kernel(QuantizedLstm)
def quantized_lstm(op: QuantizedLstm, m: Machine) -> list[Tensor]:
    cell, bits = op.cell, op.cell_fraction_bits
    previous_c = m.load(cell.cell_state)

    def into(gate: Gate, name: str, c: Array) -> Array:
        return _gate_input(op, m, gate, op.gate_scales[name], c)

    f = logistic(into(cell.forget_gate, "forget", previous_c), _GATE_BITS)
    g = tanh(into(cell.cell_gate, "cell", previous_c), _GATE_BITS)
    if cell.input_gate is None:
        i = ALMOST_ONE - f
    else:
        i = logistic(into(cell.input_gate, "input", previous_c), _GATE_BITS)
    c = m.saturate(shift_right_rounded(f * previous_c, 15) + shift_right_rounded(i * g, 30 - bits), _INT16)
    c = _clip(c, op.cell_clip, cell.cell_state)
    o = logistic(into(cell.output_gate, "output", c), _GATE_BITS)
    # The runtime subtracts this zero point where every other is added, and adds it back to project.
    hidden = m.requantize(o * tanh(c, bits), _multiplier(2**-30, 1, op.hidden.scale)) - op.hidden.zero_point
    h = _project(op, m, m.saturate(hidden, op.hidden))
    return store_all(m, [h, c, h], op.outputs)


def _gate_input(op: QuantizedLstm, m: Machine, gate: Gate, scale: float, c: Array) -> Array:
    """Without layer normalisation, the runtime reads the sum as Q3.12 and never adds the bias."""
    terms = [
        (m.matmul(m.centered(x), m.load(weights).T), _multiplier(weights.scale, x.scale, scale))
        for x, weights in ((op.input, gate.weights), (op.cell.output_state, gate.recurrent_weights))
    ]
    if (peephole := gate.peephole_weights) is not None:
        terms.append((c * m.load(peephole), _multiplier(peephole.scale, 2**-op.cell_fraction_bits, scale)))
    total = np.zeros_like(c)
    for accumulator, multiplier in terms:
        total = m.saturate(total + m.requantize(accumulator, multiplier), _INT16)
    if gate.norm_weights is None:
        return total
    scaled = _normalize(m, total) * m.load(gate.norm_weights) + m.load(gate.bias)
    whole = divide_rounded(scaled, 1 << _NORM_BITS)
    return m.saturate(m.requantize(whole, gate.norm_weights.scale * 2**_GATE_BITS), _INT16)


def _normalize(m: Machine, x: Array) -> Array:
    """(x - mean) / deviation, with `_NORM_BITS` fraction bits. Each division truncates."""
    units, one = x.shape[1], 1 << _NORM_BITS
    total = m.sum(x, 1, keepdims=True) * one
    mean = np.sign(total) * (np.abs(total) // units)
    mean_square = m.sum(x * x, 1, keepdims=True) * (one**2 // units)
    return divide_by_root(x * one - mean, (mean_square - mean**2) // one**2)


def _project(op: QuantizedLstm, m: Machine, hidden: Array) -> Array:
    weights, bias, state = op.cell.projection_weights, op.cell.projection_bias, op.cell.output_state
    if weights is None:
        return hidden
    total = m.matmul(hidden + op.hidden.zero_point, m.load(weights).T) + (0 if bias is None else m.load(bias))
    h = m.requantize(total, _multiplier(weights.scale, op.hidden.scale, state.scale)) + state.zero_point
    # The runtime measures this clip in the weights' scale, and not in the output's.
    return _clip(m.saturate(h, state.type), op.projection_clip, weights)


def _clip(stored: Array, threshold: float, unit: Tensor) -> Array:
    """Clips to a whole number of the steps of `unit`. Less than one step clips nothing."""
    steps = int(min(_multiplier(threshold, 1, unit.scale), unit.kind.bounds[1]))
    return np.asarray(np.clip(stored, -steps, steps)) if steps else stored


def _multiplier(a: float, b: float, divisor: float) -> float:
    """a * b / divisor in float32. One step's difference in a gate can become many in the cell state."""
    return float(np.float32(a) * np.float32(b) / np.float32(divisor))
