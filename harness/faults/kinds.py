"""The kinds of fault. Each class's docstring says what a driver with that fault does."""

import math

import numpy as np

from harness.ir import Array, TensorType
from harness.ir.attributes import Activation, Window
from harness.reference import Machine


class ActivationDropped(Machine):
    """Skips a fused activation."""

    def activate(self, values: Array, activation: Activation, out: TensorType) -> Array:
        return values


class PoolDivisorCountsPadding(Machine):
    """Divides a pool's sum by the whole window, padding included."""

    def pool_divisor(self, image: Array, window: Window) -> Array:
        return np.array(math.prod(window.size))


KINDS: dict[str, type[Machine]] = {
    "activation-dropped": ActivationDropped,
    "pool-divisor-counts-padding": PoolDivisorCountsPadding,
}
