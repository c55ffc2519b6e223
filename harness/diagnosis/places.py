"""Words for where an output is wrong. A place is named only if noise would hardly keep to it."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from harness.diagnosis.matching import choice_bits
from harness.diagnosis.ranking import CONVINCING_BITS
from harness.ir import Array
from harness.ir.attributes import Layout

_LEAST_DENSITY = 0.4  # of the errors within a place; a right value can be there by luck
_PERIODS = (*range(2, 9), 12, 16, 32, 64, 128)
_FEW = 16  # so few elements cannot be called scattered
_NOUNS = {"batch": "batches"}


class _Part(NamedTuple):
    """Some of the indices along one axis."""

    words: str
    as_slice: str  # or nothing, if it is none
    size: int
    is_plural: bool
    cost: float  # the bits that it takes to choose it


def place_of(wrong: Array, layout: Layout) -> str:
    """Such as `only channel 1 is wrong`, or nothing."""
    count = int(np.count_nonzero(wrong))
    options = [
        # Of two that are about as unlikely, the earlier says more.
        (choice_bits(wrong.size, count) - choice_bits(size, count) - cost - order / 100, words)
        for order, (words, size, cost) in enumerate(_places(wrong, layout))
        if count >= _LEAST_DENSITY * size
    ]
    bits, words = max(options, default=(0, ""))
    return words if bits >= CONVINCING_BITS else ""


def extent_of(wrong: Array) -> str:
    """For errors that keep to no place."""
    count = np.count_nonzero(wrong)
    if count == wrong.size:
        return "every element is wrong"
    if count == 1:
        return "one element is wrong"
    if wrong.size <= _FEW or 2 * count > wrong.size:
        return f"{count:,} of {wrong.size:,} elements are wrong"
    return "the errors are scattered"


def _places(wrong: Array, layout: Layout) -> Iterator[tuple[str, int, float]]:
    """Each holds every error. It comes with its size and its cost."""
    size, parts = wrong.size, {}
    for axis, noun in enumerate(_nouns(wrong.ndim, layout)):
        hit = np.asarray(wrong.any(axis=tuple(other for other in range(wrong.ndim) if other != axis)))
        if part := _part(hit, noun):
            parts[axis] = part
            size = size // len(hit) * part.size
            yield _only(part), wrong.size // len(hit) * part.size, part.cost
    if len(parts) > 1 and all(part.as_slice for part in parts.values()):
        block = ", ".join(parts[axis].as_slice if axis in parts else ":" for axis in range(wrong.ndim))
        yield (
            f"only the block [{block}] of {list(wrong.shape)} is wrong",
            size,
            sum(part.cost for part in parts.values()),
        )
    if wrong.ndim == 4:
        image = wrong.transpose(0, 2, 3, 1) if layout is Layout.NCHW else wrong
        pixels = np.asarray(image.any(axis=(0, 3)))
        for depth in range(1, max(min(pixels.shape) // 4, 1) + 1):
            if (inside := pixels[depth:-depth, depth:-depth]).size and not inside.any():
                ring = np.ones_like(pixels)
                ring[depth:-depth, depth:-depth] = False
                yield (
                    "only the borders are wrong",
                    _touched(ring, pixels, depth) * wrong.size // pixels.size,
                    4,
                )
                break
    if wrong.ndim > 1 and (part := _part(wrong.ravel(), "element")):
        yield f"in memory order, {_only(part)}", part.size, part.cost


def _touched(ring: Array, pixels: Array, depth: int) -> int:
    """The pixels of the border, less those of any side that is right between its corners."""
    middle = slice(depth, -depth)
    ends = slice(depth), slice(-depth, None)
    sides = [(end, middle) for end in ends] + [(middle, end) for end in ends]
    return int(ring.sum() - sum(ring[side].sum() for side in sides if not pixels[side].any()))


def _nouns(rank: int, layout: Layout) -> list[str]:
    if rank == 4:
        return (
            ["batch", "channel", "row", "column"]
            if layout is Layout.NCHW
            else ["batch", "row", "column", "channel"]
        )
    return {1: ["element"], 2: ["row", "column"]}.get(rank, [f"axis-{axis} slice" for axis in range(rank)])


def _only(part: _Part) -> str:
    return f"only {part.words} {'are' if part.is_plural else 'is'} wrong"


def _part(hit: Array, one: str) -> _Part | None:
    """The least run or lanes that hold every hit."""
    places, total, several = np.flatnonzero(hit), len(hit), _NOUNS.get(one, f"{one}s")
    first, last = int(places[0]), int(places[-1])
    count, index_bits = last - first + 1, math.log2(total)
    if count == 1:
        end = {0: "first", total - 1: "last"}.get(first)
        words, cost = (f"the {end} {one} of {total:,}", 1.0) if end else (f"{one} {first:,}", index_bits)
    elif last == total - 1 and count > _FEW:
        words, cost = f"the {several} from {first:,} on", index_bits
    elif not first or last == total - 1:
        words, cost = f"the {'last' if first else 'first'} {count:,} of {total:,} {several}", index_bits
    else:
        words, cost = f"{several} {first:,} to {last:,} of {total:,}", 2 * index_bits
    run = _Part(words, f"{first}:{last + 1}" if count > 1 else str(first), count, count > 1, cost)
    options = [run, *_lanes(places, total, one, several)]
    best = min(options, key=lambda part: math.log2(part.size) * len(places) + part.cost)
    return best if best.size < total else None


def _lanes(places: Array, total: int, one: str, several: str) -> Iterator[_Part]:
    """Those that recur at least three times: one lane of a vector, or its last lanes."""
    if len(places) < 3:
        return
    step = int(np.gcd.reduce(np.diff(places)))
    if step > 1:
        start = int(places[0]) % step
        words = f"one {one} in every {step:,}, from {start:,} on,"
        yield _Part(words, f"{start}::{step}", len(range(start, total, step)), False, 2 * math.log2(step))
    for period in (period for period in _PERIODS if 2 * period < total):
        lanes = places % period
        low, high = int(lanes.min()), int(lanes.max())
        if 1 < high - low + 1 < period:
            count = sum(len(range(lane, total, period)) for lane in range(low, high + 1))
            yield _Part(
                f"{several} {low} to {high} of every {period}", "", count, True, 3 * math.log2(period)
            )
