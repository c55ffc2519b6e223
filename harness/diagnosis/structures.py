"""Words for an output that is made of the right values, or of an input's, in the wrong way."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from harness.diagnosis.matching import Closeness, Matcher, Observed, as_numbers, match
from harness.diagnosis.ranking import CONVINCING_BITS
from harness.ir import Array, Operand, Tensor
from harness.judge.comparison import brief_name
from harness.reference import Machine

_LEAST_EXPLAINED = 2
_MOST_AXES = 5  # of more than one element, for every order of them to be tried
_VOTERS, _MOST_SHIFTS, _MOST_TWINS = 12, 4, 4096
_PERIODS = (2, 4, 8, 16, 32, 64, 128, 256)


class _Guess(NamedTuple):
    words: str
    values: Array
    cost: float = 0  # the bits of whatever was read off the output itself
    unknown: Array | None = None  # the elements that it says nothing about


def structure_of(observed: Observed, want: Array, wrong: Array, inputs: Sequence[Operand]) -> str:
    """`want` has the output's shape, and `wrong` is flat. Nothing, unless the match is beyond chance."""
    flat = want.ravel()
    choices = max([flat.size, *(x.type.size for x in inputs)])
    observed = replace(observed.warily(choices), position=0)
    matcher, count = Matcher([observed], [flat]), np.count_nonzero(wrong)
    guesses = itertools.chain(
        _copies(observed, want, inputs),
        _reversals(want),
        _repeats(want),
        _shifts(observed, want, wrong),
        _transpositions(want),
        _bit_errors(observed, flat),
        _saturations(observed, flat, wrong),
    )
    fitting, tried = [], 0
    for words, values, cost, unknown in guesses:
        tried += 1
        if unknown is None:
            found = matcher.match([values.ravel()])
        else:
            known = replace(observed, values=np.where(unknown.ravel(), flat, observed.values))
            found = match([known], [flat], [np.where(unknown, want, values).ravel()])
        if found and found.explained >= max(_LEAST_EXPLAINED, count / 2):
            fitting.append((found, found.bits - cost, words))
    convincing = [each for each in fitting if each[1] - math.log2(tried) >= CONVINCING_BITS]
    if not convincing:
        return ""
    found, _, words = min(convincing, key=lambda each: (each[0].closeness, -each[0].explained))
    return f"{words}, but for a few elements" if found.closeness is Closeness.MOSTLY else words


def _copies(observed: Observed, want: Array, inputs: Sequence[Operand]) -> Iterator[_Guess]:
    m, out = Machine(), observed.type
    for x in inputs:
        stored = as_numbers(x.array())
        forms = [stored]
        if out.kind.is_quantized == x.type.kind.is_quantized and out.scale:
            forms.append(as_numbers(m.store(m.from_real(m.real(Tensor(x.type, x.array())), out), out).values))
        for values in forms:
            if values.size == want.size:
                yield _Guess(f'the output is a copy of "{brief_name(x.name)}"', values)
            elif values.size > want.size:
                yield _Guess(
                    f'the output is a copy of the start of "{brief_name(x.name)}"', values[: want.size]
                )
            else:
                rest = np.arange(want.size).reshape(want.shape) >= values.size
                yield _Guess(
                    f'the output is "{brief_name(x.name)}" over and over', np.resize(values, want.size)
                )
                yield _Guess(
                    f'the output starts with a copy of "{brief_name(x.name)}"',
                    np.resize(values, want.shape),
                    0,
                    rest,
                )


def _long_axes(want: Array) -> list[int]:
    return [axis for axis, extent in enumerate(want.shape) if extent > 1]


def _reversals(want: Array) -> Iterator[_Guess]:
    axes = _long_axes(want)
    for axis in axes:
        yield _Guess(f"the right values are reversed along axis {axis}", np.flip(want, axis))
    for pair in itertools.combinations(axes, 2):
        yield _Guess(f"the right values are reversed along axes {pair[0]} and {pair[1]}", np.flip(want, pair))
    yield _Guess("the right values are in reverse order", np.flip(want))


def _repeats(want: Array) -> Iterator[_Guess]:
    for axis in _long_axes(want):
        for end, index in (("first", 0), ("last", -1)):
            noun = "batch" if not axis and want.ndim > 2 else "row" if not axis and want.ndim > 1 else "slice"
            words = f"every {noun} along axis {axis} repeats the {end}"
            yield _Guess(words, np.broadcast_to(want.take([index], axis), want.shape))
    for period in (period for period in _PERIODS if period < want.size):
        yield _Guess(f"the first {period} elements repeat", np.resize(want.ravel()[:period], want.size))


