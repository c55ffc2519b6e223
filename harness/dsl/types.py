"""Types as a spec writes them."""

import re
from collections.abc import Iterable, Sequence

import msgspec
import numpy as np
from msgspec.structs import replace

from harness.dsl.problems import SpecError, integer, one_of, real, shown
from harness.ir import Blocks, DataType, Shape, TensorType, float32

_KINDS = DataType.__members__
_SHAPE_TEXT = re.compile(r"\{([^{}]*)\}(?:\s*,([^,]+?)f?\s*(?:,([^,]+))?)?")


class Channels(msgspec.Struct, frozen=True):
    """A scale for each index along an axis. Hidden ones quantise a bias but are not part of its type."""

    axis: int
    scales: tuple[float, ...]
    hidden: bool


class SpecType(msgspec.Struct, frozen=True):
    """Unlike `TensorType`, it keeps scales in double precision: CTS's values are rounded with those."""

    kind: DataType
    shape: Shape = ()
    scale: float = 0.0
    zero_point: int = 0
    channels: Channels | None = None
    blocks: Blocks | None = None

    def lowered(self) -> TensorType:
        scale = self.scale and float32(self.scale)
        if self.channels is None or self.channels.hidden:
            return TensorType(self.kind, self.shape, scale, self.zero_point, blocks=self.blocks)
        scales = tuple(map(float32, self.channels.scales))
        return TensorType(self.kind, self.shape, scale, self.zero_point, self.channels.axis, scales)


def per_channel(channelDim: int, scales: Iterable[float], hide: bool = False) -> Channels:
    """The language's `SymmPerChannelQuantParams`."""
    listed = tuple(real(scale, "a channel scale") for scale in scales)
    return Channels(integer(channelDim, "channelDim"), listed, bool(hide))


def per_block(blockShape: Iterable[int], scales: Iterable[float], zeroPoints: Iterable[int] = ()) -> Blocks:
    """The language's `BlockQuantParams`."""
    listed = tuple(float32(real(scale, "a block's scale")) for scale in scales)
    zero_points = tuple(integer(each, "a block's zero point") for each in zeroPoints) or (0,) * len(listed)
    return Blocks(tuple(integer(extent, "a block's extent") for extent in blockShape), listed, zero_points)


def declared_type(written: object, shape_text: object, channels: object) -> SpecType:
    """From `("TYPE", [1, 2], scale, zero point)`, or from `"TYPE"` and `"{1, 2}, scale, zero point"`."""
    if isinstance(written, str):
        kind = _kind(written)
        return _build(kind, *_parse_shape(shape_text), channels)
    if not (isinstance(written, list | tuple) and 2 <= len(written) <= 4):
        raise SpecError(f'a type is written ("TYPE", [shape], scale, zero point), not {shown(written)}')
    kind, (extents, scale, zero_point) = _kind(written[0]), _padded(written[1:], (None, 0, 0))
    if not isinstance(extents, list | tuple | np.ndarray):
        raise SpecError(f"a shape is a list such as [1, 2], not {shown(extents)}")
    return _build(kind, extents, scale, zero_point, channels)


def target_type(written: object) -> SpecType:
    """From `"TYPE"` or `("TYPE", scale, zero point, channels)`. The shape is left empty."""
    parts = [written] if isinstance(written, str) else written
    if not (isinstance(parts, list | tuple) and 1 <= len(parts) <= 4):
        raise SpecError(f'a target type is "TYPE" or ("TYPE", scale, zero point), not {shown(written)}')
    return _build(_kind(parts[0]), (), *_padded(parts[1:], (0, 0, None)))


def _padded(given: Sequence[object], defaults: Sequence[object]) -> list[object]:
    return [*given, *defaults[len(given) :]]


def _kind(name: object) -> DataType:
    return DataType[one_of(name, _KINDS, "type")]


def _build(
    kind: DataType, extents: Iterable[object], scale: object, zero_point: object, channels: object
) -> SpecType:
    if isinstance(channels, Blocks):
        return replace(_build(kind, extents, scale, zero_point, None), blocks=channels)
    if not (channels is None or isinstance(channels, Channels)):
        raise SpecError(f"channel scales are given as SymmPerChannelQuantParams(...), not {shown(channels)}")
    shape = tuple(integer(extent, "an extent") for extent in extents)
    return SpecType(kind, shape, real(scale, "a scale"), integer(zero_point, "a zero point"), channels)


def _parse_shape(text: object) -> tuple[list[int], float, int]:
    if isinstance(text, str) and (match := _SHAPE_TEXT.fullmatch(text.strip() or "{}")):
        extents, scale, zero_point = match.groups("0")
        try:
            return [int(n) for n in extents.split(",") if extents.strip()], float(scale), int(zero_point)
        except ValueError:
            pass
    raise SpecError(
        f'malformed shape {shown(text)}; after a type\'s name, write "{{1, 2}}" or, '
        'with a scale and a zero point, "{1, 2}, 0.5, 128"'
    )
