"""One way to make a model smaller, which each format applies to its own files."""

from typing import NamedTuple

import numpy as np

from harness import limits
from harness.ir import Array, Shape


class Trim(NamedTuple):
    """Axes that must agree have the same extent, so all of that `extent` keep their first `kept` elements."""

    extent: int
    kept: int
    weights: bool = True  # whether constants are shortened too

    def shape(self, shape: Shape) -> Shape:
        return tuple(self.kept if each == self.extent else each for each in shape)

    def values(self, values: Array) -> Array:
        return np.asarray(values[tuple(map(slice, self.shape(values.shape)))])

    def extents(self, values: Array) -> Array:
        return np.where(values == self.extent, self.kept, values).astype(values.dtype)

    def constant(self, values: Array) -> Array:
        """A short list of integers that holds the extent is taken for a shape."""
        is_list = values.ndim == 1 and values.size <= limits.RANK and values.dtype in (np.int32, np.int64)
        if is_list and self.extent in values:
            return self.extents(values)
        return self.values(values) if self.weights else values
