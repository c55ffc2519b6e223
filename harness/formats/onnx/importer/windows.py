"""The window of a convolution or a pool, along any number of axes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from harness.formats.onnx.importer.common import flattened, gathered, moved, padded, reshaped
from harness.formats.onnx.importer.context import ImportContext, Value, require
from harness.ir import Array, Shape


class Axis(NamedTuple):
    extent: int  # of the input
    results: int
    size: int = 1
    stride: int = 1
    dilation: int = 1
    before: int = 0
    after: int = 0

    @property
    def span(self) -> int:
        return (self.size - 1) * self.dilation + 1

    @property
    def overhang(self) -> int:
        """How far the last window reaches past the input. With `ceil_mode` that can exceed `after`."""
        return max((self.results - 1) * self.stride + self.span - self.before - self.extent, 0)

    def places(self) -> Array:
        """[tap, result]: the element that it reads, which can be outside the input."""
        return (
            np.arange(self.size)[:, None] * self.dilation
            + np.arange(self.results) * self.stride
            - self.before
        )

    def sources(self) -> Array:
        """The same for a transposed convolution. It is -1 where the tap falls between two elements."""
        reach = np.arange(self.results) + self.before - np.arange(self.size)[:, None] * self.dilation
        return np.where(reach % self.stride, -1, reach // self.stride)


def read_axes(s: ImportContext, kernel: Sequence[int], transposed: bool = False) -> list[Axis]:
    image, result, rank = s.input(0).shape[2:], s.out.shape[2:], len(kernel)
    strides, dilations = (s.integers(name, [1] * rank) for name in ("strides", "dilations"))
    pads = s.integers("pads", [0] * 2 * rank)
    columns = image, result, kernel, strides, dilations, pads[:rank], pads[rank:]
    axes = [Axis(*row) for row in zip(*columns, strict=True)]
    require(axes and all(min(axis[:5]) > 0 for axis in axes), "its image or its window is empty")
    require(min(pads) >= 0, "its padding is negative")
    scheme = s.choice("auto_pad", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")
    if not scheme.startswith("SAME") and not s.has("output_shape"):
        return [axis._replace(before=0, after=0) for axis in axes] if scheme == "VALID" else axes
    for i, (axis, extra) in enumerate(zip(axes, s.integers("output_padding", [0] * rank), strict=True)):
        small, large = (axis.extent, axis.results) if transposed else (axis.results, axis.extent)
        both = max((small - 1) * axis.stride + axis.span + extra - large, 0)
        before = both // 2 if scheme == "SAME_UPPER" else both - both // 2
        axes[i] = axis._replace(before=before, after=both - before)
    return axes


def as_plane(axes: Sequence[Axis]) -> tuple[Axis, Axis]:
    """The rows and the columns. A signal is an image of one row."""
    rows, columns = [Axis(1, 1), *axes][-2:]
    return rows, columns


def to_nhwc(x: Value) -> Value:
    return moved(x if x.rank == 4 else reshaped(x, *x.shape[:2], 1, x.shape[2]), 1, 3)


def from_nhwc(image: Value, shape: Shape) -> Value:
    return reshaped(moved(image, 3, 1), *shape)


def tap_table(s: ImportContext, axes: Sequence[Axis], transposed: bool = False) -> tuple[Array, Array]:
    """[tap, result]: the place in the flattened image that it reads, and whether that is inside.

    A tap that is outside gets the place of the nearest one that is inside, if its window has any.
    """
    s.reserve(*(axis.size * axis.results for axis in axes))
    places, inside = np.zeros((1, 1), np.int64), np.ones((1, 1), np.bool_)
    for axis in axes:
        own = axis.sources() if transposed else axis.places()
        fits = (own >= 0) & (own < axis.extent)
        first, last = own.min(0, where=fits, initial=axis.extent - 1), own.max(0, where=fits, initial=0)
        places = places[:, None, :, None] * axis.extent + own.clip(first, last)[:, None]
        inside = inside[:, None, :, None] & fits[:, None]
        taps = len(places) * axis.size
        places, inside = places.reshape(taps, -1), inside.reshape(taps, -1)
    return places, inside


def patches(x: Value, axes: Sequence[Axis], transposed: bool = False) -> Value:
    """[batch, channel, tap, result], with 0 for padding."""
    (places, inside), flat = tap_table(x.context, axes, transposed), flattened(x, 2)
    return gathered(
        flat if inside.all() else padded(flat, [(0, 1)]), 2, np.where(inside, places, flat.shape[2])
    )
