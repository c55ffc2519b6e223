"""The tensors that a check starts from: real numbers, which each form stores in its own type."""

import hashlib
import math
from collections.abc import Sequence
from typing import TypedDict, Unpack

import numpy as np
from msgspec.structs import replace

from harness.dsl.computed.ranges import checked_range, spanning
from harness.dsl.content import Content, converted, filled
from harness.dsl.problems import SpecError, integer, integers, real, shown
from harness.dsl.state import Spec
from harness.dsl.types import Channels, SpecType, target_type
from harness.generator.forms import Form, Range, bias_kind, covering_blocks, short_scale
from harness.ir import Array, Blocks, Lifetime, Shape, TensorType
from harness.ir.signature import BOOL8, F32, I8, PER_CHANNEL, QUANT8
from harness.ir.validate import check_limits

# The most steps in a range. The coarse ones keep a short sum of products nearly exact in float16.
_FINE_STEPS, _COARSE_STEPS = 2**20, 2**6
_INT32_UNITS = 1000
_CHANNEL_SPREAD = (1, 1 / 4, 1 / 2, 1 / 16, 1, 1 / 8, 1 / 2)


class DataOptions(TypedDict, total=False):
    constant: bool
    to: object
    quantized: object
    within: object


class Data:
    """`to` is its type in every form, `quantized` that in the quantised ones, and `within` their range."""

    label = "input"
    varies = False  # from one set of inputs to the next
    has_layout = True

    def __init__(self, spec: Spec, shape: object, span: Range, options: DataOptions) -> None:
        if unknown := options.keys() - DataOptions.__optional_keys__:
            known = ", ".join(sorted(DataOptions.__optional_keys__))
            raise SpecError(f'{type(self).__name__} has no option "{min(unknown)}"; there are {known}')
        self.shape: Shape = tuple(integers(shape, "an extent"))
        if min(self.shape, default=0) < 1:
            raise SpecError(f"a shape has one or more extents, each at least 1, not {shown(shape)}")
        check_limits(self.label, TensorType(F32, self.shape))
        self.lifetime = spec.constant if options.get("constant") else Lifetime.INPUT
        self._span = span
        self._within = checked_range(options.get("within", span), "within")
        self._to, self._quantized = (
            None if given is None else target_type(given)
            for given in (options.get("to"), options.get("quantized"))
        )

    def content(self, form: Form, seed: str, before: Sequence[TensorType]) -> Content:
        """`before` are the types of the operation's earlier inputs."""
        values = self._reals(form, seed)
        if form.nchw and self.has_layout and values.ndim == 4:
            values = values.transpose(0, 3, 1, 2)
        target = self._to or (self._quantized if form.kind.is_quantized else None)
        if target is None and form.kind.is_integer:
            values = values * _INT32_UNITS
        elif target is None and form.kind is BOOL8:
            values = values > sum(self._span) / 2
        elif form.relaxed and (target is None or target.kind is F32):
            values = values.astype(np.float16)
        return _stored(values, target or self._type(form, values, before), self.label)

    def _reals(self, form: Form, seed: str) -> Array:
        raise NotImplementedError

    def _type(self, form: Form, values: Array, before: Sequence[TensorType]) -> SpecType:
        return spanning(form.kind, self._within) if form.kind.is_quantized else SpecType(form.kind)


class Values(Data):
    """The numbers of a nested list, each moved at random by up to `jitter`."""

    def __init__(self, spec: Spec, values: object, jitter: float = 0, **options: Unpack[DataOptions]) -> None:
        filled(SpecType(F32), values, "Values()")  # only for its checks and their messages
        self._values = np.array(values, np.float64)
        finite = self._values[np.isfinite(self._values)]
        self._jitter = abs(real(jitter, "jitter"))
        self.varies = bool(self._jitter)
        span = finite.min(initial=0) - self._jitter, finite.max(initial=0) + self._jitter
        super().__init__(spec, self._values.shape, span, options)

    def _reals(self, form: Form, seed: str) -> Array:
        if not self.varies:
            return self._values
        return np.asarray(self._values + (2 * _fractions(seed, self.shape) - 1) * self._jitter)


class Random(Data):
    """Evenly likely numbers from `low` to `high`. With `step`, each is `low` plus a multiple of it."""

    varies = True

    def __init__(
        self,
        spec: Spec,
        shape: object,
        low: float = -3,
        high: float = 5,
        step: float | None = None,
        **options: Unpack[DataOptions],
    ) -> None:
        super().__init__(spec, shape, checked_range((low, high), "a range"), options)
        whole = self._to is not None and not (self._to.kind.is_float or self._to.scale)
        self._step = real(step, "a step") if step is not None else 1.0 if whole else 0.0
        if step is not None and not 0 < self._step < math.inf:
            raise SpecError(f"a step must be finite and above 0, not {step}")

    def _reals(self, form: Form, seed: str) -> Array:
        low, high = self._span
        steps = _COARSE_STEPS if form.is_half else _FINE_STEPS
        step = self._step or 2.0 ** math.frexp((high - low) / steps)[1]
        count = math.floor((high - low) / step) + 1
        return np.asarray(low + np.floor(_fractions(seed, self.shape) * count) * step)


