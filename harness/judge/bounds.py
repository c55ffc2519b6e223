"""Each element's allowance in a `bounded` case. `docs/tolerances.md` states the rule.

Worst cases multiply along a chain until any answer passes. So each operation errs by its own bound, in
many directions, and the reference carries those errors to the outputs.
"""

import dataclasses
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from msgspec.structs import replace

from harness.ir import Array, Case, DataType, Graph, InvalidGraph, Operand, Operation, Tensor
from harness.ir.ops.lookup import TopK
from harness.ir.ops.reduction import ArgExtremum
from harness.ir.signature import BF16, F16, F32, Signature
from harness.ir.traits import Arithmetic
from harness.judge.precision import has_16_bits, least_precision, steps_in_16_bits
from harness.judge.rounding import Lean, RoundingMachine, Trial
from harness.judge.strict import only_moves
from harness.judge.tables import SEGMENTS, from_tables
from harness.reference import Interpreter, LoopLimit, Machine
from harness.reference.machine import Step
from harness.reference.ops import Kernel

MARGIN = 1.5

# How many pairs of opposite trials lean each way.
_PAIRS = {Lean.TOGETHER: 2, Lean.OUTWARD: 2, Lean.BY_TENSOR: 6, Lean.BY_ELEMENT: 18, Lean.PART_WAY: 4}
_WIDER = {F16: F32, BF16: F32, DataType.FLOAT16: DataType.FLOAT32}
_SEGMENT = (1 << 16) // SEGMENTS


@lru_cache(4)  # the verdict, the diagnosis and the page each ask, for each output
def allowances(case: Case) -> tuple[Array, ...]:
    """For each output of the first input set, flat: how far a correct device may be beyond the tolerance.

    It is infinite where an element may overflow, and NaN where rounding can leave it undefined.
    It is empty if the reference cannot run the case.
    """
    narrowest = next(kind for kind in (BF16, F16, F32) if kind.element.mantissa_bits >= least_precision(case))
    wide = replace(case, graphs=tuple(map(_widened, case.graphs)), more_sets=())
    job, study = wide.job(), _Study(wide.graphs[0])
    try:
        with np.errstate(all="ignore"):
            for trial in _trials():
                Interpreter(_TrialMachine(narrowest, trial, study)).run(job)
            return tuple(map(study.allowance, case.graphs[0].outputs, case.outputs))
    except (InvalidGraph, LoopLimit):
        return ()


def _trials() -> Iterator[Trial]:
    yield Trial(Lean.NOWHERE)
    leans = (lean for lean, pairs in _PAIRS.items() for _ in range(pairs))
    for seed, lean in enumerate(leans):
        yield from (Trial(lean, sign, seed, flushes=seed % 2 == 1) for sign in (1, -1))


def _widened(graph: Graph) -> Graph:
    """With float32 for every narrower float, since a device need not round between operations."""

    def widened(x: Operand) -> Operand:
        if x.type.kind not in _WIDER:
            return x
        data = x.data and x.array().astype(np.float32).tobytes()
        return replace(x, type=replace(x.type, kind=_WIDER[x.type.kind]), data=data)

    return replace(graph, operands=tuple(map(widened, graph.operands)))


def _numbers(values: Array) -> Array:
    return values.astype(np.float64).ravel()


class _Span:
    """The least and the greatest that each element of a tensor has been, and whether it has been NaN."""

    def __init__(self, values: Array) -> None:
        self.first = self.low = self.high = _numbers(values)
        self.was_nan = np.isnan(self.first)

    def add(self, values: Array) -> None:
        if values.size == self.first.size:
            numbers = _numbers(values)
            self.low, self.high = np.fmin(self.low, numbers), np.fmax(self.high, numbers)
            self.was_nan = self.was_nan | np.isnan(numbers)

    def reach(self, expected: Array) -> Array:
        want = _numbers(expected)
        ends = (_numbers(end.astype(expected.dtype)) for end in (self.low, self.high))
        below, above = (np.where(end == want, 0, np.abs(end - want)) for end in ends)
        stays_nan = np.isnan(want) & np.isnan(self.low)
        return np.select([stays_nan, self.was_nan], [0, np.nan], np.maximum(below, above))


