"""Measures how far rounding alone can move a graph's outputs. `docs/tolerances.md` states the rule."""

from collections.abc import Callable, Iterator, Mapping, Set

import numpy as np
from msgspec.structs import replace

from harness.ir import Array, Case, DataType, Drift, Graph, Operation
from harness.ir.ops import signatures
from harness.ir.ops.conversion import Dequantize
from harness.ir.signature import F32
from harness.judge.precision import (
    has_16_bits,
    least_precision,
    multiplies_quantized_weights,
    steps_in_16_bits,
)
from harness.judge.strict import only_moves
from harness.judge.tables import from_tables
from harness.reference.activations import StandIn, outputs_of

TRIALS = 8
MARGIN = 2

_STEPS = np.array([1, -1, 0, 0, 0, 0, 0, 0], np.int8)


def _float_noise(case: Case) -> float:
    """As a share of a value, what a sum of some thousands of terms can lose in the worst order.

    That is 64 units in the last place of a float32. Narrower floats are summed in float32, and lose two.
    """
    bits = least_precision(case)
    return (64 if bits == F32.element.mantissa_bits else 2) * 2.0**-bits


def with_drift(
    case: Case,
    stand_ins: Mapping[Operation, StandIn] | None = None,
    progress: Callable[[], None] | None = None,
    dynamically_quantized: Set[int] = frozenset(),
) -> Case:
    """The case with a drift for each output of each input set. It must expect the reference's values.

    A correct device may quantise the floats that meet quantised weights to 8 bits first.
    `dynamically_quantized` are further operands of which that is true.
    """

    def measured(each: Case) -> Case:
        *_, drifting = growing_drift(each, stand_ins, dynamically_quantized, progress)
        return drifting

    first, *others = map(measured, case.each_set())
    return first.followed_by(others)


def growing_drift(
    case: Case,
    stand_ins: Mapping[Operation, StandIn] | None = None,
    dynamically_quantized: Set[int] = frozenset(),
    progress: Callable[[], None] | None = None,
) -> Iterator[Case]:
    """A case of one set, before the first trial and after each. What passes one of these passes the last."""
    main = case.graphs[0]
    dynamically_quantized = _dynamic_range(main) | dynamically_quantized
    perturbable = _perturbable(main) | dynamically_quantized

    def trials() -> Iterator[list[Array]]:
        for trial in range(TRIALS if perturbable else 0):
            yield outputs_of(
                case, _Noise(case, perturbable, dynamically_quantized, trial), stand_ins, progress
            )
        if tables := from_tables(main):
            yield outputs_of(case, None, {**tables, **(stand_ins or {})}, progress)

    drifts = (Drift(),) * len(main.outputs)
    yield replace(case, drift=drifts, drift_due=False)
    for moved in trials():
        drifts = tuple(map(_widened, drifts, (output.array() for output in case.outputs), moved))
        yield replace(case, drift=drifts, drift_due=False)


def with_drift_due(case: Case) -> Case:
    """The judge measures its drift only if a device needs one, and only as far as it needs."""
    none = (Drift(),) * len(case.outputs)
    sets = tuple(replace(each, drift=none) for each in case.more_sets)
    return replace(case, drift=none, more_sets=sets, drift_due=True)


def with_drift_measured(case: Case, progress: Callable[[], None] | None = None) -> Case:
    """For a case that leaves this process's judge, as one that is written to a file does."""
    return with_drift(case, progress=progress) if case.drift_due else case


def needs_drift(graph: Graph) -> bool:
    """Whether even one operation alone can be beyond the tolerance on a correct device."""
    return bool(_dynamic_range(graph) or from_tables(graph))


def _dynamic_range(graph: Graph) -> set[int]:
    """The float operands that are multiplied by quantised weights."""
    return {op.inputs[0] for op in graph.operations if multiplies_quantized_weights(graph, op)}


def _perturbable(graph: Graph) -> set[int]:
    """The operands whose values may differ on a correct device.

    They are the rounded results that a later operation reads, and the float operands of a sum, whose error
    goes with its terms. The rounding of the graph's own outputs is left to the tolerance.
    """
    read = {i for op in graph.operations for i in op.inputs}
    found: set[int] = set()
    for op in graph.operations:
        found.update(i for i in op.outputs if i in read and not only_moves(graph, op, graph.operands[i].type))
        if op.type not in signatures() or signatures()[op.type].traits.accumulates:  # a foreign one may sum
            found.update(i for i in op.inputs + op.outputs if graph.operands[i].type.kind.is_float)
    kinds = {i: graph.operands[i].type.kind for i in found}
    return {i for i, kind in kinds.items() if kind.is_tensor and (kind.is_float or kind.is_quantized)}


class _Noise:
    """One trial's rounding errors. An odd trial has those of the one before, with the other sign."""

    def __init__(
        self, case: Case, perturbable: Set[int], dynamically_quantized: Set[int], trial: int
    ) -> None:
        self._main, self._perturbable = case.graphs[0], perturbable
        self._dynamically_quantized = dynamically_quantized
        self._rng = np.random.RandomState(trial // 2)
        self._sign = -1 if trial % 2 else 1
        self._share = _float_noise(case)
        self._dequantized = {op.inputs[0] for op in self._main.operations if op.type == Dequantize.name}
        self._steps = {
            i: steps_in_16_bits(op)
            for op in self._main.operations
            for i in op.outputs
            if has_16_bits(self._main, self._main.operands[i].type)
        }

    def __call__(self, index: int, values: Array) -> Array:
        if index not in self._perturbable:
            return values
        kind = self._main.operands[index].type.kind
        if index in self._dynamically_quantized and kind.is_float:
            return _requantized(values, 127 + self._sign * self._rng.uniform(0, 30))
        bits = np.frombuffer(self._rng.bytes(values.size), np.int8).reshape(values.shape)
        signs = np.where(bits & 2, self._sign, -self._sign).astype(np.int8)
        if kind.is_float:
            with np.errstate(all="ignore"):
                moved = values * (1 + np.float32(self._share) * signs)
            return np.asarray(moved, values.dtype)
        # A device may be a step off before DEQUANTIZE, and a float's tolerance is far less than a step.
        size = np.int32(self._steps.get(index, 1))
        if index in self._dequantized:
            return _stepped(values, signs.astype(np.int32) * size, kind)
        # Two unrelated roundings to nearest differ in one element of six. Moving one in four covers that.
        steps = _STEPS[bits & 7].astype(np.int32) * (self._sign * size)
        low, high = kind.bounds
        return _stepped(values, np.where((values > low) & (values < high), steps, 0), kind)


def _requantized(values: Array, levels: float) -> Array:
    """With one symmetric scale, which is the coarsest way. A zero point or a scale per row loses less."""
    step = float(np.abs(values[np.isfinite(values)]).max(initial=0)) / levels
    return np.asarray(np.rint(values / step) * step, values.dtype) if step else values


def _stepped(values: Array, steps: Array, kind: DataType) -> Array:
    return np.asarray(np.clip(values.astype(np.int32) + steps, *kind.bounds), values.dtype)


def _widened(drift: Drift, expected: Array, moved: Array) -> Drift:
    if moved.size != expected.size or not moved.size:
        return drift
    with np.errstate(all="ignore"):
        errors = np.abs(moved.astype(np.float64).ravel() - expected.astype(np.float64).ravel())
    errors = MARGIN * np.where(np.isfinite(errors), errors, 0)
    return Drift(max(drift.largest, float(errors.max())), max(drift.mean, float(errors.mean())))
