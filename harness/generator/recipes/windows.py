"""Operations that slide a window over an image, or resample it."""

from collections.abc import Sequence

import numpy as np

from harness.generator.data import FEW_LANES, LANES
from harness.generator.draw import Draw
from harness.generator.recipes.products import weighted
from harness.generator.recipes.registry import Argument, image_recipe, layout_flag
from harness.generator.typed import TypedDraw
from harness.ir import InvalidGraph, Operand
from harness.ir.attributes import Layout, Pair, Scheme
from harness.ir.ops import convolution, pooling, resize

_UNDILATED = (1, 1)
_WHOLE = "the whole image"


def _window(d: Draw, image: Pair) -> tuple[Pair, Pair, bool]:
    """A size and a stride, and whether it covers the image at once.

    Those that networks use most have kernels of their own, so each is a class together with its stride.
    """
    common = {
        "3x3": (3, 1),
        "1x1": (1, 1),
        "3x3 stride 2": (3, 2),
        "2x2 stride 2": (2, 2),
        "1x1 stride 2": (1, 2),
    }
    side = d.integer(2, 7)
    others = {
        "even": d.pick((2, 2), (4, 4)),
        "5x5": (5, 5),
        "a line": (1, side) if image[0] == 1 or (image[1] > 1 and d.chance()) else (side, 1),
        "oblong": d.pick((2, 3), (3, 2), (3, 5), (5, 3), (4, 3), (3, 4)),
        "large": d.pick((7, 7), (7, 7), (9, 9), (11, 11), (8, 13)),
    }
    name = d.choose("window", *common, *others, *[_WHOLE] * (max(image) < 100))
    if name == _WHOLE:
        return image, d.pick((1, 1), image), True
    if name in common:
        side, step = common[name]
        return (side, side), (step, step), False
    strides = {"1": (1, 1), "2": (2, 2), "above 2": d.pick((3, 3), (4, 4), (5, 5))}
    return (
        others[name],
        d.among("stride", strides | {"unequal": d.pick((1, 2), (2, 1), (2, 3), (3, 2))}),
        False,
    )


