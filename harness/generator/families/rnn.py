"""The basic RNNs, and SVDF."""

from harness.generator.families.cells import auxiliary, batches, matrix, sequence, size, state, vector
from harness.generator.families.parts import absent, disputed, result, single
from harness.generator.families.registry import family
from harness.generator.typed import TypedDraw
from harness.ir import Case, Operand
from harness.ir.ops.recurrent import CellActivation


def _activation(d: TypedDraw, *others: CellActivation) -> int:
    """AOSP's runtime aborts on an RNN with RELU1, and takes two that the documentation does not list."""
    unlisted = disputed(d, CellActivation.TANH, CellActivation.SIGMOID)
    listed = CellActivation.RELU, CellActivation.NONE, CellActivation.RELU6
    return int(d.choose("activation", *listed, *others, *unlisted))


def _cell(d: TypedDraw, x: Operand, rows: int, units: int) -> list[Operand]:
    weights = [matrix(d, d.form.kind, units, columns) for columns in (x.type.shape[-1], units)]
    return [*weights, vector(d, d.form.kind, units), state(d, rows, units, 2)]


@family("RNN")
def _rnn(d: TypedDraw, operation: str) -> Case:
    x = d.tensor(d.form.kind, (batches(d), size(d, "inputs")), d.real(1, 8))
    cell = _cell(d, x, x.type.shape[0], size(d, "units"))
    return single(d, operation, [x, *cell, _activation(d)], [result(x)] * 2)


@family("UNIDIRECTIONAL_SEQUENCE_RNN")
def _unidirectional(d: TypedDraw, operation: str) -> Case:
    x, rows, time_major = sequence(d)
    cell, outputs = _cell(d, x, rows, size(d, "units")), 1 + d.flag("states are outputs")
    return single(d, operation, [x, *cell, _activation(d), int(time_major)], [result(x)] * outputs)


@family("BIDIRECTIONAL_SEQUENCE_RNN")
def _bidirectional(d: TypedDraw, operation: str) -> Case:
    kind, forward, merge = d.form.kind, size(d, "units"), d.flag("merged")
    units = forward, d.integer(1, 12) if d.flag("the directions differ in size") else forward
    x, rows, time_major = sequence(d)
    aux, weighted = auxiliary(d, x)
    cells = [operand for n in units for operand in _cell(d, x, rows, n)]
    aux_weights = [matrix(d, kind, n, aux.type.shape[2]) if weighted else absent(kind) for n in units]
    outputs = [result(x)] * (2 - merge + 2 * d.flag("states are outputs"))
    return single(d, operation, [x, *cells, aux, *aux_weights, _activation(d), time_major, merge], outputs)


@family("SVDF")
def _svdf(d: TypedDraw, operation: str) -> Case:
    kind, rank, memory = d.form.kind, d.choose("rank", 1, 2, 3), d.number("memory", (4, 8, 10), (1,), (2, 3))
    rows, width, units = batches(d), size(d, "inputs"), size(d, "units")
    tensors = [
        d.tensor(kind, (rows, width)),
        matrix(d, kind, units * rank, width),
        matrix(d, kind, units * rank, memory),
        absent(kind) if d.flag("no bias") else vector(d, kind, units),
        state(d, rows, units * rank * memory, 4),
    ]
    return single(d, operation, [*tensors, rank, _activation(d, CellActivation.RELU1)], [result(kind)] * 2)
