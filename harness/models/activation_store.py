"""Keeps a model's activations on disk, so that memory holds only those of the layers at hand."""

import numpy as np

from harness.ir import Array
from harness.process.pickles import pickled
from harness.process.shelf import Place, Shelf


class ActivationStore(Shelf):
    """Arrays by their operands' indexes."""

    def __init__(self) -> None:
        super().__init__()
        self._places: dict[int, Place] = {}

    def __setitem__(self, index: int, values: Array) -> None:
        self._places[index] = self.put(pickled((values.shape, values.dtype, values.tobytes())))

    def __getitem__(self, index: int) -> Array:
        return np.ndarray(*self.get(self._places[index]))
