"""Words for where an output is wrong and how, for failures that no known fault explains."""

import contextlib
from collections.abc import Mapping, Sequence

import numpy as np

from harness.backends.runner.poison import poison_pair
from harness.diagnosis.beyond import MOST_OPERATIONS
from harness.diagnosis.matching import Observed, as_numbers, choice_bits
from harness.diagnosis.padding import is_in_padding
from harness.diagnosis.places import extent_of, place_of
from harness.diagnosis.ranking import CONVINCING_BITS
from harness.diagnosis.structures import structure_of
from harness.ir import Array, Case, Graph, InvalidGraph, Lifetime, Operand, Tensor
from harness.ir.attributes import Layout
from harness.ir.signature import Reader
from harness.ir.types import ValueUnknown
from harness.judge.comparison import brief_name, wrong_elements
from harness.judge.tolerance import Tolerance
from harness.reference.ops import kernels

_LEAST_FOR_A_RULE = 4  # fewer wrong elements follow some rule or other by chance
_LEAST_IF_SCATTERED = 12
_MOST_INPUTS = 6


def describe(
    case: Case, outputs: Sequence[Array], observed: Sequence[Observed], tolerances: Mapping[int, Tolerance]
) -> str:
    """About the first output that the judge finds wrong, or else the first that differs at all."""
    for is_judged in (True, False):
        for each in observed:
            operand, got = case.outputs[each.position], outputs[each.position]
            if operand.array().size != got.size or not operand.type.admits(got.shape):
                return ""
            want = operand.array().reshape(got.shape)
            if is_judged:
                wrong = wrong_elements(want, got, tolerances[each.position])[0].ravel()
            else:
                wrong = each.differs(as_numbers(want), loose=False)
            if wrong.any():
                return f'in "{brief_name(operand.name)}", {_described(case, each, want, got, wrong)}'
    return ""


def _described(case: Case, observed: Observed, expected: Array, got: Array, wrong: Array) -> str:
    graph, want = case.graphs[0], as_numbers(expected)
    given = (x for x in graph.operands if x.lifetime is Lifetime.INPUT or x.lifetime.is_constant)
    inputs = [x for x in given if x.data and x.type.size > 1][:_MOST_INPUTS]
    if structure := structure_of(observed, want.reshape(got.shape), wrong, inputs):
        return structure
    if wrong.sum() >= _LEAST_FOR_A_RULE and np.ptp(observed.values) == 0:
        return f"every element is {observed.values[0]:g}"
    place = "" if wrong.all() else place_of(wrong.reshape(got.shape), _layout(graph))
    if len(graph.operations) <= MOST_OPERATIONS and is_in_padding(case, observed.position, wrong):
        place = f"{place}, where padding is read" if place else "it is wrong only where padding is read"
    if _is_poison(observed, got, wrong):
        return f"{place or extent_of(wrong)}, and never written: the runner's poison is still there"
    values = observed.values[wrong]
    if place and any((values == blank).all() for blank in (0, observed.type.zero_point)):
        return f"{place}, and the wrong values are all {values[0]:g}, as if they were never written"
    place = place or _by_value(observed, want, wrong, got.shape, inputs)
    least = _LEAST_FOR_A_RULE if place or wrong.all() else _LEAST_IF_SCATTERED
    return f"{place or extent_of(wrong)}, and {_how(observed, want, wrong, least)}"


def _is_poison(observed: Observed, got: Array, wrong: Array) -> bool:
    """A byte can equal the poison's by luck, so nearly all must, and two at least."""
    held = np.frombuffer(got.tobytes(), np.uint8).reshape(got.size, -1)[wrong]
    for word in poison_pair(observed.type.kind):
        poison = np.resize(np.array([word], "<u4").view(np.uint8), (got.size, got.itemsize))[wrong]
        same = (held == poison).all(axis=1)
        if same.sum() * got.itemsize > 1 and same.mean() > 0.9:
            return True
    return False


def _by_value(
    observed: Observed, want: Array, wrong: Array, shape: tuple[int, ...], inputs: Sequence[Operand]
) -> str:
    """If a threshold on an input, or on the right result, parts the wrong elements from all the others."""
    count = int(np.count_nonzero(wrong))
    if choice_bits(wrong.size, count) < 2 * CONVINCING_BITS:
        return ""
    sources = []
    for x in inputs:
        with contextlib.suppress(ValueError):
            sources.append((f'"{brief_name(x.name)}"', x.type, as_numbers(np.broadcast_to(x.array(), shape))))
    for name, declared, values in (*sources, ("the right result", observed.type, want)):
        for noun, measure in ((name, values), (f"the size of {name}", np.abs(values - declared.zero_point))):
            if np.array_equal(wrong, values == declared.zero_point):
                return f"it is wrong just where {name} is a real 0"
            if measure[wrong].min() > measure[~wrong].max():
                return f"it is wrong just where {noun} is {measure[wrong].min():.5g} or more"
            if measure[wrong].max() < measure[~wrong].min():
                return f"it is wrong just where {noun} is {measure[wrong].max():.5g} or less"
    return ""


def _how(observed: Observed, expected: Array, wrong: Array, least: int) -> str:
    kind = observed.type.kind
    got, want = observed.values[wrong], expected[wrong]
    if not np.isfinite(got).any():
        return "the wrong values are NaN or infinite"
    if not np.isfinite(want).any():
        return "the values are finite where NaN or an infinity is due"
    error = got - want
    if len(got) >= least and kind.dtype.kind != "b" and (rule := _rule(observed, expected, wrong, least)):
        return rule
    side = "too high" if (error > 0).all() else "too low" if (error < 0).all() else "off either way"
    return f"the values are {side}, by up to {_amount(np.fmax.reduce(np.abs(error)), kind.is_quantized)}"


def _rule(observed: Observed, expected: Array, wrong: Array, least: int) -> str:
    kind, zero = observed.type.kind, observed.type.zero_point
    got, want = observed.values[wrong], expected[wrong]
    if (got == got[0]).all():
        return f"the wrong values are all {got[0]:g}"
    slack = np.broadcast_to(observed.noise(loose=True), wrong.shape)[wrong]
    free = ~np.isin(got, kind.bounds) if kind.is_quantized else np.isfinite(got - want)
    if np.count_nonzero(free) >= least:
        got, want, slack = got[free] - zero, want[free] - zero, slack[free]
        offset = float(np.median(got - want))
        # Errors that only just exceed the tolerance are all alike for that reason.
        is_clear = wrong.all() or abs(offset) > 2 * slack.max()
        if is_clear and (np.abs(got - want - offset) <= np.minimum(slack, abs(offset) / 4)).all():
            side = "high" if offset > 0 else "low"
            return f"the values have a constant offset, {_amount(abs(offset), kind.is_quantized)} too {side}"
        factor = float(got @ want / (want @ want))
        is_clear_factor = wrong.all() or bool((np.abs(got - want) > 3 * slack).any())
        if (
            is_clear_factor
            and (
                np.abs(got - factor * want) <= np.minimum(slack * max(factor, 1), np.abs(got - want) / 2)
            ).all()
        ):
            return f"the values are {factor:.4g} times what they should be"
    if len(np.unique(got)) >= least and np.array_equal(np.sort(observed.values), np.sort(expected)):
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