class _Study:
    """What the trials have shown so far. The first has no errors, and the others are set against it."""

    def __init__(self, main: Graph) -> None:
        self.tables = from_tables(main)
        self.table_errors: dict[int, Array] = {}
        self.orders: dict[Operation, Array] = {}  # the sign of the difference that a comparison sees
        self.choosers: dict[int, ArgExtremum | TopK] = {}  # by the operand that holds their indices
        self._results: dict[int, _Span] = {}
        self._rivals: dict[int, _Span] = {}

    def note_result(self, index: int, values: Array) -> None:
        self._note(self._results, index, values)

    def note_rivals(self, index: int, op: ArgExtremum | TopK, values: Array) -> None:
        self.choosers.setdefault(index, op)
        self._note(self._rivals, index, values)

    @staticmethod
    def _note(spans: dict[int, _Span], index: int, values: Array) -> None:
        if index in spans:
            spans[index].add(values)
        else:
            spans[index] = _Span(values)

    def allowance(self, index: int, output: Operand) -> Array:
        expected, span = output.array(), self._results.get(index)
        if span is None or span.first.size != expected.size:
            return np.zeros(expected.size)
        if index in self.choosers:
            return self._to_farthest_rival(index, expected)
        reach = span.reach(expected)
        if output.type.kind.dtype.kind == "b":
            return reach
        return np.asarray(MARGIN * reach + np.ravel(self.table_errors.get(index, 0)))

    def _to_farthest_rival(self, index: int, expected: Array) -> Array:
        """An index may be that of any element that could tie with the chosen one. True ties have a rule."""
        op, span = self.choosers[index], self._rivals[index]
        axis = -1 if isinstance(op, TopK) else op.axis
        low, high = (
            np.moveaxis(end.reshape(op.input.shape), axis, -1).reshape(-1, op.input.shape[axis])
            for end in (span.low, span.high)
        )
        chosen, places = expected.reshape(len(low), -1).astype(np.int64), np.arange(low.shape[1])
        farthest = np.zeros(chosen.shape)
        for rank, place in enumerate(chosen.T[..., None]):
            least, most = (np.take_along_axis(end, place, 1) for end in (low, high))
            is_rival = (high >= least) & (low <= most) & ((low < high) | (least < most))
            farthest[:, rank] = np.where(is_rival, np.abs(places - place), 0).max(1)
        return farthest.ravel()


class _TrialMachine(RoundingMachine):
    """Adds the errors that lie between operations, and tells the study what each gave."""

    def __init__(self, narrowest: DataType, trial: Trial, study: _Study) -> None:
        super().__init__(narrowest, trial)
        self._study = study

    def run(self, kernel: Kernel, op: Signature, step: Step) -> Sequence[Tensor]:
        results, study, written = super().run(kernel, op, step), self._study, step.operation.outputs
        if not step.in_main_graph:
            return [self._stepped(y, step, 0) for y in results]
        if op.traits.arithmetic is Arithmetic.COMPARE:
            results = [self._compared(op, step, results[0])]
        if isinstance(op, ArgExtremum | TopK):
            study.note_rivals(written[-1], op, self.load(op.input))
        if step.operation in study.tables and written[0] not in study.table_errors:
            study.table_errors[written[0]] = self._table_error(kernel, op, step)
        for index, y in zip(written, results, strict=True):
            if index in step.graph.outputs:
                study.note_result(index, y.values)
        return [
            self._stepped(y, step, study.table_errors.get(index, 0))
            for index, y in zip(written, results, strict=True)
        ]

    def _stepped(self, y: Tensor, step: Step, table_error: Array | int) -> Tensor:
        """A quantised result as later operations may get it. One that is never rounded lies in between."""
        if not y.kind.is_quantized or only_moves(step.graph, step.operation, y.type):
            return y
        steps = steps_in_16_bits(step.operation) if has_16_bits(step.graph, y.type) else 1
        stored = y.values.astype(np.int64)
        moved = stored + np.rint((steps + table_error) * self.directions(stored - y.zero_point))
        return Tensor(y.type, moved.clip(*y.kind.bounds).astype(np.int64).astype(y.kind.dtype))

    def _compared(self, op: Any, step: Step, y: Tensor) -> Tensor:
        """Operands that swap places are equal on the way, which no trial would hit."""
        order = np.sign(self.real(op.a) - self.real(op.b))
        first = self._study.orders.setdefault(step.operation, order)
        return Tensor(y.type, np.where(order * first < 0, self._rng.random(y.shape) < 0.5, y.values))

    def _table_error(self, kernel: Kernel, op: Any, step: Step) -> Array:
        """Twice what a table loses anywhere in each element's segment, since tables differ in their knots."""
        x, table, worst = op.input, self._study.tables[step.operation], np.zeros(op.input.shape)
        others = [each.values for each in step.inputs[1:] if each]
        for shift in range(-_SEGMENT // 2, _SEGMENT // 2 + 1, _SEGMENT // 4):
            near = (x.values.astype(np.int64) + shift).clip(*x.kind.bounds).astype(x.kind.dtype)
            [right] = Machine().run(kernel, dataclasses.replace(op, input=Tensor(x.type, near)), step)
            worst = np.maximum(worst, np.abs(table([near, *others])[0].astype(np.int64) - right.values))
        return 2 * worst
