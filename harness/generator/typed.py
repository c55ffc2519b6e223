"""Operands of one form, from real numbers. A quantisation is fitted to its values, and then varied."""

import contextlib
import math
from collections.abc import Hashable, Iterator, Mapping, Sequence

import numpy as np

from harness.generator.draw import AtRandom, Chooser, Draw, holding
from harness.generator.forms import Form, bias_kind, covering_blocks, covering_type, short_scale
from harness.ir import Array, Blocks, DataType, Lifetime, Operand, Shape, TensorType, float32
from harness.ir.signature import BOOL8, F32, I4, I8, PER_CHANNEL, U8
from harness.ir.types import Number

_UNITS = 25  # of an integer, for each 1 of a real number


def _steps(declared: TensorType) -> Array | float:
    """The scale of each element."""
    if declared.blocks:
        return declared.blocks.spread(declared.blocks.scales, declared.shape)
    if declared.kind is PER_CHANNEL:
        return np.reshape(
            declared.channel_scales, (-1,) + (1,) * (len(declared.shape) - 1 - (declared.channel_axis or 0))
        )
    return declared.scale


def stored(declared: TensorType, values: Array, lifetime: Lifetime) -> Operand:
    """The operand of this type that is nearest to these real numbers."""
    kind = declared.kind
    if kind.is_quantized:
        values = np.clip(np.rint(values / _steps(declared)) + declared.zero_point, *kind.bounds)
    elif not kind.is_float:
        values = values > 0 if kind is BOOL8 else np.rint(values * _UNITS)
    return holding(declared, values, lifetime)


def _ends(values: Array) -> tuple[float, float]:
    return float(values.min(initial=0)), float(values.max(initial=0))


