"""Compares a case's expected outputs with what a device computed."""

import contextlib
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from harness.ir import Array, Case, Drift, InvalidGraph, Operand
from harness.ir.subject import subject
from harness.judge.strict import bias_problem
from harness.judge.tolerance import Override, Profile, Tolerance, plain_tolerance, tolerance_for

_LONGEST_NAME = 80
_PIECE = 1 << 13  # elements at a time, so that the temporaries stay in the cache
LEAST_MASK = 1e30  # only a mask is this large; short of it, an overflow is a fault


@dataclass(frozen=True)
class Comparison:
    """`problems` has a sentence for each wrong output. `compared` counts the outputs that were judged."""

    problems: tuple[str, ...]
    compared: int
    failed: tuple[int, ...] = field(default=(), compare=False)  # the wrong outputs' positions

    @property
    def passed(self) -> bool:
        return not self.problems

    @property
    def message(self) -> str:
        return "; ".join(self.problems)


def compare(
    case: Case,
    outputs: Sequence[Array],
    profile: Profile | str = Profile.CTS,
    overrides: Sequence[Override] = (),
) -> Comparison:
    """Judges `outputs`, one array for each output of the case, under a tolerance profile."""
    profile = Profile(profile)
    comparison = _compared(case, outputs, profile, overrides)
    is_final = not case.drift_due and (case.drift or case.bounded)
    if comparison.passed or is_final or profile is Profile.EXACT:
        return comparison
    from harness.judge.drift import growing_drift, needs_drift  # which brings in the whole reference
    from harness.reference import LoopLimit

    # A spec's case has no drift of its own, and few need one.
    with contextlib.suppress(InvalidGraph, LoopLimit):
        if case.drift_due or (not case.expect_failure and needs_drift(case.graphs[0])):
            for drifting in itertools.islice(growing_drift(case), 1, None):
                if (comparison := _compared(drifting, outputs, profile, overrides)).passed:
                    break
    return comparison


def _compared(
    case: Case, outputs: Sequence[Array], profile: Profile, overrides: Sequence[Override]
) -> Comparison:
    expected = case.outputs
    if len(outputs) != len(expected):
        return Comparison((f"{len(outputs)} outputs came back, but the case has {len(expected)}",), 0)
    found: dict[int, str | None] = {}
    for position, (want, got) in enumerate(zip(expected, outputs, strict=True)):
        if case.multinomial_tolerance:
            found[position] = _form_problem(want, got) or _distribution_problem(case, got)
        elif not want.ignored:
            found[position] = _form_problem(want, got) or _output_problem(
                case, position, got, profile, overrides
            )
    failed = tuple(position for position, problem in found.items() if problem)
    problems = tuple(f'output "{brief_name(expected[at].name)}" {found[at]}' for at in failed)
    return Comparison(problems, len(found), failed)


def _output_problem(
    case: Case, position: int, got: Array, profile: Profile, overrides: Sequence[Override]
) -> str | None:
    want = case.outputs[position]
    asked = case, want.type.kind, profile, position, overrides
    problem = _value_problem(want, got, plain_tolerance(*asked))
    return _value_problem(want, got, tolerance_for(*asked)) if problem and case.bounded else problem


def brief_name(name: str, length: int = _LONGEST_NAME) -> str:
    """A converter joins the names of all that it fused. The first says the most, and that at its end."""
    if len(name) <= length:
        return name
    first = name.partition(";")[0]
    rest = name[len(first) :] if len(name) - len(first) < length // 4 else ";..."
    return (f"...{first[len(rest) + 3 - length :]}" if len(first + rest) > length else first) + rest


def _form_problem(want: Operand, got: Array) -> str | None:
    if got.dtype != want.type.kind.dtype:
        return f"is {got.dtype}, expected {want.type.kind.dtype}"
    if not want.type.has_rank:
        size = want.array().size
        return None if got.size == size else f"has {got.size} elements, expected {size}"
    if got.shape != want.type.shape:
        return f"has shape {list(got.shape)}, expected {list(want.type.shape)}"
    return None


