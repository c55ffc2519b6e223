"""Seeded inputs. White noise alone drives most networks to one answer, so they also have slow patterns."""

from enum import IntEnum, auto

import numpy as np

from harness.ir import Array, DataType, TensorType

# (cells along an axis, the pattern's weight, the noise's weight, whether it lies around the zero point)
_STYLES = (
    (6, 0.7, 0.6, False),
    (3, 0.2, 0.1, True),
    (2, 1.0, 0.1, False),
    (12, 0.5, 0.05, False),
    (1, 0.0, 1.0, False),
    (8, 0.05, 0.05, True),
    (4, 1.5, 0.0, False),
    (24, 0.6, 0.2, True),
)
STYLES = len(_STYLES)


def seeded(declared: TensorType, style: int, rng: np.random.RandomState) -> Array:
    """Floats lie from -1 to 1, quantised values across their type, and integers are 0."""
    kind, shape = declared.kind, declared.shape
    if kind is DataType.TENSOR_BOOL8:
        return np.asarray(rng.uniform(size=shape) < 0.5)
    if not (kind.is_float or kind.is_quantized):
        return np.zeros(shape, kind.dtype)
    cells, slow, fast, centred = _STYLES[style]
    unit = slow * _pattern(shape, cells, rng) + fast * rng.uniform(-1, 1, shape)
    unit /= max(1.0, float(np.abs(unit).max(initial=0)))
    if kind.is_float:
        return np.asarray(unit, kind.dtype)
    low, high = kind.bounds
    middle = declared.zero_point if centred and low < declared.zero_point < high else (low + high) / 2
    return np.asarray(np.clip(np.rint(middle + unit * (high - low) / 2), low, high), kind.dtype)


class Fallback(IntEnum):
    """What to try in turn, until no layer gives a NaN or fails."""

    NONE = auto()
    ONES = auto()  # integers and truth values are 1: a mask that hides nothing
    ZEROS = auto()  # or 0: the first index, or a mask of the other sense
    POSITIVE = auto()  # and real values are above 0, for an operator whose domain we do not know


def with_fallback(values: Array, declared: TensorType, number: int, fallback: Fallback) -> Array:
    """Integers start as a tokeniser's attention mask does: 1s, and then some 0s for padding."""
    kind = declared.kind
    if kind.is_float and fallback is Fallback.POSITIVE:
        return np.asarray((1 + 3 * np.abs(values)) / 4, kind.dtype)
    if kind.is_float or kind.is_quantized or (fallback is Fallback.NONE and not kind.is_integer):
        return values
    filled = np.full(declared.shape, fallback <= Fallback.ONES, kind.dtype)
    if fallback is Fallback.NONE and declared.shape:
        length = declared.shape[-1]
        filled[..., length - length * ((number + 2) % STYLES) // (2 * STYLES) :] = 0
    return filled


def _pattern(shape: tuple[int, ...], cells: int, rng: np.random.RandomState) -> Array:
    """Blocks of one value. A short axis, such as an image's channels, has a block for each element."""
    counts = [extent if extent <= 4 else min(extent, cells) for extent in shape]
    places = (np.arange(extent) * count // extent for extent, count in zip(shape, counts, strict=True))
    return np.asarray(rng.uniform(-1, 1, counts))[np.ix_(*places)]
