"""Measures how far rounding alone can move a graph's outputs. `docs/models.md` states the rule."""

from collections.abc import Callable, Mapping, Set

import numpy as np
from msgspec.structs import replace

from harness.ir import Array, Case, DataType, Drift, Graph, Operation
from harness.judge.strict import only_moves
from harness.judge.tolerance import may_use_float16
from harness.reference.chain import StandIn, run_chain

TRIALS = 8
MARGIN = 2

# As a share of a value. Each is what a sum of some thousands of terms can lose, in the worst order.
_FLOAT32_NOISE = 2.0**-17
_FLOAT16_NOISE = 2.0**-9

# The error of a float sum goes with its terms, however small the result, so their noise stands for it.
# TFLite's DEQUANTIZE is a sum too: it scales the value and the zero point apart.
_SUMS = frozenset(
    """
    AVERAGE_POOL_2D BATCH_MATMUL BIDIRECTIONAL_SEQUENCE_LSTM BIDIRECTIONAL_SEQUENCE_RNN CONV_2D
    DEPTHWISE_CONV_2D DEQUANTIZE FULLY_CONNECTED GROUPED_CONV_2D INSTANCE_NORMALIZATION L2_NORMALIZATION
    L2_POOL_2D LOG_SOFTMAX LSTM MEAN REDUCE_PROD REDUCE_SUM RESIZE_BILINEAR RNN SVDF TRANSPOSE_CONV_2D
    UNIDIRECTIONAL_SEQUENCE_LSTM UNIDIRECTIONAL_SEQUENCE_RNN
    """.split()  # noqa: SIM905
)


def with_drift(
    case: Case,
    stand_ins: Mapping[Operation, StandIn] | None = None,
    progress: Callable[[], None] | None = None,
    dynamically_quantized: Set[int] = frozenset(),
) -> Case:
    """The case with a drift for each output of each input set. It must expect the reference's values.

    `dynamically_quantized` are the float operands that a correct device may quantise to 8 bits first.
    """
    main = case.graphs[0]
    perturbable, report = _perturbable(main) | dynamically_quantized, progress or (lambda: None)

    def measured(each: Case) -> Case:
        drifts = [Drift()] * len(main.outputs)
        report()
        for trial in range(TRIALS if perturbable else 0):
            values = run_chain(each, _Noise(each, perturbable, dynamically_quantized, trial), stand_ins)
            report()
            moved = zip(drifts, each.outputs, main.outputs, strict=True)
            drifts = [_widened(drift, output.array(), values[i]) for drift, output, i in moved]
        return replace(each, drift=tuple(drifts))

    first, *others = map(measured, case.each_set())
    return first.followed_by(others)


def _perturbable(graph: Graph) -> set[int]:
    """The operands that another correct device may hold otherwise. The tolerance covers a last rounding."""
    read = {i for op in graph.operations for i in op.inputs}
    found: set[int] = set()
    for op in graph.operations:
        found.update(i for i in op.outputs if i in read and not only_moves(graph, op, graph.operands[i].type))
        if op.type in _SUMS:
            found.update(i for i in op.inputs + op.outputs if graph.operands[i].type.kind.is_float)
    kinds = {i: graph.operands[i].type.kind for i in found}
    return {i for i, kind in kinds.items() if kind.is_tensor and (kind.is_float or kind.is_quantized)}


class _Noise:
    """One trial's rounding errors. An odd trial has those of the one before, with the other sign."""

    def __init__(
        self, case: Case, perturbable: Set[int], dynamically_quantized: Set[int], trial: int
    ) -> None:
        self._main, self._perturbable, self._dynamically_quantized = (
            case.graphs[0],
            perturbable,
            dynamically_quantized,
        )
        self._dice = np.random.RandomState(trial // 2)
        self._sign = -1 if trial % 2 else 1
        self._share = _FLOAT16_NOISE if may_use_float16(case) else _FLOAT32_NOISE
        self._dequantized = {op.inputs[0] for op in self._main.operations if op.type == "DEQUANTIZE"}

    def __call__(self, index: int, values: Array) -> Array:
        if index not in self._perturbable:
            return values
        kind = self._main.operands[index].type.kind
        if index in self._dynamically_quantized and kind.is_float:
            return _requantized(values, 127 + self._sign * self._dice.uniform(0, 30))
        bits = np.frombuffer(self._dice.bytes(values.size), np.int8).reshape(values.shape)
        if kind.is_float:
            with np.errstate(all="ignore"):
                moved = values * (1 + np.float32(self._sign * self._share) * ((bits & 2) - 1))
            return np.asarray(moved, values.dtype)
        # A float output has no step of tolerance, so the step before it is always taken.
        if index in self._dequantized:
            return _stepped(values, ((bits & 2) - 1) * self._sign, kind)
        # One in four moves. Between two unrelated roundings to nearest, one in six would.
        steps = ((bits & 7 == 0).astype(np.int8) - (bits & 7 == 1)) * self._sign
        low, high = kind.bounds
        return _stepped(values, steps * ((values > low) & (values < high)), kind)


def _requantized(values: Array, levels: float) -> Array:
    step = float(np.abs(values[np.isfinite(values)]).max(initial=0)) / levels
    return np.asarray(np.rint(values / step) * step, values.dtype) if step else values


def _stepped(values: Array, steps: Array, kind: DataType) -> Array:
    return np.asarray(np.clip(values.astype(np.int32) + steps, *kind.bounds), values.dtype)


def _widened(drift: Drift, expected: Array, moved: Array) -> Drift:
    if moved.size != expected.size or not moved.size:
        return drift
    with np.errstate(all="ignore"):
        errors = np.abs(moved.astype(np.float64).ravel() - expected.ravel())
    errors = MARGIN * np.where(np.isfinite(errors), errors, 0)
    return Drift(max(drift.largest, float(errors.max())), max(drift.mean, float(errors.mean())))