def wrong_elements(expected: Array, actual: Array, tolerance: Tolerance) -> tuple[Array, Array]:
    """Which elements are out of tolerance, and by how much each exceeds it. NaN exceeds it infinitely."""
    if expected.size > _PIECE and expected.shape == actual.shape and tolerance.allowance is None:
        wrong, excess = np.empty(expected.size, bool), np.empty(expected.size)
        flat = expected.reshape(-1), actual.reshape(-1)
        for at in (slice(start, start + _PIECE) for start in range(0, expected.size, _PIECE)):
            wrong[at], excess[at] = wrong_elements(flat[0][at], flat[1][at], tolerance)
        return wrong.reshape(expected.shape), excess.reshape(expected.shape)
    want, got = _as_numbers(expected), _as_numbers(actual)
    if expected.dtype in (np.int64, np.uint64):
        # A float64 would lose their last bits. The difference of any two fits a uint64.
        high, low = (pick(expected, actual).astype(np.uint64) for pick in (np.maximum, np.minimum))
        excess = np.asarray(np.subtract(high, low).astype(np.float64) - tolerance.around(want))
        return excess > 0, np.where(high == low, 0.0, excess)
    with np.errstate(invalid="ignore"):
        excess = np.abs(got - want) - tolerance.around(want)
    # An expected infinity or NaN has no neighbourhood: only the same value will do.
    same = (got == want) | (np.isnan(got) & np.isnan(want))
    if math.isfinite(tolerance.endless):
        is_masked = np.abs(want) >= max(tolerance.endless, LEAST_MASK)
        same |= is_masked & (np.abs(got) >= tolerance.endless) & (np.sign(got) == np.sign(want))
    if (allowance := tolerance.allowance) is not None and allowance.size == want.size:
        allowance = allowance.reshape(want.shape)
        same |= np.isnan(allowance) | (np.isinf(allowance) & ~np.isnan(got))
    excess = np.where(same, 0.0, np.where(np.isnan(excess), np.inf, excess))
    if tolerance.bitwise and expected.dtype.name != "int4":  # whose spare bits may hold anything
        bits = f"u{expected.itemsize}"
        return expected.view(bits) != actual.view(bits), excess
    return excess > 0, excess


def _as_numbers(values: Array) -> Array:
    # A boolean is a byte, and a driver that leaves it unwritten must not read as true.
    return (values.view(np.uint8) if values.dtype.kind == "b" else values).astype(np.float64)


def _value_problem(output: Operand, actual: Array, tolerance: Tolerance) -> str | None:
    expected = output.array()
    if expected.tobytes() == actual.tobytes():
        return None
    expected = expected.reshape(actual.shape)
    wrong, excess = wrong_elements(expected, actual, tolerance)
    if not wrong.any():
        if tolerance.drift.largest:
            return _mean_problem(expected, actual, tolerance)
        return None if tolerance.bias is None else bias_problem(expected, actual, output.type, tolerance.bias)
    place = int(np.argmax(np.where(wrong, excess, -1.0)))
    worst = tuple(map(int, np.unravel_index(place, actual.shape)))
    got, want = (v.view(np.uint8)[worst] if v.dtype.kind == "b" else v[worst] for v in (actual, expected))
    return (
        f"has {np.count_nonzero(wrong):,} of {actual.size:,} elements wrong; "
        f"the worst is at {list(worst)}: got {got!s}, expected {want!s} ({tolerance.at(place)})"
    )


def mean_excess(expected: Array, actual: Array, tolerance: Tolerance) -> float:
    """How far the average element is beyond the tolerance without its drift."""
    _, excess = wrong_elements(expected, actual, replace(tolerance, drift=Drift()))
    return float(np.maximum(excess, 0).mean())


def _mean_problem(expected: Array, actual: Array, tolerance: Tolerance) -> str | None:
    mean, allowed = mean_excess(expected, actual, tolerance), tolerance.drift.mean
    if mean <= allowed:
        return None
    return f"is beyond the tolerance by {mean:.3g} on average, and rounding explains up to {allowed:.3g}"


def _distribution_problem(case: Case, samples: Array) -> str | None:
    """RANDOM_MULTINOMIAL has no fixed answer: each class must be drawn about as often as it is likely."""
    main = case.graphs[0]
    source = main.operands[subject(main)[0].inputs[0]]
    if not source.data:
        source = main.operands[main.inputs[0]]
    logits = source.array().astype(np.float64)
    if logits.ndim != 2 or samples.ndim != 2 or len(samples) != len(logits) or not samples.size:
        return f"has shape {list(samples.shape)}, which holds no samples of logits {list(logits.shape)}"
    classes = logits.shape[1]
    if samples.dtype.kind != "i" or samples.min() < 0 or samples.max() >= classes:
        return f"has samples outside the classes 0 to {classes - 1}"
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    likely = weights / weights.sum(axis=1, keepdims=True)
    drawn = np.stack([np.bincount(row, minlength=classes) for row in samples]) / samples.shape[1]
    batch, worst = np.unravel_index(np.argmax(np.abs(drawn - likely)), likely.shape)
    if abs(drawn[batch, worst] - likely[batch, worst]) <= case.multinomial_tolerance:
        return None
    return (
        f"draws class {worst} of batch {batch} with frequency {drawn[batch, worst]:.4f}, "
        f"expected {likely[batch, worst]:.4f} (±{case.multinomial_tolerance:g})"
    )
