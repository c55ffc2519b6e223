"""Recurrent layers, unrolled: NNAPI's own cells lack lengths, a GRU and the last state of a sequence."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from harness.formats.onnx.importer.common import (
    clipped,
    joined,
    moved,
    parts,
    ranked,
    reshaped,
    sliced,
    where,
    zeros,
)
from harness.formats.onnx.importer.context import ImportContext, Results, Value, require
from harness.formats.onnx.importer.linear import fully_connected
from harness.formats.onnx.importer.registry import imports

_ACTIVATIONS = {"sigmoid": "LOGISTIC", "tanh": "TANH", "relu": "RELU"}


class _Direction(NamedTuple):
    """One direction's share of the inputs. Gates lie side by side along the last axis of a product."""

    s: ImportContext
    number: int
    activations: Sequence[str]

    def input(self, position: int) -> Value:
        x = self.s.input(position)
        if x.data is not None:  # so that weights stay constants
            return self.s.constant(x.type, x.data[self.number], x.name)
        return reshaped(sliced(x, 0, self.number, 1), *x.shape[1:])

    def optional(self, position: int) -> Value | None:
        return self.s.optional(position) and self.input(position)

    def activated(self, which: int, x: Value) -> Value:
        bound = self.s.real("clip")
        return (clipped(x, -bound, bound) if bound else x).apply(self.activations[which])


#: From the input's part of the gates and the states, to the next states. The first state is the output.
Step = Callable[[Value, Sequence[Value]], Sequence[Value]]
#: Gives a direction's step, from the direction and the function that is the state's part of the gates.
Cell = Callable[[_Direction, Callable[[Value], Value]], Step]


@imports("RNN")
def rnn(s: ImportContext) -> Results:
    return _unrolled(
        s, ["tanh"], 1, lambda d, recur: lambda x, states: [d.activated(0, x + recur(states[0]))]
    )


@imports("GRU")
def gru(s: ImportContext) -> Results:
    def cell(d: _Direction, recur: Callable[[Value], Value]) -> Step:
        def step(x: Value, states: Sequence[Value]) -> list[Value]:
            (h,), given = states, parts(x, 1, 3)
            own = parts(recur(h), 1, 3)
            update, reset = (d.activated(0, given[gate] + own[gate]) for gate in range(2))
            kept = (
                reset * own[2]
                if s.flag("linear_before_reset")
                else sliced(recur(reset * h), 1, 2 * h.shape[1], h.shape[1])
            )
            return [(1 - update) * d.activated(1, given[2] + kept) + update * h]

        return step

    return _unrolled(s, ["sigmoid", "tanh"], 1, cell)


@imports("LSTM")
def lstm(s: ImportContext) -> Results:
    def cell(d: _Direction, recur: Callable[[Value], Value]) -> Step:
        peepholes = (given := d.optional(7)) and parts(given, 0, 3)

        def step(x: Value, states: Sequence[Value]) -> list[Value]:
            h, c = states
            gates = parts(x + recur(h), 1, 4)  # input, output, forget and cell

            def opened(gate: int, c: Value) -> Value:
                return d.activated(0, gates[gate] + peepholes[gate] * c if peepholes else gates[gate])

            admitted = opened(0, c)
            c = (1 - admitted if s.flag("input_forget") else opened(2, c)) * c + admitted * d.activated(
                1, gates[3]
            )
            return [opened(1, c) * c.apply(d.activations[2]), c]

        return step

    return _unrolled(s, ["sigmoid", "tanh", "tanh"], 2, cell)


def _unrolled(s: ImportContext, defaults: list[str], state_count: int, cell: Cell) -> Results:
    s.widen()
    way, batch_first = s.choice("direction", "forward", "reverse", "bidirectional"), s.flag("layout")
    backwards = [False, True] if way == "bidirectional" else [way == "reverse"]
    given = [name.decode().lower() for name in s.attribute("activations", "STRINGS") or ()]
    names = given or defaults * len(backwards)
    require(set(names) <= set(_ACTIVATIONS), f"its activations are {', '.join(names)}")
    # From here on, time and direction come before the batch.
    for at in (0, *range(5, 5 + state_count)):
        if batch_first and (x := s.optional(at)):
            s.inputs[at] = moved(x, 0, 1)
    runs = []
    for number, is_backward in enumerate(backwards):
        direction = _Direction(s, number, [_ACTIVATIONS[name] for name in names[number * len(defaults) :]])
        runs.append(_run(direction, is_backward, state_count, cell))
    results = [joined(each, -3) for each in zip(*runs, strict=True)]
    return [moved(x, -2, 0) for x in results] if batch_first else results


def _run(d: _Direction, is_backward: bool, state_count: int, cell: Cell) -> list[Value]:
    """Every step's output and the last states, each with an axis for the direction."""
    s, lengths = d.s, d.s.optional(4)
    (steps, batches, _), units = ranked(s.input(0), 3).shape, s.input(2).shape[2]
    weights, recurrent, bias = d.input(1), d.input(2), d.optional(3)
    require(steps, "it has no steps")
    biases = parts(bias, 0, 2) if bias else [zeros(s, weights.type, weights.shape[0])] * 2
    inputs = fully_connected(s.input(0), weights, biases[0], weights.type)
    step = cell(d, lambda h: fully_connected(h, recurrent, biases[1], h.type))
    states = [d.optional(5 + at) or zeros(s, inputs.type, batches, units) for at in range(state_count)]
    outputs = []
    for time in range(steps)[:: -1 if is_backward else 1]:
        new = step(sliced(inputs, 0, time * batches, batches), states)
        is_running = lengths and reshaped(lengths, batches, 1) > time
        states = [where(is_running, a, b) if is_running else a for a, b in zip(new, states, strict=True)]
        outputs.append(where(is_running, new[0], 0) if is_running else new[0])
    sequence = reshaped(joined(outputs[:: -1 if is_backward else 1], 0), steps, 1, batches, units)
    return [sequence, *(reshaped(x, 1, batches, units) for x in states)]
