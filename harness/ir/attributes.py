"""Attributes that several operations share: activations, layouts, padding and windows."""

from dataclasses import dataclass
from enum import Enum, IntEnum
from typing import Self

from harness.ir.signature import Reader
from harness.ir.types import DataType, Shape, Tensor
from harness.ir.validate import check_limits

Pair = tuple[int, int]  # (height, width), or (before, after)


class Activation(IntEnum):
    """A fused activation."""

    NONE = 0
    RELU = 1
    RELU1 = 2
    RELU6 = 3

    @property
    def bounds(self) -> tuple[float | None, float | None]:
        return ((None, None), (0.0, None), (-1.0, 1.0), (0.0, 6.0))[self]


class Layout(Enum):
    NHWC = False
    NCHW = True

    @classmethod
    def read(cls, r: Reader) -> Self:
        """The layout flag, which is optional where it comes last."""
        return cls(r.flag("layout") if r.remaining else False)

    def split(self, shape: Shape) -> tuple[int, int, int, int]:
        """A 4-D shape in this layout, as (batches, height, width, channels)."""
        a, b, c, d = shape
        return (a, c, d, b) if self is Layout.NCHW else (a, b, c, d)

    def join(self, batches: int, height: int, width: int, channels: int) -> Shape:
        if self is Layout.NCHW:
            return batches, channels, height, width
        return batches, height, width, channels


class Sampling(Enum):
    """Which points of an image and of its resized copy coincide."""

    ORIGIN = "origin"  # the centres of the first pixels
    ALIGN_CORNERS = "align corners"  # the centres of the first pixels, and those of the last
    HALF_PIXEL = "half pixel"  # the outer edges


class Scheme(IntEnum):
    """An implicit padding scheme."""

    SAME = 1
    VALID = 2


Padding = Scheme | tuple[Pair, Pair]


@dataclass(frozen=True)
class Window:
    """A sliding window. Pairs are (height, width), although NNAPI passes the width first."""

    size: Pair
    stride: Pair
    padding: tuple[Pair, Pair]  # (top, bottom), (left, right); an implicit scheme is already applied
    dilation: Pair = (1, 1)
    scheme: Scheme | None = None

    @classmethod
    def over(cls, image: Pair, size: Pair, stride: Pair, padding: Padding, dilation: Pair = (1, 1)) -> Self:
        if not isinstance(padding, Scheme):
            return cls(size, stride, padding, dilation)
        rows, columns = (
            _same_padding(image[i], (size[i] - 1) * dilation[i] + 1, stride[i])
            if padding is Scheme.SAME
            else (0, 0)
            for i in range(2)
        )
        return cls(size, stride, (rows, columns), dilation, padding)

    @property
    def span(self) -> Pair:
        """The pixels that the window covers once it is dilated."""
        (rows, columns), (step_y, step_x) = self.size, self.dilation
        return (rows - 1) * step_y + 1, (columns - 1) * step_x + 1

    def positions(self, image: Pair) -> Pair:
        """The height and width of the result."""
        (height, width), (span_y, span_x) = self._padded(image), self.span
        return (height - span_y) // self.stride[0] + 1, (width - span_x) // self.stride[1] + 1

    def check_padding(self, r: Reader, x: Tensor) -> None:
        """Requires that no window lies wholly in the padding."""
        (rows, columns), (span_y, span_x) = self.padding, self.span
        if max(rows) >= span_y or max(columns) >= span_x:
            r.fail(f"is padded by {self.padding}, which must be less than the window, {self.span}", x)

    def check(self, r: Reader, x: Tensor, image: Pair) -> None:
        if min(self.positions(image)) < 1:
            r.fail(f"is {image} pixels, too small for a window of {self.span}", x)
        check_scratch("the padded image", x, x.type.size // (image[0] * image[1]), *self._padded(image))

    def _padded(self, image: Pair) -> Pair:
        (top, bottom), (left, right) = self.padding
        return top + image[0] + bottom, left + image[1] + right


def _same_padding(extent: int, span: int, stride: int) -> Pair:
    positions = -(-extent // stride)
    total = max((positions - 1) * stride + span - extent, 0)
    return total // 2, total - total // 2  # the odd pixel goes after


def read_padding(r: Reader, explicit: bool) -> Padding:
    if not explicit:
        return r.choice("padding scheme", Scheme)
    columns = r.integer("left padding", 0), r.integer("right padding", 0)
    return (r.integer("top padding", 0), r.integer("bottom padding", 0)), columns


def read_pair(r: Reader, role: str) -> Pair:
    """A positive width and then a positive height, as (height, width)."""
    width = r.integer(f"{role} width", 1)
    return r.integer(f"{role} height", 1), width


def image_shape(r: Reader, x: Tensor, layout: Layout) -> tuple[int, int, int, int]:
    """(batches, height, width, channels) of an image, of which only the batches can be 0."""
    shape = layout.split(x.shape)
    if 0 in shape[1:]:
        r.fail(f"has shape {list(x.shape)}, but only its batches can be 0", x)
    return shape


def read_positive(r: Reader, role: str, like: Tensor) -> float:
    """A float scalar above 0, of the precision that goes with `like`."""
    value = r.real(role, like)
    r.require(value > 0, f"is {value:g}, but must be above 0", role)
    return value


def check_scratch(name: str, like: Tensor, *shape: int) -> None:
    """Holds an array that an operation builds on the way to the limit for one tensor."""
    check_limits(name, like.type.with_shape(shape))


def check_filled(r: Reader, *tensors: Tensor) -> None:
    for tensor in tensors:
        r.require(tensor.type.size, "is empty", tensor)


def read_real(r: Reader, role: str, like: Tensor) -> float:
    """A float scalar that may be FLOAT32 even beside float16, which cannot hold an epsilon of 1e-12."""
    return r.real(role, like if r.kind_at(r.count - r.remaining) is DataType.FLOAT16 else None)


def check_broadcasts_to(r: Reader, x: Tensor, shape: Shape) -> None:
    fits = all(extent in (1, full) for extent, full in zip(x.shape[::-1], shape[::-1], strict=False))
    problem = f"has shape {list(x.shape)}, which does not broadcast to {list(shape)}"
    r.require(fits and x.rank <= len(shape), problem, x)
