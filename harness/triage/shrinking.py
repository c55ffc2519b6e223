"""Smaller versions of a case. Each function yields candidates, boldest first; an invalid one is harmless."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

import numpy as np
from msgspec.structs import replace

from harness.ir import Array, Case, Lifetime, Operand
from harness.reference.answers import with_main, with_reference_outputs
from harness.triage.excerpts import excerpt

#: Makes a candidate with its expected values. It raises as the reference does if the candidate is invalid.
Candidate = Callable[[], Case]
T = TypeVar("T")

_MOST_CHUNKS = 8
_LONGEST_WINDOW = 3


def fewer_sets(case: Case) -> Iterator[Candidate]:
    sets = case.each_set()
    for size in range(1, len(sets)):
        for start in range(len(sets) - size + 1):
            yield partial(sets[start].followed_by, sets[start + 1 : start + size])


def fewer_operations(case: Case) -> Iterator[Candidate]:
    for operations in shorter_runs(case.graphs[0].operations):
        yield partial(excerpt, case, operations)


def shorter_runs(steps: tuple[T, ...]) -> Iterator[tuple[T, ...]]:
    """A few neighbours alone, and then all but some."""
    count = len(steps)
    for size in range(1, min(_LONGEST_WINDOW, count - 1) + 1):
        for start in range(count - size + 1):
            yield steps[start : start + size]
    for size in (size for size in dict.fromkeys((count // 2, count // 4, 1)) if size and count > 2):
        for start in range(0, count, size):
            yield steps[:start] + steps[start + size :]


def smaller_shapes(case: Case) -> Iterator[Candidate]:
    """Axes that must agree have the same extent, so each subset of the axes of one extent is cut together."""
    axes: dict[int, list[tuple[int, int]]] = {}
    for index, operand in enumerate(case.graphs[0].operands):
        for axis, extent in enumerate(operand.type.shape if is_given(operand) else ()):
            axes.setdefault(extent, []).append((index, axis))
    for extent, alike in sorted(axes.items(), reverse=True):
        groups = [group for size in (1, 2, 3) for group in itertools.combinations(alike[:6], size)]
        for kept in sorted({1, extent // 2, extent - 1} - {0, extent}):
            for group in dict.fromkeys([tuple(alike), *groups]):
                for part in (slice(kept), slice(-kept, None)):
                    yield partial(edited, case, partial(_trimmed, group, part), reshaped=True)


def simpler_values(case: Case) -> Iterator[Candidate]:
    for index, operand in enumerate(case.graphs[0].operands):
        for change in value_changes(operand):
            yield partial(edited, case, partial(_changed, index, change), reshaped=False)


def value_changes(operand: Operand) -> Iterator[Callable[[Array], Array]]:
    t = operand.type
    if not (is_given(operand) and (t.kind.is_float or t.kind.is_quantized or t.scale)):
        return
    changes: list[Callable[[Array], Array]] = [
        partial(_blanked, t.zero_point, chunks, chunk)
        for chunks in dict.fromkeys((1, 2, min(_MOST_CHUNKS, t.size)))
        for chunk in range(chunks)
    ]
    for change in changes + [partial(_rounded, n) for n in (0, 1) if t.kind.is_float]:
        if not np.array_equal(change(operand.array()), operand.array(), equal_nan=t.kind.is_float):
            yield change


def is_given(operand: Operand) -> bool:
    fed = operand.lifetime is Lifetime.INPUT or operand.lifetime.is_constant
    return fed and bool(operand.data) and operand.type.kind.is_tensor


def edited(case: Case, edit: Callable[[int, Operand], Operand], reshaped: bool) -> Case:
    """After a change of shapes, the reference infers every computed operand's shape anew."""
    sets = []
    for each in case.each_set():
        main = each.graphs[0]
        operands = [edit(index, operand) for index, operand in enumerate(main.operands)]
        if reshaped:
            for index in (i for op in main.operations for i in op.outputs):
                operands[index] = replace(
                    operands[index], type=replace(operands[index].type, shape=(), static=False), data=None
                )
        sets.append(with_main(each, replace(main, operands=tuple(operands))))
    edited = sets[0].followed_by(sets[1:])
    return excerpt(edited, edited.graphs[0].operations) if reshaped else with_reference_outputs(edited)


def _trimmed(axes: tuple[tuple[int, int], ...], part: slice, index: int, operand: Operand) -> Operand:
    for axis in (axis for owner, axis in axes if owner == index):
        values, t = operand.array()[(slice(None),) * axis + (part,)], operand.type
        scales = t.channel_scales[part] if axis == t.channel_axis else t.channel_scales
        operand = replace(
            operand, type=replace(t, shape=values.shape, channel_scales=scales), data=values.tobytes()
        )
    return operand


def _changed(target: int, change: Callable[[Array], Array], index: int, operand: Operand) -> Operand:
    return replace(operand, data=change(operand.array()).tobytes()) if index == target else operand


def _rounded(decimals: int, values: Array) -> Array:
    return values.astype(np.float32).round(decimals).astype(values.dtype)  # a bfloat16 cannot round itself


def _blanked(zero: int, chunks: int, chunk: int, values: Array) -> Array:
    flat = values.flatten()
    flat[flat.size * chunk // chunks : flat.size * (chunk + 1) // chunks] = zero
    return flat.reshape(values.shape)
