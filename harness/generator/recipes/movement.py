"""Operations that reshape, join, cut and pad."""

import math
from collections.abc import Sequence

import numpy as np

from harness.generator.data import FEW_LANES, image_shape, tensor_shape
from harness.generator.draw import Draw
from harness.generator.recipes.registry import Argument, image_recipe, layout_flag, recipe
from harness.generator.scalars import draw_axis
from harness.generator.typed import TypedDraw
from harness.ir import Operand, Shape
from harness.ir.attributes import Layout
from harness.ir.ops import blocks, movement, padding, shaping, slicing, spreading


def _touched(d: Draw, rank: int, role: str) -> list[bool]:
    """Along which axes an operation does anything."""
    axes = range(rank)
    sets = {
        "inner": axes[1:-1] or None,
        "last": axes[-1:],
        "first": axes[:1] if rank > 1 else None,
        "second": axes[1:2] if rank > 3 else None,
        "all": axes if rank > 1 else None,
        "none": (),
    }
    chosen = d.among(f"{role} axes", sets)
    return [axis in chosen for axis in axes]


def _parts(d: Draw, extent: int, role: str) -> int:
    """A divisor."""
    more = [n for n in range(3, min(extent, 9)) if extent % n == 0]
    counts = {"2": None if extent % 2 else 2, "more": d.pick(*more) if more else None}
    return d.among(role, counts | {"one for each element": extent if 2 < extent < 18 else None, "1": 1})


@recipe(movement.Concatenation)
def _concatenation(d: TypedDraw, x: Operand) -> list[Argument]:
    shape, axis = list(x.type.shape), draw_axis(d, len(x.type.shape))
    is_rescaled = x.type.kind.is_quantized and d.flag("inputs have their own ranges")
    others = []
    for _ in range(d.number("other inputs", (1,), (2, 3), (0,), extreme=[(8, 16)])):
        if (extent := d.choose("other extents", "the same", "1", "other")) != "the same":
            shape[axis] = 1 if extent == "1" else d.integer(2, 9)
        lifetime = d.either_lifetime("operand")
        own = d.operand(d.uniform(shape, d.reach(x) * d.real(0.4, 2)), lifetime) if is_rescaled else None
        others.append(own or d.like(x, shape, lifetime))
    place = len(others) * d.flag("data last")
    return [*others[:place], x, *others[place:], *[x] * d.rarely("an input twice"), axis]


@recipe(movement.Pack)
def _pack(d: TypedDraw, x: Operand) -> list[Argument]:
    count = d.number("other inputs", (1,), (2, 3), (0,))
    others = [d.like(x, x.type.shape, d.either_lifetime("operand")) for _ in range(count)]
    return [draw_axis(d, len(x.type.shape) + 1), x, *others, *[x] * d.rarely("an input twice")]


def _last_scalar(arguments: Sequence[Argument]) -> int:
    count = arguments[-1]
    assert isinstance(count, int)
    return count


@recipe(movement.Split, outputs=_last_scalar)
def _split(d: TypedDraw, x: Operand) -> list[Argument]:
    axis = draw_axis(d, len(x.type.shape))
    return [x, axis, _parts(d, x.type.shape[axis], "parts")]


@recipe(movement.ChannelShuffle)
def _channel_shuffle(d: TypedDraw, x: Operand) -> list[Argument]:
    axis = draw_axis(d, len(x.type.shape))
    return [x, _parts(d, x.type.shape[axis], "groups"), axis]


@recipe(movement.Tile)
def _tile(d: TypedDraw, x: Operand) -> list[Argument]:
    return [x, d.parameter([d.integer(2, 3) if on else 1 for on in _touched(d, len(x.type.shape), "tiled")])]


@recipe(movement.Transpose)
def _transpose(d: TypedDraw, x: Operand) -> list[Argument]:
    axes = list(range(len(x.type.shape)))
    rank, (first, *rest) = len(axes), axes
    orders = {
        "last two swapped": [*axes[:-2], *axes[:-3:-1]] if rank > 1 else None,
        "channels to the front": [first, rest[-1], *rest[:-1]] if rank > 3 else None,
        "channels to the back": [first, *rest[1:], rest[0]] if rank > 3 else None,
        "last axis stays": [*axes[:-3], rank - 2, rank - 3, rank - 1] if rank > 2 else None,
        "reversed": axes[::-1] if rank > 2 else None,
        "any": sorted(axes, key=lambda _: d.real(0, 1)) if rank > 2 else None,
        # NNAPI documents this for every rank, but AOSP's runtime takes it for matrices alone.
        "omitted": [] if rank == 2 else None,
        "unchanged": axes,
    }
    return [x, d.parameter(d.among("order", orders))]


