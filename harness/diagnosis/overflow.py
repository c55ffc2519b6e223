"""Finds the value that float16 cannot hold, if that is what spoils a relaxed case's outputs."""

import contextlib
from collections.abc import Sequence

import numpy as np

from harness.ir import Array, Case, DataType, InvalidGraph
from harness.ir.graph import foreign_operations
from harness.judge.comparison import LEAST_MASK, brief_name, wrong_elements
from harness.judge.tolerance import Profile, tolerance_for
from harness.reference import LoopLimit
from harness.reference.activations import outputs_of

_LARGEST = DataType.TENSOR_FLOAT16.largest


def describe_overflow(case: Case, outputs: Sequence[Array]) -> str:
    """A sentence, if the reference with such values cut off is wrong where most of these outputs are."""
    main, beyond = case.graphs[0], dict[int, float]()

    def narrowed(index: int, values: Array) -> Array:
        if values.dtype != np.float32:
            return values
        sizes = np.abs(values)
        if (largest := float(sizes[sizes < LEAST_MASK].max(initial=0))) > _LARGEST:
            beyond[index] = largest
        return np.asarray(np.where(sizes > _LARGEST, np.copysign(np.inf, values), values), np.float32)

    if not case.relaxed or foreign_operations(case.graphs):
        return ""
    with contextlib.suppress(InvalidGraph, LoopLimit):
        simulated = outputs_of(case, narrowed)
        if beyond and _explains(case, simulated, outputs):
            index, largest = next(iter(beyond.items()))
            writer = next((op.type for op in main.operations if index in op.outputs), "")
            name = brief_name(main.operands[index].name)
            what = f"the result of {writer}" if writer else "the input"
            what += f', "{name}",' if name else ""
            return f"float16 overflow: {what} reaches {largest:,.0f}, which exceeds 65,504"
    return ""


def _explains(case: Case, simulated: Sequence[Array], outputs: Sequence[Array]) -> bool:
    wrong = explained = 0
    for at, (output, ours, theirs) in enumerate(zip(case.outputs, simulated, outputs, strict=True)):
        if not output.ignored and output.array().shape == ours.shape == theirs.shape:
            tolerance = tolerance_for(case, output.type.kind, Profile.CTS, at)
            here, there = (wrong_elements(output.array(), y, tolerance)[0] for y in (ours, theirs))
            wrong, explained = wrong + there.sum(), explained + (here & there).sum()
    return 2 * explained > wrong
