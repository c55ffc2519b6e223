"""The basic RNNs, and SVDF."""

from dataclasses import replace
from typing import Self

from harness.ir.ops.recurrent import (
    CellActivation,
    Direction,
    Unrolling,
    batches_of,
    link,
    read_filled,
    read_unrolling,
    require_alike,
)
from harness.ir.record import Record
from harness.ir.signature import (
    FLOAT,
    Reader,
    Signature,
)
from harness.ir.traits import Arithmetic, accumulating
from harness.ir.types import Tensor, TensorType


class RnnCell(Record):
    weights: Tensor
    recurrent_weights: Tensor
    bias: Tensor
    state: Tensor
    aux_weights: Tensor | None = None

    @classmethod
    def read(cls, r: Reader, x: Tensor, direction: str = "") -> Self:
        ranks = {"weights": 2, "recurrent weights": 2, "bias": 1, "hidden state": 2}
        return cls(*(read_filled(r, f"{direction} {role}".lstrip(), x.kind, n) for role, n in ranks.items()))

    @property
    def states(self) -> tuple[Tensor]:
        return (self.state,)

    def check(self, r: Reader, batches: int, x: Tensor, aux: Tensor | None = None) -> None:
        units = self.weights.shape[0]
        r.shaped(self.weights, units, x.shape[-1])
        r.shaped(self.recurrent_weights, units, units)
        r.shaped(self.bias, units)
        r.shaped(self.state, batches, units)
        if aux is not None:
            r.shaped(self.aux_weights, units, aux.shape[-1])


class Rnn(Signature, name="RNN"):
    kinds = FLOAT
    traits = accumulating(Arithmetic.DOT)

    input: Tensor
    cell: RnnCell
    activation: CellActivation
    outputs: tuple[TensorType, ...]  # hidden state, output

    @classmethod
    def read(cls, r: Reader) -> Self:
        r.arity(6)
        x = read_filled(r, "input", cls.kinds, 2)
        cell = RnnCell.read(r, x)
        activation = r.choice("activation", CellActivation)
        cell.check(r, batches_of(x), x)
        return cls(x, cell, activation, tuple(r.output(x.kind, cell.state.shape) for _ in range(2)))


class SequenceRnn(Signature):
    kinds = FLOAT
    traits = accumulating(Arithmetic.DOT)

    unrolling: Unrolling[RnnCell]
    activation: CellActivation


class UnidirectionalSequenceRnn(SequenceRnn, name="UNIDIRECTIONAL_SEQUENCE_RNN"):
    @classmethod
    def read(cls, r: Reader) -> Self:
        r.arity(7)
        x = read_filled(r, "input", cls.kinds, 3)
        cell = RnnCell.read(r, x)
        activation = r.choice("activation", CellActivation)
        major = r.integer("time major")  # the only sequence operation where this is no BOOL
        r.require(major in (0, 1), f"is {major}, but must be 0 or 1", "time major")
        cell.check(r, batches_of(x, bool(major)), x)
        return cls(read_unrolling(r, [Direction(cell, x)], bool(major)), activation)


class BidirectionalSequenceRnn(SequenceRnn, name="BIDIRECTIONAL_SEQUENCE_RNN"):
    @classmethod
    def read(cls, r: Reader) -> Self:
        r.arity(15)
        x = read_filled(r, "input", cls.kinds, 3)
        forward, backward = RnnCell.read(r, x, "forward"), RnnCell.read(r, x, "backward")
        aux = r.optional("auxiliary input", x.kind, 3)
        forward_role, backward_role = "forward auxiliary weights", "backward auxiliary weights"
        forward = replace(forward, aux_weights=r.optional(forward_role, x.kind, 2))
        backward = replace(backward, aux_weights=r.optional(backward_role, x.kind, 2))
        activation = r.choice("activation", CellActivation)
        time_major, merge_outputs = r.flag("time major"), r.flag("merge outputs")

        require_alike(r, backward_role, backward.aux_weights, forward_role, forward.aux_weights)
        backward_input, aux = link(r, x, aux, weighted=forward.aux_weights is not None)
        directions = [Direction(forward, x, aux), Direction(backward, backward_input, aux)]
        for direction in directions:
            direction.cell.check(r, batches_of(x, time_major), direction.input, aux)
        return cls(read_unrolling(r, directions, time_major, merge_outputs), activation)


class Svdf(Signature, name="SVDF"):
    """Each unit sums `rank` adjacent filters. A filter remembers what it made of the latest inputs."""

    kinds = FLOAT
    traits = accumulating(Arithmetic.DOT)

    input: Tensor
    feature_weights: Tensor  # [filters, input size]
    time_weights: Tensor  # [filters, memory size]
    bias: Tensor | None
    state: Tensor  # [batches, filters * memory size], as in CTS; NNAPI's header has one slot fewer
    rank: int
    activation: CellActivation
    outputs: tuple[TensorType, ...]  # state, output

    @classmethod
    def read(cls, r: Reader) -> Self:
        r.arity(7)
        x = read_filled(r, "input", cls.kinds, 2)
        feature_weights = read_filled(r, "feature weights", x.kind, 2)
        time_weights = read_filled(r, "time weights", x.kind, 2)
        bias = r.optional("bias", x.kind, 1)
        state = read_filled(r, "state", x.kind, 2)
        rank = r.integer("rank", 1)
        activation = r.choice("activation", CellActivation)

        batches, input_size = x.shape
        filters, memory_size = feature_weights.shape[0], time_weights.shape[1]
        r.require(filters % rank == 0, f"is {rank}, which does not divide the {filters} filters", "rank")
        r.shaped(feature_weights, filters, input_size)
        r.shaped(time_weights, filters, memory_size)
        r.shaped(bias, filters // rank)
        r.shaped(state, batches, filters * memory_size)
        outputs = r.output(x.kind, state.shape), r.output(x.kind, (batches, filters // rank))
        return cls(x, feature_weights, time_weights, bias, state, rank, activation, outputs)
