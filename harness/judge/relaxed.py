"""What a case may give on a device that computes float32 in float16."""

import contextlib
from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from harness.ir import Case, DataType, InvalidGraph, Lifetime, Operand
from harness.ir.graph import foreign_operations
from harness.judge.comparison import compare
from harness.judge.drift import with_drift_due
from harness.reference import LoopLimit
from harness.reference.activations import activations
from harness.reference.answers import with_main, with_reference_outputs

_LARGEST = DataType.TENSOR_FLOAT16.largest


def relaxed(case: Case) -> Case:
    has_float32 = any(x.type.kind is DataType.TENSOR_FLOAT32 for graph in case.graphs for x in graph.operands)
    return replace(case, relaxed=True) if has_float32 and not case.relaxed else case


def as_in_float16(case: Case) -> Iterator[Case]:
    """Further right answers to a `relaxed` case whose data was not chosen to suit float16.

    Rounding an input can change a comparison, or a sum that nearly cancels, by more than any tolerance.
    A bounded case's allowance already covers that.
    """
    if case.bounded or case.expect_failure or case.multinomial_tolerance or foreign_operations(case.graphs):
        return
    with contextlib.suppress(InvalidGraph, LoopLimit):
        sets = case.each_set()
        # The reference cannot speak for a case that expects something else of it.
        if not all(
            compare(each, [y.array() for y in with_reference_outputs(each).outputs]).passed for each in sets
        ):
            return
        first, *others = (
            with_main(each, replace(each.graphs[0], operands=tuple(map(_rounded, each.graphs[0].operands))))
            for each in sets
        )
        rounded = with_reference_outputs(first.followed_by(others))
        if not rounded.drift_due:
            yield rounded
        yield with_drift_due(rounded)


def overflows(case: Case) -> bool:
    """Whether a finite float32 value that is given, or computed on the way, is beyond float16's range."""
    if case.expect_failure or foreign_operations(case.graphs):
        return False
    with contextlib.suppress(InvalidGraph, LoopLimit):
        tensors = (values for each in case.each_set() for values in activations(each))
        return any(x.dtype == np.float32 and np.any(np.isfinite(x) & (np.abs(x) > _LARGEST)) for x in tensors)
    return False


def _rounded(operand: Operand) -> Operand:
    """What float16 cannot hold stays, so that an overflow never passes."""
    is_given = operand.lifetime.is_constant or operand.lifetime is Lifetime.INPUT
    if operand.type.kind is not DataType.TENSOR_FLOAT32 or not operand.data or not is_given:
        return operand
    values = operand.array()
    nearest = np.clip(values, -_LARGEST, _LARGEST).astype(np.float16).astype(np.float32)
    return replace(operand, data=np.where(np.abs(values) <= _LARGEST, nearest, values).tobytes())
