"""An operand's type and values together, and the arithmetic that changes them.

CTS's vectors fix how each step rounds, so every step names its precision. NumPy's own choice differs
between versions 1 and 2.
"""

import math
import numbers
from collections.abc import Sequence

import msgspec
import numpy as np
from msgspec.structs import replace

from harness.dsl.memo import memoized
from harness.dsl.problems import SpecError, shown
from harness.dsl.types import Channels, SpecType
from harness.ir import Array, Blocks, DataType, InvalidGraph, TensorType
from harness.ir.validate import check_type


class Content(msgspec.Struct, frozen=True, eq=False, dict=True):
    """`values` is flat and never written to. It is None where there are none.

    float16 values are held as float32, so that a later conversion starts from the number that was written.
    """

    type: SpecType
    values: Array | None = None

    @memoized
    def lowered(self) -> tuple[TensorType, bytes | None]:
        """The type and the bytes, which every case that has this content shares."""
        if self.values is None:
            return self.type.lowered(), None
        return self.type.lowered(), self.values.astype(self.type.kind.dtype, copy=False).tobytes()


def filled(declared: SpecType, given: object, owner: str) -> Content:
    """From a number, a list or an array. `owner` is the operand, as a message names it."""
    values = _as_array(given, owner)
    if values.ndim > 1 and declared.shape and values.shape != declared.shape:
        raise SpecError(
            f"{owner} has shape {list(declared.shape)}, but its values are nested as {list(values.shape)}"
        )
    if not values.size:
        return Content(declared)
    return Content(declared, _narrowed(values.reshape(-1), declared.kind, owner))


def _as_array(given: object, owner: str) -> Array:
    try:
        values = np.array(given)
    except ValueError:
        raise SpecError(f"the values of {owner} are nested unevenly; give one flat list") from None
    if values.dtype.kind in "biuf":
        return values
    for value in np.array(given, object).flat:
        if not isinstance(value, numbers.Real):
            raise SpecError(f"the values of {owner} must be numbers, not {shown(value)}")
    try:
        return values.astype(np.float64)
    except OverflowError:
        raise SpecError(f"{owner} has a value that is too large for any type") from None


def _narrowed(values: Array, kind: DataType, owner: str) -> Array:
    """The values in the type that holds them, which must be able to."""
    if values.dtype == kind.dtype and values.dtype != np.float16:
        return values
    with np.errstate(all="ignore"):
        if kind.is_float:
            held = values.astype(np.float32, copy=False)
            wrong = np.isinf(held.astype(kind.dtype, copy=False)) & np.isfinite(values)
        else:
            held = values.astype(kind.dtype, copy=False)
            wrong = held.astype(np.float64) != values.astype(np.float64, copy=False)
    if wrong.any():
        at = int(wrong.argmax())
        raise SpecError(f"{owner} is {kind}, which holds {_range(kind)}, but value {at} is {values[at]!s}")
    return held


def _range(kind: DataType) -> str:
    if kind.is_float:
        return f"numbers up to ±{kind.largest:g}"
    return "0 or 1" if kind.dtype.kind == "b" else "integers from {} to {}".format(*kind.bounds)


def converted(content: Content, target: SpecType, owner: str) -> Content:
    """The same real numbers in another type. Quantised types round ties to even, and saturate."""
    old, new = content.type, replace(target, shape=content.type.shape)
    if content.values is None:
        return Content(new)
    values = content.values.astype(np.float32) - np.float32(old.zero_point)
    if old.scale:
        values = values * np.float32(old.scale)
    if old.channels:
        values = (values * _scale_of_each(old, old.channels, owner)).astype(np.float32)
    if old.blocks:
        scales, zero_points = _of_each_block(old, old.blocks, owner)
        values = ((values - zero_points) * scales).astype(np.float32)
    if new.blocks:
        scales, zero_points = _of_each_block(new, new.blocks, owner)
        values = values / scales + zero_points
    if new.scale:
        values = values / np.float32(new.scale)
    if new.channels:
        values = values / _scale_of_each(new, new.channels, owner)
    values = _rounded(values + values.dtype.type(new.zero_point), new.kind)
    return Content(new, _narrowed(values, new.kind, owner))


def _scale_of_each(declared: SpecType, channels: Channels, owner: str) -> Array:
    shape, axis, count = declared.shape, channels.axis, len(channels.scales)
    if not (-len(shape) <= axis < len(shape) and count in (1, shape[axis])):
        raise SpecError(f"{owner} has shape {list(shape)}, but {count} scales are given for axis {axis}")
    along = [1] * len(shape)
    along[axis] = count
    return np.broadcast_to(np.array(channels.scales, np.float64).reshape(along), shape).reshape(-1)


def _of_each_block(declared: SpecType, blocks: Blocks, owner: str) -> tuple[Array, Array]:
    """The scale and the zero point of each element."""
    try:
        check_type(owner, declared.lowered())
    except InvalidGraph as error:
        raise SpecError(str(error)) from None
    return blocks.spread(blocks.scales, declared.shape).ravel(), blocks.spread(
        blocks.zero_points, declared.shape
    ).ravel()


def _rounded(values: Array, kind: DataType) -> Array:
    if kind.is_float:
        return values
    whole: Array = np.rint(values)
    if kind.dtype.kind == "b":
        return np.asarray(whole != 0)
    if kind is DataType.TENSOR_QUANT8_SYMM_PER_CHANNEL:
        return np.clip(whole, -127, 127)
    if kind is DataType.UINT32:
        return np.clip(whole, 0, None)
    return np.clip(whole, *kind.bounds) if kind.is_quantized else whole


def clamped(content: Content, low: float | None, high: float | None, owner: str) -> Content:
    """The values held between two real numbers."""
    declared, values = content.type, content.values
    if values is None:
        return content
    bounds = np.array([-math.inf if low is None else low, math.inf if high is None else high], np.float64)
    least, most = _rounded(bounds / (declared.scale or 1.0) + declared.zero_point, declared.kind)
    wide = values.astype(np.float64)
    # Unlike np.clip, this gives -0.0 the same fate on every processor.
    wide = np.where(wide <= least, least, np.where(wide >= most, most, wide))
    return Content(declared, _narrowed(wide, declared.kind, owner))


def rearranged(content: Content, order: Sequence[int], dropped: Sequence[int] = ()) -> Content:
    """Transposes to `order`, then keeps only index 0 of each dropped axis of the result."""
    declared, values = content.type, content.values
    kept = [axis for position, axis in enumerate(order) if position not in dropped]
    if values is not None:
        index = tuple(0 if position in dropped else slice(None) for position in range(len(order)))
        values = values.reshape(declared.shape).transpose(order)[index].reshape(-1)
    channels = declared.channels
    if channels:
        channels = replace(channels, axis=kept.index(channels.axis)) if channels.axis in kept else None
    return Content(replace(declared, shape=tuple(declared.shape[a] for a in kept), channels=channels), values)
