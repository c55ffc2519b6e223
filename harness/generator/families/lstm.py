"""The float LSTMs."""

from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from harness.generator.families.cells import auxiliary, batches, matrix, sequence, size, state, vector
from harness.generator.families.parts import absent, disputed, result, single
from harness.generator.families.registry import family
from harness.generator.typed import TypedDraw
from harness.ir import Case, Operand
from harness.ir.ops.recurrent import CellActivation


class Parts(NamedTuple):
    """Which of the optional parts a cell has."""

    coupled: bool
    peephole: bool = False
    projection: bool = False
    projection_bias: bool = False
    norm: bool = False

    @classmethod
    def drawn(cls, d: TypedDraw) -> "Parts":
        projection = d.choose("projection", "none", "with a bias", "without a bias")
        gates = d.flag("coupled gates"), d.flag("peepholes")
        return cls(*gates, projection != "none", projection == "with a bias", d.flag("layer normalisation"))

    def per_gate(
        self, make: Callable[[], Operand], otherwise: Operand, present: bool = True, gates: int = 4
    ) -> list[Operand]:
        """An operand for each gate, the input gate first."""
        return [make() if present and (gate or not self.coupled) else otherwise for gate in range(gates)]


class _Cell(NamedTuple):
    weights: list[Operand]
    states: list[Operand]
    aux_weights: list[Operand]
    norm_weights: list[Operand]


def _cell(d: TypedDraw, parts: Parts, x: Operand, rows: int, aux_weighted: bool = False) -> _Cell:
    kind, width, none = x.type.kind, x.type.shape[-1], absent(x.type.kind)
    # Two or three values can be almost equal, and normalising them then magnifies float32 noise.
    units = max(size(d, "units"), 4 * parts.norm)
    outputs = d.integer(1, 12) if parts.projection else units

    def matrices(columns: int, present: bool = True) -> list[Operand]:
        # AOSP's runtime checks the shape of the input gate's auxiliary weights even if they are omitted.
        shaped = replace(none, type=none.type.with_shape((units, columns)))
        return parts.per_gate(lambda: matrix(d, kind, units, columns), shaped, present)

    def vectors(present: bool = True, gates: int = 4) -> list[Operand]:
        return parts.per_gate(lambda: vector(d, kind, units), none, present, gates)

    projection = [
        matrix(d, kind, outputs, units) if parts.projection else none,
        vector(d, kind, outputs) if parts.projection_bias else none,
    ]
    weights = [*matrices(width), *matrices(outputs), *vectors(parts.peephole, 3), *vectors(), *projection]
    states = [state(d, rows, outputs, 1), state(d, rows, units, 2)]
    return _Cell(weights, states, matrices(width, aux_weighted), vectors(parts.norm))


def clips(d: TypedDraw) -> list[float]:
    return [d.real(0.2, 2) if d.flag(f"{role} is clipped") else 0.0 for role in ("cell", "projection")]


def _options(d: TypedDraw) -> list[float]:
    listed = CellActivation.TANH, CellActivation.RELU, CellActivation.RELU6, CellActivation.SIGMOID
    others = disputed(d, CellActivation.NONE, CellActivation.RELU1)
    return [int(d.choose("activation", *listed, *others)), *clips(d)]


@family("LSTM")
def _lstm(d: TypedDraw, operation: str) -> Case:
    parts, x = Parts.drawn(d), d.tensor(d.form.kind, (batches(d), size(d, "inputs")))
    cell = _cell(d, parts, x, x.type.shape[0])
    tail = cell.norm_weights if parts.norm or d.flag("omitted operands at the end") else []
    outputs = [replace(result(x), ignored=True), *[result(x)] * 3]  # the first is scratch
    return single(d, operation, [x, *cell.weights, *cell.states, *_options(d), *tail], outputs)


@family("UNIDIRECTIONAL_SEQUENCE_LSTM")
def _unidirectional(d: TypedDraw, operation: str) -> Case:
    x, rows, time_major = sequence(d)
    cell = _cell(d, Parts.drawn(d), x, rows)
    tensors, outputs = [x, *cell.weights, *cell.states], [result(x)] * (1 + 2 * d.flag("states are outputs"))
    return single(d, operation, [*tensors, *_options(d), time_major, *cell.norm_weights], outputs)


@family("BIDIRECTIONAL_SEQUENCE_LSTM")
def _bidirectional(d: TypedDraw, operation: str) -> Case:
    (x, rows, time_major), merge = sequence(d), d.flag("merged")
    aux, weighted = auxiliary(d, x, parallel_width=d.integer(1, 12))
    sources = x, aux if aux.data and not weighted else x
    # The same for both cells: AOSP's runtime runs the forward one as if it had the backward one's parts.
    parts = Parts.drawn(d)
    forward, backward = (_cell(d, parts, source, rows, weighted) for source in sources)
    weights, states, aux_weights, norm_weights = (a + b for a, b in zip(forward, backward, strict=True))
    tensors = [x, *weights, *states, aux, *aux_weights]
    outputs = [result(x)] * (2 - merge + 4 * d.flag("states are outputs"))
    return single(d, operation, [*tensors, *_options(d), merge, time_major, *norm_weights], outputs)
