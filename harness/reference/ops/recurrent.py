"""What the kernels of LSTMs and RNNs share: activations, and running a cell along a sequence."""

from collections.abc import Callable, Sequence

import numpy as np

from harness.ir import Array, Tensor, TensorType
from harness.ir.attributes import Activation
from harness.ir.ops.recurrent import Cell, CellActivation, Direction, Unrolling
from harness.reference.machine import Machine

# (cell, input, auxiliary input, states) -> the next states, of which the first is the step's output
Step = Callable[[Cell, Array, Array | None, Sequence[Array]], Sequence[Array]]


def sigmoid(x: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-x)))


def activate(m: Machine, x: Array, activation: CellActivation, like: Tensor) -> Array:
    if activation is CellActivation.TANH:
        return np.asarray(np.tanh(x))
    if activation is CellActivation.SIGMOID:
        return sigmoid(x)
    return m.activate(x, Activation(activation), like.type)


def store_all(m: Machine, results: Sequence[Array], outputs: Sequence[TensorType]) -> list[Tensor]:
    return [m.store(result, output) for result, output in zip(results, outputs, strict=True)]


def unroll(m: Machine, unrolling: Unrolling[Cell], step: Step[Cell]) -> list[Tensor]:
    """The outputs of a sequence operation."""
    time_axis = 0 if unrolling.time_major else 1
    passes = [
        _run(m, direction, step, time_axis, backward=bool(position))
        for position, direction in enumerate(unrolling.directions)
    ]
    results = [sequence for sequence, _ in passes]
    if unrolling.merge_outputs:
        results = [np.concatenate(results, axis=-1)]
    if len(unrolling.outputs) > len(results):
        results += [state for _, states in passes for state in states]
    return store_all(m, results, unrolling.outputs)


def _run(
    m: Machine, direction: Direction[Cell], step: Step[Cell], time_axis: int, backward: bool
) -> tuple[Array, Sequence[Array]]:
    """One cell's output at every time, and its last states."""
    order = slice(None, None, -1 if backward else 1)

    def frames(sequence: Tensor) -> Array:
        return m.load(sequence).swapaxes(0, time_axis)[order]

    inputs = frames(direction.input)
    aux_inputs = None if direction.aux_input is None else frames(direction.aux_input)
    states: Sequence[Array] = [m.load(state) for state in direction.cell.states]
    outputs = []
    for time, x in enumerate(inputs):
        states = step(direction.cell, x, None if aux_inputs is None else aux_inputs[time], states)
        outputs.append(states[0])
    return np.stack(outputs[order], time_axis), states
