"""The float LSTMs."""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from harness.ir.signature import F16, FLOAT
from tests.support.generators import generator
from tests.support.generators.recurrent import ACTIVATIONS, auxiliary, matrix, sequence, vector
from tests.support.graphs import omitted, result, single


class Form(NamedTuple):
    """Which of the optional parts a cell has."""

    coupled: bool
    peephole: bool
    projection: bool
    projection_bias: bool
    norm: bool

    @classmethod
    def random(cls, draw):
        projection = draw.chance()
        return cls(draw.chance(0.4), draw.chance(), projection, projection and draw.chance(), draw.chance())

    def per_gate(self, make, absent, present=True, gates=4):
        """An operand for each gate, the input gate first."""
        return [make() if present and (gate or not self.coupled) else absent for gate in range(gates)]


class _Cell(NamedTuple):
    weights: list
    states: list
    aux_weights: list
    norm_weights: list


def _cell(draw, form, x, batches, aux_weighted=False):
    kind, width, absent = x.type.kind, x.type.shape[-1], omitted(x.type.kind)
    # Two or three values can be almost equal, and normalising them then magnifies float32 noise.
    units = draw.integer(4 if form.norm else 1, 12)
    size = draw.integer(1, 12) if form.projection else units

    def matrices(columns, present=True):
        # AOSP's runtime checks the shape of the input gate's auxiliary weights even if they are omitted.
        shaped = replace(absent, type=absent.type.with_shape((units, columns)))
        return form.per_gate(lambda: matrix(draw, kind, units, columns), shaped, present)

    def vectors(present=True, gates=4):
        return form.per_gate(lambda: vector(draw, kind, units), absent, present, gates)

    projection = [
        matrix(draw, kind, size, units) if form.projection else absent,
        vector(draw, kind, size) if form.projection_bias else absent,
    ]
    weights = [*matrices(width), *matrices(size), *vectors(form.peephole, 3), *vectors(), *projection]
    states = [draw.tensor(kind, (batches, size), 1), draw.tensor(kind, (batches, units), 2)]
    return _Cell(weights, states, matrices(width, aux_weighted), vectors(form.norm))


def _options(draw, kind):
    scalar = np.float16 if kind is F16 else float
    clips = [scalar(draw.real(0.2, 2) if draw.chance() else 0) for _ in range(2)]
    return [draw.pick(4, 4, *ACTIVATIONS), *clips]


@generator("LSTM")
def lstm(draw, operation):
    kind, form, batches = draw.pick(*FLOAT), Form.random(draw), draw.integer(1, 4)
    x = draw.tensor(kind, (batches, draw.integer(1, 20)))
    cell = _cell(draw, form, x, batches)
    tail = cell.norm_weights if form.norm or draw.chance() else []
    inputs = [x, *cell.weights, *cell.states, *_options(draw, kind), *tail]
    scratch = replace(result(kind), ignored=True)
    return single(operation, inputs, [scratch, *[result(kind)] * 3])


@generator("UNIDIRECTIONAL_SEQUENCE_LSTM")
def unidirectional(draw, operation):
    kind = draw.pick(*FLOAT)
    x, batches, time_major = sequence(draw, kind)
    cell = _cell(draw, Form.random(draw), x, batches)
    inputs = [x, *cell.weights, *cell.states, *_options(draw, kind), time_major, *cell.norm_weights]
    return single(operation, inputs, [result(kind)] * draw.pick(1, 3))


@generator("BIDIRECTIONAL_SEQUENCE_LSTM")
def bidirectional(draw, operation):
    kind, merge = draw.pick(*FLOAT), draw.chance()
    x, batches, time_major = sequence(draw, kind)
    aux, weighted = auxiliary(draw, x, parallel_width=draw.integer(1, 12))
    sources = x, aux if aux.data and not weighted else x
    # One form for both cells: AOSP's runtime runs the forward one as if it had the backward one's parts.
    form = Form.random(draw)
    forward, backward = (_cell(draw, form, source, batches, weighted) for source in sources)
    weights, states, aux_weights, norm_weights = (a + b for a, b in zip(forward, backward, strict=True))
    inputs = [x, *weights, *states, aux, *aux_weights, *_options(draw, kind), merge, time_major]
    outputs = [result(kind)] * ((1 if merge else 2) + draw.pick(0, 4))
    return single(operation, [*inputs, *norm_weights], outputs)