def _padding(d: Draw, span: Pair, may_exceed: bool) -> list[int]:
    """As its operands: a scheme, or the left, right, top and bottom."""
    most = [span[axis] - 1 for axis in (1, 1, 0, 0)]
    uneven = [d.integer(0, each) for each in most]
    forms: dict[str, list[int] | None] = {
        "SAME": [Scheme.SAME],
        "VALID": [Scheme.VALID],
        "centred": [(each + 1) // 2 for each in most],
        "uneven": uneven if any(most) else None,
        "as much as fits": most if max(most) > 1 else None,
    }
    beyond = {"beyond the kernel": [each + d.integer(1, 2) for each in most]} if may_exceed else {}
    return d.among("padding", forms, beyond)


def _sliding(
    d: Draw, x: Operand, layout: Layout, may_dilate: bool = False, may_exceed: bool = True
) -> tuple[Pair, list[int], list[Argument]]:
    """The window's size; its padding and strides; and the operands from the activation on."""
    _, height, width, _ = layout.split(x.type.shape)
    size, stride, is_whole = _window(d, (height, width))
    dilation = _UNDILATED
    if may_dilate and not is_whole:
        wide = d.pick((3, 3), (4, 4), (6, 6))
        dilations = {"1": _UNDILATED, "2": (2, 2), "above 2": wide, "unequal": d.pick((1, 2), (2, 1), (3, 2))}
        dilation = d.among("dilation", dilations)
    span = (size[0] - 1) * dilation[0] + 1, (size[1] - 1) * dilation[1] + 1
    padding = [Scheme.VALID] if is_whole else _padding(d, span, may_exceed)
    tail = layout_flag(d, layout) if dilation == _UNDILATED else [layout.value, *dilation[::-1]]
    return size, [*padding, *stride[::-1]], [d.activation(), *tail]


@image_recipe(pooling.Pool2D)
def _pool(d: TypedDraw, x: Operand, layout: Layout) -> list[Argument]:
    size, geometry, tail = _sliding(d, x, layout, may_exceed=False)
    return [x, *geometry, *size[::-1], *tail]


def _filters(d: Draw, x: Operand, classes: Sequence[tuple[int, ...]] = LANES) -> int:
    """Few for a very large image."""
    return d.integer(1, 4) if max(x.type.shape) > 2000 else d.number("filters", *classes)


@image_recipe(convolution.Conv2D)
def _conv(d: TypedDraw, x: Operand, layout: Layout) -> list[Argument]:
    size, geometry, tail = _sliding(d, x, layout, may_dilate=True)
    return [*weighted(d, x, (_filters(d, x), *size, layout.split(x.type.shape)[3]), 0), *geometry, *tail]


@image_recipe(convolution.DepthwiseConv2D)
def _depthwise(d: TypedDraw, x: Operand, layout: Layout) -> list[Argument]:
    size, geometry, tail = _sliding(d, x, layout, may_dilate=True)
    multiplier = d.number("multiplier", (1,), (2,), (3, 4, 8))
    tensors = weighted(d, x, (1, *size, layout.split(x.type.shape)[3] * multiplier), 3)
    return [*tensors, *geometry, multiplier, *tail]


@image_recipe(convolution.GroupedConv2D)
def _grouped(d: TypedDraw, x: Operand, layout: Layout) -> list[Argument]:
    (size, geometry, tail), channels = _sliding(d, x, layout), layout.split(x.type.shape)[3]
    some = [n for n in range(2, channels) if channels % n == 0]
    counts = {"some": d.pick(*some) if some else None, "one for each channel": channels, "1": 1}
    groups = d.among("groups", counts)
    filters = groups * d.number("filters in a group", (2, 3), (1,), (4, 8))
    return [
        *weighted(d, x, (filters, *size, channels // groups), 0),
        *geometry,
        groups,
        tail[0],
        layout.value,
    ]


@image_recipe(convolution.TransposeConv2D)
def _transposed(d: TypedDraw, x: Operand, layout: Layout) -> list[Argument]:
    batches, *image, channels = layout.split(x.type.shape)
    windows = {
        **{
            f"{n}x{n} stride {step}": ((n, n), (step, step))
            for n, step in ((2, 2), (3, 2), (4, 2), (3, 1), (1, 1))
        },
        "stride above 2": ((d.pick(3, 4, 5, 8),) * 2, (d.pick(3, 4),) * 2),
        "stride beyond the kernel": d.pick(((1, 1), (2, 2)), ((2, 2), (3, 3))),
        "oblong": (d.pick((1, 3), (3, 1), (2, 3), (5, 2)), d.pick((1, 2), (2, 1), (2, 3), (2, 2))),
    }
    (size, stride), filters = d.among("window", windows), _filters(d, x, FEW_LANES)
    form: list[Argument]
    match d.choose("padding", Scheme.SAME, Scheme.VALID, "centred", "uneven", rare=["negative"]):
        case Scheme() as scheme:
            # Any size that a convolution with this scheme would turn into the input's.
            spare = [d.integer(0, step - 1) if d.flag("odd result") else step - 1 for step in stride]
            height, width = (
                (image[i] - 1) * stride[i] + (1 + spare[i] if scheme is Scheme.SAME else size[i])
                for i in range(2)
            )
            form = [d.parameter(layout.join(batches, height, width, filters)), scheme]
        case "centred":
            form = [(size[axis] - 1) // 2 for axis in (1, 1, 0, 0)]
        case "uneven":
            form = [d.integer(0, size[axis] - 1) for axis in (1, 1, 0, 0)]
        case _:
            form = [0, -1, 0, -d.integer(0, 1)]
    return [
        *weighted(d, x, (filters, *size, channels), 0),
        *form,
        *stride[::-1],
        d.activation(),
        layout.value,
    ]


def _resize(d: TypedDraw, x: Operand, layout: Layout, is_nearest: bool) -> list[Argument]:
    _, height, width, _ = layout.split(x.type.shape)
    times = d.pick(3, 4, 8)
    sizes = {
        "twice": (2 * width, 2 * height),
        "a whole multiple": (times * width, times * height),
        "larger": (width + d.integer(1, 9), height + d.integer(1, 9)),
        "half": (-(-width // 2), -(-height // 2)),
        "smaller": (d.integer(1, width), d.integer(1, height)),
        "one side alone": d.pick((width, 2 * height + 1), (2 * width, height)),
        "the same": (width, height),
        "one pixel": (1, 1),
    }
    pixels = d.among("size", sizes)
    size: Sequence[float] = pixels
    if d.flag("by factors"):
        # A factor that aims at a whole number of pixels tests how their product is rounded.
        size = [
            (n + d.pick(0, d.real(0.1, 0.9))) / extent
            for n, extent in zip(size, (width, height), strict=True)
        ]
    modes = {"half pixel": [False, True], "origin": [False] * d.integer(0, 2), "align corners": [True, False]}
    flags = d.among("sampling", modes)
    if is_nearest and any(
        _is_on_a_border(*axis, *flags) for axis in zip((width, height), pixels, strict=True)
    ):
        raise InvalidGraph("float32 rounding decides which pixel is nearest")
    return [x, *size, layout.value, *flags]


@image_recipe(resize.ResizeBilinear)
def _resize_bilinear(d: TypedDraw, x: Operand, layout: Layout) -> list[Argument]:
    return _resize(d, x, layout, is_nearest=False)


@image_recipe(resize.ResizeNearestNeighbor)
def _resize_nearest(d: TypedDraw, x: Operand, layout: Layout) -> list[Argument]:
    return _resize(d, x, layout, is_nearest=True)


def _is_on_a_border(extent: int, size: int, align_corners: bool = False, half_pixel: bool = False) -> bool:
    """Whether a device that multiplies by the ratio can copy another pixel than one that divides."""
    ends = int(align_corners and size > 1)
    places, old, new = (
        np.arange(size, dtype=np.float32) + 0.5 * half_pixel,
        max(extent - ends, 1),
        size - ends,
    )
    ways = (
        places * np.float32(old / new),
        places / np.float32(new / old),
        places.astype(np.float64) * old / new,
    )
    return bool(np.ptp(np.floor(np.array(ways) + 0.5 * ends), axis=0).any())
