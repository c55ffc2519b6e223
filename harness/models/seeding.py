"""Seeded inputs. White noise alone drives most networks to one answer, so they also have slow patterns."""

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


def _pattern(shape: tuple[int, ...], cells: int, rng: np.random.RandomState) -> Array:
    """Blocks of one value. A short axis, such as an image's channels, has a block for each element."""
    counts = [extent if extent <= 4 else min(extent, cells) for extent in shape]
    places = (np.arange(extent) * count // extent for extent, count in zip(shape, counts, strict=True))
    return np.asarray(rng.uniform(-1, 1, counts))[np.ix_(*places)]
