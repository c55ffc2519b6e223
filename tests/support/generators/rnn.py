"""The basic RNNs, and SVDF."""

from harness.ir.ops.recurrent import CellActivation
from harness.ir.signature import FLOAT
from tests.support.generators import generator
from tests.support.generators.recurrent import ACTIVATIONS, auxiliary, matrix, sequence, vector
from tests.support.graphs import omitted, result, single

# AOSP's runtime aborts on an RNN with RELU1.
_RNN_ACTIVATIONS = [code for code in ACTIVATIONS if code != CellActivation.RELU1]


def _cell(draw, x, batches, units):
    kind, width = x.type.kind, x.type.shape[-1]
    weights = [matrix(draw, kind, units, columns) for columns in (width, units)]
    return [*weights, vector(draw, kind, units), draw.tensor(kind, (batches, units), 2)]


@generator("RNN")
def rnn(draw, operation):
    kind = draw.pick(*FLOAT)
    x = draw.tensor(kind, (draw.integer(1, 4), draw.integer(1, 40)), draw.real(1, 8))
    cell = _cell(draw, x, x.type.shape[0], draw.integer(1, 20))
    return single(operation, [x, *cell, draw.pick(*_RNN_ACTIVATIONS)], [result(kind)] * 2)


@generator("UNIDIRECTIONAL_SEQUENCE_RNN")
def unidirectional(draw, operation):
    kind = draw.pick(*FLOAT)
    x, batches, time_major = sequence(draw, kind)
    inputs = [x, *_cell(draw, x, batches, draw.integer(1, 12)), draw.pick(*_RNN_ACTIVATIONS), int(time_major)]
    return single(operation, inputs, [result(kind)] * draw.pick(1, 2))


@generator("BIDIRECTIONAL_SEQUENCE_RNN")
def bidirectional(draw, operation):
    kind, units, merge = draw.pick(*FLOAT), draw.shape(2, 12), draw.chance()
    x, batches, time_major = sequence(draw, kind)
    aux, weighted = auxiliary(draw, x)
    cells = [operand for n in units for operand in _cell(draw, x, batches, n)]
    aux_weights = [matrix(draw, kind, n, aux.type.shape[2]) if weighted else omitted(kind) for n in units]
    inputs = [x, *cells, aux, *aux_weights, draw.pick(*_RNN_ACTIVATIONS), time_major, merge]
    return single(operation, inputs, [result(kind)] * ((1 if merge else 2) + draw.pick(0, 2)))


@generator("SVDF")
def svdf(draw, operation):
    kind, rank = draw.pick(*FLOAT), draw.integer(1, 3)
    batches, width, units, memory = draw.integer(1, 4), *draw.shape(3, 10)
    inputs = [
        draw.tensor(kind, (batches, width)),
        matrix(draw, kind, units * rank, width),
        matrix(draw, kind, units * rank, memory),
        vector(draw, kind, units) if draw.chance(0.7) else omitted(kind),
        draw.tensor(kind, (batches, units * rank * memory)),
    ]
    return single(operation, [*inputs, rank, draw.pick(*ACTIVATIONS)], [result(kind)] * 2)
