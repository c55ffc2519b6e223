"""How far off an output is: whether CTS would allow it on random data, and how many of 16 bits are right."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from harness.ir import Array, Case, Operation
from harness.ir.nnapi import cts
from harness.ir.ops import signatures
from harness.ir.signature import F32
from harness.ir.traits import Arithmetic, Feature
from harness.judge.precision import has_16_bits, least_precision
from harness.judge.status import Severity
from harness.judge.strict import leading_to

_SIMPLE = (Arithmetic.FIXED_POINT, Arithmetic.CLAMP, Arithmetic.CONVERT)
_STEPS_IN_AN_8_BIT_STEP = 256


def severity_of(case: Case, outputs: Sequence[Array], failed: Iterable[int]) -> Severity:
    """For a case of one input set, whose outputs at the positions `failed` are beyond the tolerance."""
    allowed = [_cts_allows(case, position, outputs[position]) for position in failed]
    return Severity.IMPRECISE if allowed and all(allowed) else Severity.WRONG


def effective_bits(sets: Sequence[Case], outputs: Sequence[Sequence[Array]]) -> float | None:
    """Of the worst 16-bit quantised output: the bits of a type whose rounding alone would err as much."""
    found = []
    for each, arrays in zip(sets, outputs, strict=True):
        for want, got in zip(each.outputs, arrays, strict=False):
            kind = want.type.kind
            is_judged = kind.is_quantized and kind.element.bits == 16 and not want.ignored
            if is_judged and got.dtype == kind.dtype and got.size == want.array().size > 0:
                errors = got.ravel().astype(np.float64) - want.array().ravel()
                # Rounding alone has a mean squared error of a twelfth of a step.
                found.append(16 - math.log2(1 + 12 * float(errors @ errors) / errors.size) / 2)
    return round(max(min(found), 0.0), 1) if found else None


def criteria_for(op: Operation) -> cts.Criteria:
    """An operation that CTS does not draw gets the criteria of those that are like it."""
    if op.type in cts.UNLIKE_THEIR_KIND:
        return cts.UNLIKE_THEIR_KIND[op.type]
    if op.type not in signatures():
        return cts.COMPLEX
    traits = signatures()[op.type].traits
    if traits.arithmetic in _SIMPLE or traits.features & (Feature.RESCALES | Feature.EXACT):
        return cts.SIMPLE
    if traits.is_exact or traits.arithmetic in (Arithmetic.COMPARE, Arithmetic.INDEX):
        return cts.COPYING
    is_convolution = traits.arithmetic is Arithmetic.DOT and Feature.PADS in traits.features
    return cts.CONVOLUTION if is_convolution else cts.COMPLEX


def _cts_allows(case: Case, position: int, actual: Array) -> bool:
    main, output = case.graphs[0], case.outputs[position]
    kind, expected = output.type.kind, output.array()
    fits = actual.shape == output.type.shape if output.type.has_rank else actual.size == expected.size
    # An index or a truth value is right or wrong, and never nearly right.
    if not (fits and actual.dtype == kind.dtype and (kind.is_float or kind.is_quantized)):
        return False
    each = [criteria_for(op) for op in leading_to(main, main.outputs[position])] or [cts.COPYING]
    if len(each) > 1 and set(each) != {cts.COPYING}:
        each.append(cts.LARGE_GRAPH if len(each) >= cts.LARGE_GRAPH_OPERATIONS else cts.SMALL_GRAPH)
    want, got = expected.astype(np.float64).ravel(), actual.astype(np.float64).ravel()
    with np.errstate(invalid="ignore"):
        errors = np.where((got == want) | (np.isnan(got) & np.isnan(want)), 0, got - want)
    if not np.isfinite(errors).all():
        return False
    if kind.is_quantized:
        if has_16_bits(main, output.type):
            errors = errors / _STEPS_IN_AN_8_BIT_STEP
        return any(_within(criteria.quantized, errors, np.zeros(errors.size)) for criteria in each)
    is_narrow = least_precision(case) < F32.element.mantissa_bits
    sizes = np.abs(np.where(np.isfinite(want), want, 0))
    return any(
        _within(criteria.float16 if is_narrow else criteria.float32, errors, sizes) for criteria in each
    )


def _within(limit: cts.Criterion, errors: Array, sizes: Array) -> bool:
    if (np.abs(errors) > limit.error * (1 + sizes)).any():
        return False
    if errors.size < cts.LEAST_FOR_MEANS:
        return True
    relative = errors / np.maximum(sizes, 1)
    return bool(abs(relative.mean()) <= limit.bias and np.square(relative).mean() <= limit.mse)
