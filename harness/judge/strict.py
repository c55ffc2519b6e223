"""What `strict` asks beyond `cts`: no error where nothing is rounded, and no bias where something is."""

import numpy as np

from harness.ir import Array, Case, DataType, Graph, Operation, TensorType
from harness.ir.subject import subject

BIAS = 0.40  # of a step
LEAST_SAMPLE = 1024

# AOSP's runtime is half a step off in these, by truncating. A driver that is a whole step off still fails.
_HALF_STEP_OFF = {
    ("MEAN", DataType.TENSOR_QUANT8_ASYMM),
    ("MEAN", DataType.TENSOR_QUANT8_ASYMM_SIGNED),
    ("RESIZE_BILINEAR", DataType.TENSOR_QUANT8_ASYMM_SIGNED),
}
_LENIENT_BIAS = 0.60

_MOVEMENT = frozenset(
    """
    BATCH_TO_SPACE_ND CHANNEL_SHUFFLE CONCATENATION DENSIFY DEPTH_TO_SPACE EMBEDDING_LOOKUP EXPAND_DIMS FILL
    GATHER HASHTABLE_LOOKUP MAXIMUM MAX_POOL_2D MINIMUM MIRROR_PAD PACK PAD PAD_V2 REDUCE_MAX REDUCE_MIN
    RESHAPE RESIZE_NEAREST_NEIGHBOR REVERSE SELECT SLICE SPACE_TO_BATCH_ND SPACE_TO_DEPTH SPLIT SQUEEZE
    STRIDED_SLICE TILE TOPK_V2 TRANSPOSE
    """.split()  # noqa: SIM905
)


def is_exact(case: Case, position: int) -> bool:
    """Whether an output holds indices, int32 arithmetic, or data that was only moved."""
    main = case.graphs[0]
    declared = case.outputs[position].type
    operations = _leading_to(main, main.outputs[position])
    if declared.kind.dtype == np.int32:
        # A cast shows whatever rounding came before it, or that a relaxed input was given.
        casts = any(op.type == "CAST" for op in operations)
        return not (casts and (case.relaxed or len(operations) > 1))
    if declared.kind is DataType.TENSOR_FLOAT32 and case.relaxed:
        return False
    return all(only_moves(main, op, declared) for op in operations)


def bias_bound(case: Case, kind: DataType) -> float:
    lenient = any((op.type, kind) in _HALF_STEP_OFF for op in case.graphs[0].operations)
    return _LENIENT_BIAS if lenient else BIAS


def bias_problem(expected: Array, actual: Array, declared: TensorType, bound: float) -> str | None:
    want = expected.astype(np.int64).ravel()
    free = ~np.isin(want, _clamps(want, declared))
    if (count := np.count_nonzero(free)) < LEAST_SAMPLE:
        return None
    error = (actual.astype(np.int64).ravel() - want)[free]
    outward = error * np.sign(want[free] - declared.zero_point)
    means = (
        (error.mean(), "high", "low"),
        (outward.mean(), "away from the zero point", "toward the zero point"),
    )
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


def _leading_to(graph: Graph, output: int) -> list[Operation]:
    real, needed, found = subject(graph), {output}, []
    for op in reversed(graph.operations):
        if needed.intersection(op.outputs):
            needed.update(op.inputs)
            found += [op] * (op in real)
    return found


def only_moves(graph: Graph, op: Operation, declared: TensorType) -> bool:
    operands = [graph.operands[i] for i in op.inputs]
    scalars = [x.data for x in operands if x.type.kind is DataType.INT32]
    if op.type == "MAX_POOL_2D" and scalars[-1:] != [bytes(4)]:
        return False  # its activation's bounds are rounded
    alike = (x.type for x in operands if x.type.kind is declared.kind)
    return op.type in _MOVEMENT and all(
        (t.scale, t.zero_point) == (declared.scale, declared.zero_point) for t in alike
    )