def _shifts(observed: Observed, want: Array, wrong: Array) -> Iterator[_Guess]:
    """What comes in at the edge may be anything."""
    flat, strides = want.ravel(), [math.prod(want.shape[axis + 1 :]) for axis in range(want.ndim)]
    cost = math.log2(2 * want.size)
    for offset in _likely_offsets(observed, flat, wrong):
        way = "later" if offset > 0 else "earlier"
        for axis in _long_axes(want) if len(_long_axes(want)) > 1 else ():
            steps, rest = divmod(offset, strides[axis])
            if not rest and abs(steps) < want.shape[axis]:
                words = f"the right values are shifted along axis {axis}, {abs(steps):,} {way}"
                yield _Guess(words, np.roll(want, steps, axis), cost, _vacated(want.shape, axis, steps))
        noun = "elements" if abs(offset) > 1 else "element"
        words = f"the right values are shifted in memory, {abs(offset):,} {noun} {way}"
        moved, edge = np.roll(flat, offset), _vacated(flat.shape, 0, offset)
        yield _Guess(words, moved.reshape(want.shape), cost, edge.reshape(want.shape))


def _vacated(shape: tuple[int, ...], axis: int, steps: int) -> Array:
    edge = np.zeros(shape, bool)
    edge.swapaxes(0, axis)[slice(steps) if steps > 0 else slice(steps, None)] = True
    return edge


def _likely_offsets(observed: Observed, flat: Array, wrong: Array) -> list[int]:
    """Some wrong elements each vote for the places where their value is due."""
    places, votes = np.flatnonzero(wrong), Counter[int]()
    noise = np.broadcast_to(observed.noise(loose=True), flat.shape)
    for at in places[:: math.ceil(len(places) / _VOTERS)]:
        offsets = at - np.flatnonzero(np.abs(flat - observed.values[at]) <= noise[at])
        votes.update(offsets[np.argsort(np.abs(offsets), kind="stable")[:_MOST_TWINS]].tolist())
    least = max(_LEAST_EXPLAINED, min(len(places), _VOTERS) // 4)
    return [offset for offset, count in votes.most_common(_MOST_SHIFTS) if offset and count >= least]


def _transpositions(want: Array) -> Iterator[_Guess]:
    axes = _long_axes(want)
    if len(axes) > _MOST_AXES:
        return
    packed, names = want.squeeze(), {(0, 3, 1, 2): "NCHW for NHWC", (0, 2, 3, 1): "NHWC for NCHW"}
    for order, name in names.items() if want.ndim == 4 else ():
        yield _Guess(f"the right values are laid out as {name}", want.transpose(order))
    for moved in itertools.islice(itertools.permutations(range(len(axes))), 1, None):
        listed = [axes[axis] for axis in moved]
        yield _Guess(
            f"the right values are transposed, with the axes in the order {listed}", packed.transpose(moved)
        )
        misread = packed.reshape([packed.shape[axis] for axis in moved]).transpose(np.argsort(moved))
        yield _Guess(
            f"the right values are transposed, as if their axes had been in the order {listed}", misread
        )


def _bit_errors(observed: Observed, flat: Array) -> Iterator[_Guess]:
    kind = observed.type.kind
    if kind.is_quantized and kind.element.bits >= 8:
        low, high = kind.bounds
        half = (high - low + 1) // 2
        yield _Guess("the top bit of each value is flipped", (flat - low + half) % (2 * half) + low)
        if kind.itemsize > 1:
            yield _Guess(
                "the bytes of each value are exchanged", as_numbers(flat.astype(kind.dtype).byteswap())
            )
    if kind.dtype.kind != "b":
        zero = observed.type.zero_point
        yield _Guess("the values have lost their signs", np.abs(flat - zero) + zero)


def _saturations(observed: Observed, flat: Array, wrong: Array) -> Iterator[_Guess]:
    got = observed.values
    low, high = got.min(), got.max()
    if not low < high:
        return
    # The bound is read off the output, so its own value is no evidence.
    cost = 8 * observed.type.kind.itemsize
    for words, bounds, at in (("above", (None, high), high), ("below", (low, None), low)):
        if np.count_nonzero(wrong & (got == at)) > _LEAST_EXPLAINED:
            is_common = at in (0, observed.type.zero_point)
            yield _Guess(
                f"the values saturate: none is {words} {at:g}", flat.clip(*bounds), 0 if is_common else cost
            )
    if min(np.count_nonzero(wrong & (got == at)) for at in (low, high)) > 1:
        yield _Guess(f"the values saturate at {low:g} and {high:g}", flat.clip(low, high), 2 * cost)
