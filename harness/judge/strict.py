"""What `strict` asks beyond `cts`: no error where nothing is rounded, and no bias where something is."""

from typing import NamedTuple

import numpy as np

from harness.ir import Array, Case, DataType, Graph, Operation, TensorType
from harness.ir.nnapi.cts import HALF_STEP_OFF
from harness.ir.ops import signatures
from harness.ir.ops.conversion import Cast
from harness.ir.subject import subject
from harness.judge.tables import from_tables

BIAS = 0.40  # of a step
LEAST_SAMPLE = 1024
LEAST_VARIETY = 32  # distinct values, counted as if they were equally common

# For the operations in which AOSP's runtime truncates. A driver that is a whole step off still fails.
_LENIENT_BIAS = 0.60


def is_exact(case: Case, position: int) -> bool:
    """Whether an output holds indices, integer arithmetic, or data that was only moved."""
    main = case.graphs[0]
    declared = case.outputs[position].type
    operations = leading_to(main, main.outputs[position])
    if declared.kind.is_integer:
        # A cast shows whatever rounding came before it, or that a relaxed input was given.
        casts = any(op.type == Cast.name for op in operations)
        return not (casts and (case.relaxed or len(operations) > 1))
    if declared.kind is DataType.TENSOR_FLOAT32 and case.relaxed:
        return False
    return all(only_moves(main, op, declared) for op in operations)


def shows_bias(case: Case, position: int) -> bool:
    """Whether a correct device's errors would average out. Only a bounded case's data may prevent that.

    Equal values round alike, an operation can magnify the slight bias of one before it, and a table's
    straight lines all lie on one side of a curve.
    """
    if not case.bounded:
        return True
    main, output = case.graphs[0], case.outputs[position]
    operations = leading_to(main, main.outputs[position])
    if sum(1 for op in operations if not only_moves(main, op, main.operands[op.outputs[0]].type)) > 1:
        return False
    want = output.array().astype(np.int64).ravel()
    if want.size < LEAST_SAMPLE or from_tables(main):
        return False
    _, counts = np.unique(want[~np.isin(want, _clamps(want, output.type))], return_counts=True)
    return bool(counts.sum() ** 2 >= LEAST_VARIETY * np.square(counts).sum())


def bias_bound(case: Case, kind: DataType) -> float:
    lenient = any((op.type, kind) in HALF_STEP_OFF for op in case.graphs[0].operations)
    return _LENIENT_BIAS if lenient else BIAS


class Bias(NamedTuple):
    """The mean errors of an output's unsaturated elements, in steps."""

    counted: Array  # which elements those are, flat
    upward: float
    outward: float  # away from the zero point


def bias_of(expected: Array, actual: Array, declared: TensorType) -> Bias | None:
    """None if too few elements are unsaturated to tell."""
    want = expected.astype(np.int64).ravel()
    free = ~np.isin(want, _clamps(want, declared))
    if np.count_nonzero(free) < LEAST_SAMPLE:
        return None
    error = (actual.astype(np.int64).ravel() - want)[free]
    return Bias(free, float(error.mean()), float((error * np.sign(want[free] - declared.zero_point)).mean()))


def bias_problem(expected: Array, actual: Array, declared: TensorType, bound: float) -> str | None:
    if not (bias := bias_of(expected, actual, declared)):
        return None
    count = np.count_nonzero(bias.counted)
    means = (bias.upward, "high", "low"), (bias.outward, "away from the zero point", "toward the zero point")
    for mean, up, down in means:
        if abs(mean) > bound:
            drift = f"{abs(mean):.2f} of a step {up if mean > 0 else down} on average"
            return f"is biased: its {count:,} unsaturated elements are {drift} (±{bound:.2f})"
    return None


def _clamps(values: Array, declared: TensorType) -> list[int]:
    """The type's ends, and each end of the values that is a fused activation's bound."""
    if not values.size:
        return []
    stored = {bound: bound / declared.scale + declared.zero_point for bound in (-1, 0, 1, 6)}
    ends = ((int(values.min()), (-1, 0)), (int(values.max()), (1, 6)))
    return [
        *declared.kind.bounds,
        *(end for end, bounds in ends if any(abs(stored[b] - end) <= 0.5 for b in bounds)),
    ]


def leading_to(graph: Graph, output: int) -> list[Operation]:
    real, needed, found = subject(graph), {output}, []
    for op in reversed(graph.operations):
        if needed.intersection(op.outputs):
            needed.update(op.inputs)
            if op in real:
                found.append(op)
    return found


def only_moves(graph: Graph, op: Operation, declared: TensorType) -> bool:
    """Whether an operation copies its data to a result of this type, and rounds nothing."""
    signature = signatures().get(op.type)
    if signature is None or not signature.traits.is_exact:
        return False
    operands = [graph.operands[i] for i in op.inputs]
    if declared.kind.is_float and any(x.type.kind.is_quantized for x in operands):
        return False  # it dequantises what it looks up
    integers = [x.data for x in operands if x.type.kind is DataType.INT32]
    if signature.has("activation") and integers[-1:] != [bytes(4)]:
        return False  # the bounds of an activation, which is the last integer, are rounded
    return all(x.type.is_quantized_like(declared) for x in operands if x.type.kind is declared.kind)
