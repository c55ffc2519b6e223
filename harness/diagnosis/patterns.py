"""Words for where an output is wrong and how, for failures that no known fault explains."""

import contextlib
from collections.abc import Sequence

import numpy as np

from harness.diagnosis.matching import Observed, as_numbers
from harness.ir import Array, Case, Graph, InvalidGraph, Tensor
from harness.ir.attributes import Layout
from harness.ir.signature import Reader
from harness.ir.types import ValueUnknown
from harness.reference.ops import kernels

_LEAST_FOR_A_RULE = 3  # fewer wrong elements follow some rule or other by chance


def describe(case: Case, outputs: Sequence[Array], observed: Sequence[Observed]) -> str:
    """About the first output that is wrong by more than rounding, or else the first that differs at all."""
    for loose in (True, False):
        for each in observed:
            operand, shape = case.outputs[each.position], outputs[each.position].shape
            want = as_numbers(operand.array())
            if want.size != each.values.size or not operand.type.admits(shape):
                return ""
            if (wrong := each.differs(want, loose)).any():
                place = _where(wrong.reshape(shape), _layout(case.graphs[0]))
                return f'in "{operand.name}", {place}, and {_how(each, want, wrong)}'
    return ""


def _where(wrong: Array, layout: Layout) -> str:
    count = np.count_nonzero(wrong)
    if count == wrong.size:
        return "every element is wrong"
    if count == 1:
        return "one element is wrong"
    if wrong.ndim == 4 and layout is Layout.NCHW:
        wrong = wrong.transpose(0, 2, 3, 1)
    if wrong.ndim > 1 and (channels := _part(wrong, -1, "channel", "channels")):
        return channels
    if wrong.ndim == 4 and _only_borders(wrong):
        return "only the borders are wrong"
    if wrong.ndim > 1 and (batches := _part(wrong, 0, "batch", "batches")):
        return batches
    return _part(wrong.ravel(), 0, "element", "elements") or "the errors are scattered"


def _part(wrong: Array, axis: int, one: str, several: str) -> str:
    """If the errors fill much of one place or of one end along an axis, and spare the rest."""
    rows = wrong.swapaxes(0, axis).reshape(wrong.shape[axis], -1)
    hit, total = np.flatnonzero(rows.any(axis=1)), len(rows)
    if len(hit) == total or np.count_nonzero(rows) < _LEAST_FOR_A_RULE or rows[hit].mean() < 0.5:
        return ""
    for end, places in (("last", range(total - len(hit), total)), ("first", range(len(hit)))):
        if hit.tolist() == list(places):
            which = f"{len(hit):,} of {total:,} {several} are" if len(hit) > 1 else f"{one} of {total:,} is"
            return f"only the {end} {which} wrong"
    return f"only {one} {hit[0]} is wrong" if len(hit) == 1 else ""


def _only_borders(wrong: Array) -> bool:
    pixels = np.asarray(wrong.any(axis=(0, 3)))
    depth = max(min(pixels.shape) // 4, 1)
    inside = pixels[depth:-depth, depth:-depth]
    edges = pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]
    return bool(inside.size and not inside.any() and max(edge.mean() for edge in edges) > 0.5)


def _how(observed: Observed, expected: Array, wrong: Array) -> str:
    kind = observed.type.kind
    got, want = observed.values[wrong], expected[wrong]
    if not np.isfinite(got).any():
        return "the wrong values are NaN or infinite"
    error = got - want
    if len(got) >= _LEAST_FOR_A_RULE and (rule := _rule(observed, expected, wrong)):
        return rule
    side = "too high" if (error > 0).all() else "too low" if (error < 0).all() else "off either way"
    return f"the values are {side}, by up to {_amount(np.fmax.reduce(np.abs(error)), kind.is_quantized)}"


def _rule(observed: Observed, expected: Array, wrong: Array) -> str:
    kind, zero = observed.type.kind, observed.type.zero_point
    got, want = observed.values[wrong], expected[wrong]
    if (got == got[0]).all():
        return f"the wrong values are all {got[0]:g}"
    slack = np.broadcast_to(observed.noise(loose=True), wrong.shape)[wrong]
    free = ~np.isin(got, kind.bounds) if kind.is_quantized else np.isfinite(got - want)
    if np.count_nonzero(free) >= _LEAST_FOR_A_RULE:
        got, want, slack = got[free] - zero, want[free] - zero, slack[free]
        offset = float(np.median(got - want))
        if (np.abs(got - want - offset) <= np.minimum(slack, abs(offset) / 4)).all():
            side = "high" if offset > 0 else "low"
            return f"the values have a constant offset, {_amount(abs(offset), kind.is_quantized)} too {side}"
        factor = float(got @ want / (want @ want))
        if (np.abs(got - factor * want) <= np.minimum(slack * max(factor, 1), np.abs(got - want) / 2)).all():
            return f"the values are {factor:.4g} times what they should be"
    if np.array_equal(np.sort(observed.values), np.sort(expected)):
        return "the right values are there in the wrong order"
    return ""


def _amount(size: float, in_steps: bool) -> str:
    return f"{size:.4g}" + ("" if not in_steps else " step" if size == 1 else " steps")


def _layout(graph: Graph) -> Layout:
    """That of the last operation that has one."""
    for operation in reversed(graph.operations):
        inputs = [
            Tensor(x.type, x.array() if x.data else None)
            for x in map(graph.operands.__getitem__, operation.inputs)
        ]
        with contextlib.suppress(InvalidGraph, ValueUnknown, LookupError):
            op = Reader(graph, operation, inputs).decode(kernels()[operation.type][0])
            if isinstance(layout := getattr(op, "layout", None), Layout):
                return layout
    return Layout.NHWC
