"""Runs recurrent cells along a sequence, with ONNX's own operator or step by step."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from harness.formats.onnx.builder import Builder, Inputs, constant
from harness.formats.onnx.formulas import Value, join
from harness.formats.onnx.helpers import activate, concatenate, cut, reshape, transpose
from harness.ir import Tensor
from harness.ir.attributes import Activation
from harness.ir.ops.recurrent import Cell, CellActivation, Direction, Unrolling

#: Those that every implementation of RNN and LSTM must have.
NATIVE_ACTIVATIONS = {
    CellActivation.RELU: "Relu",
    CellActivation.TANH: "Tanh",
    CellActivation.SIGMOID: "Sigmoid",
}


class NativeCell(NamedTuple):
    """One direction's operands of RNN or LSTM, without the axis of directions."""

    operator: str
    activations: tuple[str, ...]
    weights: Tensor
    recurrent_weights: Tensor
    bias: Tensor
    states: tuple[Tensor, ...]
    peepholes: Tensor | None = None


#: From the input, with any auxiliary input after it, and the states, to the next states.
Step = Callable[[Value, Sequence[Value]], Sequence[Value]]


class Pass(NamedTuple):
    outputs: Tensor  # [time, batches, width]
    states: Sequence[Tensor]


def activated(x: Value, activation: CellActivation) -> Value:
    if activation in NATIVE_ACTIVATIONS:
        return x.apply(NATIVE_ACTIVATIONS[activation])
    return Value(x.g, activate(x.g, x.tensor, Activation(activation)))


def side_by_side(g: Builder, x: Tensor, aux: Tensor | None) -> Tensor:
    """An auxiliary input, or its weights, are only more columns."""
    return x if aux is None else concatenate(g, [x, aux], x.rank - 1)


def one_step(g: Builder, x: Tensor, states: Sequence[Tensor], form: NativeCell | Step) -> Sequence[Tensor]:
    if isinstance(form, NativeCell):
        _, *last = _operator(g, reshape(g, x, (1, *x.shape)), [form], "forward")
        return [reshape(g, state, state.shape[1:]) for state in last]
    return [state.tensor for state in form(Value(g, x), [Value(g, state) for state in states])]


def unroll(
    g: Builder, unrolling: Unrolling[Cell], form_of: Callable[[Cell], NativeCell | Step]
) -> list[Tensor]:
    """The outputs of a sequence operation."""
    directions, order = unrolling.directions, (0, 1, 2) if unrolling.time_major else (1, 0, 2)
    forms = [form_of(each.cell) for each in directions]
    with_states = len(unrolling.outputs) > (1 if unrolling.merge_outputs else len(directions))

    def sequence(direction: Direction[Cell]) -> Tensor:
        return transpose(g, side_by_side(g, direction.input, direction.aux_input), order)

    native = [form for form in forms if isinstance(form, NativeCell)]
    if len(native) == 2 and directions[0].input is directions[1].input and _are_alike(*native):
        passes = _natively(g, sequence(directions[0]), native, "bidirectional", with_states)
    else:
        passes = []
        for direction, form, way in zip(directions, forms, ("forward", "reverse"), strict=False):
            if isinstance(form, NativeCell):
                passes += _natively(g, sequence(direction), [form], way, with_states)
            else:
                passes.append(_stepwise(Value(g, sequence(direction)), direction.cell.states, form, way))
    outputs = [each.outputs for each in passes]
    if unrolling.merge_outputs:
        outputs = [concatenate(g, outputs, 2)]
    states = [state for each in passes for state in each.states if with_states]
    return [*(transpose(g, x, order) for x in outputs), *states]


def _are_alike(a: NativeCell, b: NativeCell) -> bool:
    return a.weights.shape == b.weights.shape and (a.peepholes is None) == (b.peepholes is None)


def _stepwise(sequence: Value, first: Sequence[Tensor], step: Step, way: str) -> Pass:
    times, outputs = range(sequence.shape[0]), {}
    states: Sequence[Value] = [Value(sequence.g, state) for state in first]
    for time in reversed(times) if way == "reverse" else times:
        states = step(sequence.take(time), states)
        outputs[time] = states[0].reshape(1, *states[0].shape)
    return Pass(join([outputs[time] for time in times], 0).tensor, [state.tensor for state in states])


def _natively(g: Builder, x: Tensor, cells: Sequence[NativeCell], way: str, with_states: bool) -> list[Pass]:
    outputs, *states = _operator(g, x, cells, way)

    def part(both: Tensor, axis: int, number: int) -> Tensor:
        return reshape(g, cut(g, both, axis, number, number + 1), both.shape[:axis] + both.shape[axis + 1 :])

    return [
        Pass(part(outputs, 1, number), [part(state, 0, number) for state in states if with_states])
        for number in range(len(cells))
    ]


def _operator(g: Builder, x: Tensor, cells: Sequence[NativeCell], way: str) -> list[Tensor]:
    def stacked(parts: Inputs) -> Tensor:
        return concatenate(g, [reshape(g, part, (1, *part.shape)) for part in parts if part], 0)

    first = cells[0]
    no_bias = constant(x.kind, np.zeros(first.bias.shape))  # ONNX has a second one, for the recurrent weights
    states = [stacked(each) for each in zip(*(cell.states for cell in cells), strict=True)]
    inputs = [
        x,
        stacked([cell.weights for cell in cells]),
        stacked([cell.recurrent_weights for cell in cells]),
        stacked([concatenate(g, [cell.bias, no_bias], 0) for cell in cells]),
        None,
        *states,
    ]
    if first.peepholes:
        inputs.append(stacked([cell.peepholes for cell in cells]))
    outs = [x.type.with_shape((x.shape[0], *states[0].shape)), *(state.type for state in states)]
    activations = first.activations * len(cells)
    return g.emit_many(
        first.operator, inputs, outs, activations=activations, direction=way, hidden_size=states[0].shape[2]
    )