@recipe(movement.Reverse)
def _reverse(d: TypedDraw, x: Operand) -> list[Argument]:
    return [x, d.parameter([draw_axis(d, len(x.type.shape))])]


@recipe(spreading.BroadcastTo)
def _broadcast_to(d: TypedDraw, x: Operand) -> list[Argument]:
    stretched, times = d.flag("axes of 1 stay"), d.number("copies", *FEW_LANES[2:-1])
    shape = [
        (1 if stretched else times) if n == 1 else 1 if d.rarely("1 for an extent") else n
        for n in x.type.shape
    ]
    return [x, d.parameter([times] * (len(shape) < d.most_axes and d.flag("a new axis")) + shape)]


@recipe(shaping.Reshape)
def _reshape(d: TypedDraw, x: Operand) -> list[Argument]:
    old = list(x.type.shape)
    factor = d.divisor(old[-1], 8)
    shapes = {
        "rows": [old[0], math.prod(old[1:])],
        "flat": [x.type.size],
        "last axis stays": [math.prod(old[:-1]), old[-1]],
        "last axis is split": [*old[:-1], factor, old[-1] // factor][-4:] if len(old) < 4 else None,
        "an image": [1, old[-1], math.prod(old[:-1]), 1],
        "reversed": old[::-1],
        "unchanged": old,
    }
    shape = list(d.among("shape", shapes))
    if d.flag("an extent is inferred"):
        shape[d.integer(0, len(shape) - 1)] = -1
    return [x, d.parameter(shape)]


def _with_a_one(d: Draw) -> Shape:
    shape = list(tensor_shape(d))
    shape[draw_axis(d, len(shape))] = 1
    return tuple(shape)


@recipe(shaping.Squeeze, shape=_with_a_one)
def _squeeze(d: TypedDraw, x: Operand) -> list[Argument]:
    rank = len(x.type.shape)
    ones = [axis - rank * d.flag("negative axis") for axis, n in enumerate(x.type.shape) if n == 1]
    return [x, d.parameter(d.among("dropped", {"one": ones[-1:], "each, by name": ones, "unsaid": []}))]


def _cut(d: Draw, extent: int) -> tuple[int, int]:
    """A start and an end."""
    inner = d.integer(1, extent - 1) if extent > 1 else 0
    cuts = {"head": (0, max(inner, 1)), "tail": (inner, extent), "middle": (inner // 2, max(inner, 1))}
    return d.among("cut", cuts | {"one element": (inner, inner + 1)})


@recipe(slicing.Slice)
def _slice(d: TypedDraw, x: Operand) -> list[Argument]:
    shape = x.type.shape
    cuts = [_cut(d, n) if on else (0, n) for n, on in zip(shape, _touched(d, len(shape), "cut"), strict=True)]
    open_end = d.flag("-1 for the rest")
    sizes = [
        -1 if open_end and end == n else end - start for (start, end), n in zip(cuts, shape, strict=True)
    ]
    return [x, d.parameter([start for start, _ in cuts]), d.parameter(sizes)]


def _axis_slice(d: Draw, extent: int) -> tuple[int, ...]:
    """Begin, end and stride, then whether this axis is in each mask."""
    (begin, end), stride = _cut(d, extent), d.number("stride", (1,), (2,), (3, 5), (-1,), (-2, -3))
    is_dropped = stride > 0 and end == begin + 1 and d.flag("axis is dropped")
    first, last = (0, extent) if stride > 0 else (extent - 1, -1)
    if stride < 0:
        begin, end = end - 1, begin - 1
    masks = [False, False]
    ends = "from the start" if is_dropped else "from the end"
    match d.choose("bounds", "from the start", ends, *["masked", "beyond the ends"] * (not is_dropped)):
        case "from the end":
            return begin - extent, end - extent if end < extent else end, stride, *masks, False
        case "masked":
            masks = [begin == first, end == last]
            begin, end = (d.integer(0, 1) if on else at for on, at in zip(masks, (begin, end), strict=True))
        case "beyond the ends":
            far = (extent + 3) * (1 if stride > 0 else -1)
            begin, end = -far if begin == first else begin, far if end == last else end
    return begin, -extent - 1 if end == -1 else end, stride, *masks, is_dropped


def _whole_axis(d: Draw, extent: int) -> tuple[int, ...]:
    forms = {"whole": (0, extent, 1, 0, 0), "masked": (0, 0, 1, 1, 1), "strided": (0, extent, 2, 0, 0)}
    return *d.among("other axes", forms | {"reversed": (0, 0, -1, 1, 1)}), 0


@recipe(slicing.StridedSlice)
def _strided_slice(d: TypedDraw, x: Operand) -> list[Argument]:
    touched = zip(x.type.shape, _touched(d, len(x.type.shape), "cut"), strict=True)
    columns = list(zip(*(_axis_slice(d, n) if on else _whole_axis(d, n) for n, on in touched), strict=True))
    masks = [sum(1 << axis for axis, is_set in enumerate(column) if is_set) for column in columns[3:]]
    return [x, *map(d.parameter, columns[:3]), *masks]


def _paddings(d: Draw, shape: Shape, limits: Shape) -> Operand:
    rows = []
    for most, on in zip(limits, _touched(d, len(shape), "padded"), strict=True):
        size = min(d.number("padding", (1,), (2, 3), (5, 9)), most) if on else 0
        sides = {"both": (size, size), "before": (size, 0), "after": (0, size), "uneven": (size // 2, size)}
        rows.append(d.among("sides", sides) if on else (0, 0))
    return d.parameter(rows)


@recipe(padding.Pad)
def _pad(d: TypedDraw, x: Operand) -> list[Argument]:
    return [x, _paddings(d, x.type.shape, (9,) * len(x.type.shape))]


@recipe(padding.PadV2)
def _pad_with_value(d: TypedDraw, x: Operand) -> list[Argument]:
    kind = x.type.kind
    lowest = -np.inf if kind.is_float else kind.bounds[0] if kind.is_quantized else 0
    zero = 0.0 if kind.is_float else x.type.zero_point
    value = d.among("value", {"any": d.like(x, [1]).array().item(), "zero": zero}, {"lowest": lowest})
    return [*_pad(d, x), float(value) if kind.is_float else int(value)]


@recipe(padding.MirrorPad)
def _mirror_pad(d: TypedDraw, x: Operand) -> list[Argument]:
    mode = d.choose("mode", *padding.Mirror)
    limits = tuple(n - (mode is padding.Mirror.REFLECT) for n in x.type.shape)
    return [x, _paddings(d, x.type.shape, limits), mode]


def _block(d: Draw) -> int:
    return d.choose("block", 2, 3, 4, rare=[1])


def _deep_image(d: Draw) -> Shape:
    batches, height, width, channels = image_shape(d)
    return batches, height, width, min(channels, 33) * _block(d) ** 2


def _blocks_of_pixels(d: Draw) -> Shape:
    (batches, height, width, channels), block = image_shape(d), _block(d)
    return batches, -(-height // block) * block, -(-width // block) * block, channels


@image_recipe(blocks.DepthToSpace, shape=_deep_image)
@image_recipe(blocks.SpaceToDepth, shape=_blocks_of_pixels)
def _depth_blocks(d: TypedDraw, x: Operand, layout: Layout) -> list[Argument]:
    return [x, _block(d), *layout_flag(d, layout)]


def _block_shape(d: Draw) -> tuple[int, int]:
    return d.choose("block", (2, 2), (3, 3), (1, 2), (3, 2), (1, 1))


def _many_images(d: Draw) -> Shape:
    batches, *image = image_shape(d)
    return min(batches, 2) * math.prod(_block_shape(d)), *image


@image_recipe(blocks.BatchToSpace, shape=_many_images)
def _batch_to_space(d: TypedDraw, x: Operand, layout: Layout) -> list[Argument]:
    return [x, d.parameter(_block_shape(d)), *layout_flag(d, layout)]


@image_recipe(blocks.SpaceToBatch)
def _space_to_batch(d: TypedDraw, x: Operand, layout: Layout) -> list[Argument]:
    block, before = np.array(_block_shape(d)), d.integers(1, 3, [2]) * d.flag("padded before")
    after = -(before + layout.split(x.type.shape)[1:3]) % block + block * d.flag("a block of padding after")
    return [x, d.parameter(block), d.parameter(np.column_stack([before, after])), *layout_flag(d, layout)]