class Shuffled(Data):
    """Evenly spaced numbers in a random order, so that none tie: along `axis`, or in the whole tensor."""

    varies = True

    def __init__(
        self,
        spec: Spec,
        shape: object,
        low: float = -3,
        high: float = 5,
        axis: int | None = None,
        **options: Unpack[DataOptions],
    ) -> None:
        super().__init__(spec, shape, checked_range((low, high), "a range"), options)
        self._axis = None if axis is None else _axis(axis, self.shape)

    def _reals(self, form: Form, seed: str) -> Array:
        low, high = self._span
        order = _fractions(seed, self.shape).argsort(self._axis, kind="stable").reshape(self.shape)
        return np.asarray(low + order * ((high - low) / max(int(order.max()), 1)))


class Weights(Random):
    """A constant filter. In a per-channel form, the channels along `axis` differ widely in size."""

    label = "weights"
    has_layout = False

    def __init__(
        self,
        spec: Spec,
        shape: object,
        low: float = -0.5,
        high: float = 0.375,
        step: float | None = None,
        axis: int = 0,
        **options: Unpack[DataOptions],
    ) -> None:
        options.setdefault("constant", True)
        super().__init__(spec, shape, low, high, step, **options)
        self._axis = _axis(axis, self.shape)

    def content(self, form: Form, seed: str, before: Sequence[TensorType]) -> Content:
        content = super().content(form, seed, before)
        if content.type.kind not in QUANT8 or content.values is None:
            return content
        # Converters keep weights off the lowest stored value, and AOSP's arm64 kernels overflow on it.
        return Content(content.type, np.maximum(content.values, content.type.kind.bounds[0] + 1))

    def _spread(self) -> Array:
        return np.resize(_CHANNEL_SPREAD, self.shape[self._axis])

    def _reals(self, form: Form, seed: str) -> Array:
        values = super()._reals(form, seed)
        if not form.per_channel:
            return values
        return np.moveaxis(np.moveaxis(values, self._axis, -1) * self._spread(), -1, self._axis)

    def _type(self, form: Form, values: Array, before: Sequence[TensorType]) -> SpecType:
        if not (form.weights or (form.per_channel and form.kind.is_quantized)):
            return super()._type(form, values, before)
        kind = form.weights or I8
        unit = max(map(abs, self._within)) / kind.bounds[1]
        if not form.per_channel:
            return SpecType(kind, (), short_scale(unit))
        scales = tuple(map(short_scale, self._spread() * max(map(abs, self._within)) / kind.bounds[1]))
        if kind is I8:
            return SpecType(PER_CHANNEL, channels=Channels(self._axis, scales, False))
        if not form.block:
            return SpecType(kind, blocks=Blocks.per_channel(self.shape, self._axis, scales))
        return SpecType(kind, blocks=covering_blocks(kind, values, form.block))


class Bias(Random):
    """A constant that, if quantised, has the product of the scales of the operation's first two inputs."""

    label = "bias"

    def __init__(
        self,
        spec: Spec,
        shape: object,
        low: float = -0.5,
        high: float = 0.5,
        step: float | None = None,
        **options: Unpack[DataOptions],
    ) -> None:
        options.setdefault("constant", True)
        super().__init__(spec, shape, low, high, step, **options)

    def _type(self, form: Form, values: Array, before: Sequence[TensorType]) -> SpecType:
        if not form.kind.is_quantized:
            return SpecType(form.kind)
        if len(before) < 2:
            raise SpecError("a quantised Bias comes after an input and its weights, which give its scale")
        x, weights = before[:2]
        if form.block:  # whose products have no one scale
            return SpecType(F32)
        if not weights.each_scale:
            return SpecType(bias_kind(x.kind), scale=x.scale * weights.scale)
        return SpecType(
            bias_kind(x.kind), channels=Channels(0, tuple(x.scale * s for s in weights.each_scale), True)
        )


def _stored(values: Array, target: SpecType, owner: str) -> Content:
    if target.scale or target.channels or target.blocks:
        return converted(filled(SpecType(F32, values.shape), values, owner), target, owner)
    whole = values if target.kind.is_float or target.kind is BOOL8 else np.rint(values)
    if not target.kind.is_tensor and values.size != 1:
        raise SpecError(f"{target.kind} is a scalar, so its data has shape [1], not {list(values.shape)}")
    return filled(replace(target, shape=values.shape if target.kind.is_tensor else ()), whole, owner)


def _fractions(seed: str, shape: Shape) -> Array:
    """From 0 up to 1. They come from a hash, since NumPy's generators may change between versions."""
    stream = hashlib.shake_128(seed.encode(errors="backslashreplace")).digest(4 * math.prod(shape))
    return np.asarray(np.frombuffer(stream, "<u4").reshape(shape) / 2.0**32)


def _axis(given: object, shape: Shape) -> int:
    axis = integer(given, "an axis")
    if not -len(shape) <= axis < len(shape):
        raise SpecError(f"shape {list(shape)} has no axis {axis}")
    return axis % len(shape)