class TypedDraw(Draw):
    def __init__(
        self,
        rng: np.random.RandomState | np.random.Generator,
        form: Form,
        chooser: Chooser | None = None,
        is_extreme: bool = False,
    ) -> None:
        super().__init__(rng, chooser or AtRandom(self), is_extreme)
        self.form = form
        self._is_coarse = False
        self._biases: dict[Operand, Array] = {}

    @contextlib.contextmanager
    def ordinary(self, pinned: Mapping[str, Hashable] | None = None) -> Iterator[None]:
        """Meanwhile classes are chosen at random, and none is rare. So the chooser sees only the wiring."""
        chooser, self.chooser = self.chooser, AtRandom(self, {"NCHW": False, **(pinned or {})}, rare=0)
        try:
            yield
        finally:
            self.chooser = chooser

    def reals(self, x: Operand) -> Array:
        """The numbers that an operand stands for."""
        if x in self._biases:
            return self._biases[x]
        values = x.array().astype(np.float64)
        return (values - x.type.zero_point) * _steps(x.type) if x.type.kind.is_quantized else values

    def is_bias(self, x: Operand) -> bool:
        """Whether it is one of integers, whose scales are those of other operands."""
        return x in self._biases

    def reach(self, x: Operand) -> float:
        """Its largest finite magnitude, or 1 where that says nothing."""
        values = np.abs(self.reals(x)) / (_UNITS if x.type.kind.is_integer else 1)
        return short_scale(float(values[np.isfinite(values)].max(initial=0)))

    def uniform(self, shape: Sequence[int], reach: float = 1.0) -> Array:
        return np.asarray(self.rng.uniform(-reach, reach, shape))

    def operand(self, values: Array, lifetime: Lifetime = Lifetime.INPUT, role: str = "") -> Operand:
        """With a `role`, its quantisation is a parameter of that name."""
        kind = self.form.kind
        if not kind.is_quantized:
            # Otherwise a relaxed device would round it first, and the sine of a large one could be anything.
            return stored(
                TensorType(kind), values.astype(np.float16) if self.form.relaxed else values, lifetime
            )
        if kind is PER_CHANNEL:
            return stored(self._weights_type(values, self.integer(0, values.ndim - 1)), values, lifetime)
        low, high = _ends(values)
        reach = max(-low, high)
        ranges = {
            "fitted": (low, high),
            "symmetric": (-reach, reach) if kind.element.number is Number.ASYMMETRIC else None,
            "wider": (low - 0.3 * reach, high + 1.1 * reach),
        }
        span = self.among(f"{role}'s range", ranges) if role else (low, high)
        return stored(covering_type(kind, span), values, lifetime)

    def coarse(self, values: Array) -> Operand:
        """Data within a few steps of its zero point, as the weights after it will be.

        A result that fills its own range is then requantised by a multiplier above 1, which shifts left.
        """
        self._is_coarse, reach = True, 40 * float(np.abs(values).max())
        return stored(covering_type(self.form.kind, (-reach, 0.8 * reach)), values, Lifetime.INPUT)

    def like(self, x: Operand, shape: Sequence[int], lifetime: Lifetime = Lifetime.INPUT) -> Operand:
        """Other values of the size of those of `x`, in its quantisation."""
        if x.type.kind.is_quantized:
            return holding(x.type, self.integers(*x.type.kind.bounds, shape), lifetime)
        return stored(x.type, self.uniform(shape, self.reach(x)), lifetime)

    def weights(self, shape: Shape, axis: int, lifetime: Lifetime = Lifetime.CONSTANT) -> Operand:
        """They keep their data at about its size. `axis` is that of the output channels."""
        values = self.uniform(shape, 2 / math.sqrt(math.prod(shape) / shape[axis]))
        channels = np.moveaxis(values, axis, -1)  # a view
        match self.choose("weights", "mixed", extreme=["all at their greatest", "one dead channel"]):
            case "all at their greatest":
                values[:] = np.abs(values).max()
            case "one dead channel":
                channels[..., self.integer(0, shape[axis] - 1)] = 0
        if self.form.per_channel:
            channels *= 2 ** self.rng.uniform(-3, 1, shape[axis])
        is_coarse = self._is_coarse and self.form.weights is not I4
        weights = stored(self._weights_type(values * (40 if is_coarse else 1), axis), values, lifetime)
        kind = weights.type.kind
        if not kind.is_quantized:
            return weights
        # Converters keep weights off the lowest stored value, and AOSP's arm64 kernels overflow on it.
        return holding(weights.type, np.maximum(weights.array(), kind.bounds[0] + 1), lifetime)

    def _weights_type(self, values: Array, axis: int) -> TensorType:
        form, shape, sizes = self.form, values.shape, np.abs(values)
        if not (form.weights or form.kind.is_quantized):
            return TensorType(form.kind)
        kind = form.weights or (I8 if form.per_channel else form.kind)
        if not form.per_channel:
            if kind is U8 or (not form.weights and self.rarely("weights have a zero point")):
                return covering_type(kind, (values.min() - 0.3 * sizes.max(), values.max()))
            return TensorType(kind, (), float32(short_scale(sizes.max() / kind.bounds[1])))
        if form.block:
            return TensorType(kind, shape, blocks=covering_blocks(kind, values, form.block))
        reach = np.moveaxis(sizes, axis, 0).reshape(shape[axis], -1).max(1)
        reach = np.maximum(reach, reach.max() / 64)
        scales = tuple(float32(short_scale(each / kind.bounds[1])) for each in reach)
        if kind is I8:
            return TensorType(PER_CHANNEL, shape, channel_axis=axis, channel_scales=scales)
        return TensorType(kind, shape, blocks=Blocks.per_channel(shape, axis, scales))

    def bias(self, x: Operand, weights: Operand, axis: int) -> Operand:
        size = self.among("bias", {"small": 0.4, "zero": 0.0}, {"large": 30.0})
        values = self.uniform([weights.type.shape[axis]], min(size * self.reach(x), 2e4))
        lifetime = self.lifetime("bias")
        if not x.type.kind.is_quantized or weights.type.is_blockwise:
            return holding(TensorType(F32 if x.type.kind.is_quantized else x.type.kind), values, lifetime)
        units = x.type.scale * np.array(weights.type.each_scale or [weights.type.scale])
        declared = TensorType(bias_kind(x.type.kind), (), float32(x.type.scale * weights.type.scale))
        bias = holding(declared, np.clip(np.rint(values / units), -(2**29), 2**29), lifetime)
        self._biases[bias] = bias.array() * units
        return bias

    def result_type(self, kind: DataType, values: Array, x: TensorType) -> TensorType:
        """The quantisation of a result with these real values, from data of the type `x`."""
        low, high = _ends(values)
        reach = max(-low, high)
        if reach < 1e-20 and x.kind is kind:
            return x.with_shape(())
        spans = {
            "fitted": (low, high),
            "wider": (low - 0.9 * reach, high + 0.4 * reach),  # so it holds what an activation removes
            "narrower": (0.4 * low, 0.4 * high),
        }
        types: dict[str, TensorType | None] = {name: covering_type(kind, to) for name, to in spans.items()}
        is_near = x.kind is kind and 1 / 8 < covering_type(kind, (low, high)).scale / x.scale < 8
        return self.among("result's range", types | {"the input's": x.with_shape(()) if is_near else None})
