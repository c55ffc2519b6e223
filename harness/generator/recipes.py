"""The inputs of each family of operations, given its data `x`.

A recipe that gives only tensors leaves the scalars after them to be drawn as the signature asks for them. So
an operation on one tensor needs no recipe. One may give nonsense where `x` does not suit it: the signature
refuses that, and another `x` is tried.
"""

import dataclasses
import math
from collections.abc import Callable, Sequence

import numpy as np

from harness.generator.draw import Draw, holding
from harness.ir import Lifetime, Operand, Shape, Tensor, TensorType, float32
from harness.ir.attributes import Layout, Scheme
from harness.ir.ops import (
    arithmetic,
    attention,
    blocks,
    convolution,
    functions,
    indexing,
    linear,
    logic,
    lookup,
    movement,
    normalization,
    padding,
    pooling,
    reduction,
    resize,
    shaping,
    slicing,
    spreading,
    standardization,
)  # fmt: skip
from harness.ir.signature import BOOL8, I32, Signature

Argument = Operand | bool | int | float
Recipe = Callable[[Draw, Operand], Sequence[Argument]]

_RECIPES: dict[type, Recipe] = {}


def recipe(*families: type[Signature]) -> Callable[[Recipe], Recipe]:
    def register(function: Recipe) -> Recipe:
        _RECIPES.update(dict.fromkeys(families, function))
        return function

    return register


def recipe_for(signature: type[Signature]) -> Recipe | None:
    """That of its nearest family. Without one, it must take a single tensor and give a single result."""
    if family := next((each for each in signature.__mro__ if each in _RECIPES), None):
        return _RECIPES[family]
    tensors = [field.name for field in dataclasses.fields(signature) if field.type is Tensor]
    return (lambda _, x: [x]) if tensors == ["input"] and signature.has("output") else None


# Element by element


def _beside(d: Draw, x: Operand, reach: float) -> Operand:
    """A tensor that broadcasts with `x`, either way."""
    shape = x.type.shape
    if d.chance(0.7):
        shape = (d.integer(1, 3), *shape) if d.chance(0.15) else shape[d.integer(0, len(shape) - 1) :]
        shape = tuple(d.integer(1, 3) if n == 1 else d.pick(n, n, n, 1) for n in shape)
    return d.tensor(x.type.kind, shape, reach, d.lifetime())


@recipe(arithmetic.Binary, arithmetic.FusedArithmetic)
def _binary(d: Draw, x: Operand) -> list[Argument]:
    return [x, x if d.chance(0.05) else _beside(d, x, 2 ** d.real(-2, 3))]


@recipe(arithmetic.Div, functions.FloorMod)
def _div(d: Draw, x: Operand) -> list[Argument]:
    """Integer divisors are small, and include 0. Others keep clear of it."""
    divisor = _beside(d, x, 0.3 if x.type.kind.is_integer else 3)
    if x.type.kind.is_quantized:
        stored, zero = divisor.array(), divisor.type.zero_point
        return [x, holding(divisor.type, np.where(stored == zero, zero ^ 1, stored), divisor.lifetime)]
    clear = divisor.array() + np.copysign(0.3, divisor.array())
    return [x, holding(divisor.type, clear, divisor.lifetime) if x.type.kind.is_float else divisor]


@recipe(arithmetic.Pow)
def _pow(d: Draw, x: Operand) -> list[Argument]:
    exponent = _beside(d, x, 2)
    return [x, holding(exponent.type, exponent.array().round()) if (x.array() < 0).any() else exponent]


@recipe(logic.Select)
def _select(d: Draw, x: Operand) -> list[Argument]:
    return [d.tensor(BOOL8, x.type.shape), x, d.tensor(x.type.kind, x.type.shape)]


# Windows and weights


def _image(d: Draw, x: Operand) -> tuple[Layout, int]:
    """A layout to read `x` in, and its channels then."""
    layout = Layout(d.chance(0.35))
    return layout, layout.split(x.type.shape)[3]


def _layout_flag(d: Draw, layout: Layout) -> list[bool]:
    return [layout.value] if layout.value or d.chance() else []


def _geometry(d: Draw, size: Shape, dilation: Shape = (1, 1)) -> list[int]:
    """The padding and the strides for a window of this height and width."""
    explicit = [d.integer(0, (size[axis] - 1) * dilation[axis]) for axis in (1, 1, 0, 0)]
    return [*(explicit if d.chance() else [d.integer(1, 2)]), *d.shape(2, 3)]


def _weighted(d: Draw, x: Operand, shape: Shape, axis: int, per_channel: float = 0.4) -> list[Operand]:
    """`x`, with a bias and weights that keep it at about its size. `axis` is that of the output channels."""
    kind, reach = x.type.kind, 2 / math.sqrt(math.prod(shape) / shape[axis])
    if not kind.is_quantized:
        return [x, d.tensor(kind, shape, reach, d.lifetime()), d.tensor(kind, [shape[axis]], 1, d.lifetime())]
    weights = (
        d.per_channel(shape, axis, reach)
        if d.chance(per_channel)
        else d.tensor(kind, shape, reach, d.lifetime())
    )
    bias = TensorType(I32, (), float32(x.type.scale * weights.type.scale))
    return [x, weights, holding(bias, d.integers(-8000, 8000, [shape[axis]]), d.lifetime())]


@recipe(pooling.Pool2D)
def _pool(d: Draw, x: Operand) -> list[Argument]:
    size = d.shape(2, 4)
    return [x, *_geometry(d, size), *size[::-1], d.activation(), *_layout_flag(d, _image(d, x)[0])]


def _sliding(d: Draw, size: Shape, layout: Layout, *multiplier: int) -> list[Argument]:
    dilation = d.shape(2, 3) if d.chance(0.3) else (1, 1)
    tail = _layout_flag(d, layout) if dilation == (1, 1) else [layout.value, *dilation[::-1]]
    return [*_geometry(d, size, dilation), *multiplier, d.activation(), *tail]


@recipe(convolution.Conv2D)
def _conv(d: Draw, x: Operand) -> list[Argument]:
    (layout, channels), size = _image(d, x), d.shape(2, 4)
    return [*_weighted(d, x, (d.pick(1, 2, 3, 4, 5, 8, 17), *size, channels), 0), *_sliding(d, size, layout)]


@recipe(convolution.DepthwiseConv2D)
def _depthwise(d: Draw, x: Operand) -> list[Argument]:
    (layout, channels), size, multiplier = _image(d, x), d.shape(2, 4), d.pick(1, 1, 2, 3)
    return [*_weighted(d, x, (1, *size, channels * multiplier), 3), *_sliding(d, size, layout, multiplier)]


@recipe(convolution.GroupedConv2D)
def _grouped(d: Draw, x: Operand) -> list[Argument]:
    (layout, channels), size = _image(d, x), d.shape(2, 4)
    groups = d.divisor(channels, channels)
    tensors = _weighted(d, x, (groups * d.integer(1, 3), *size, channels // groups), 0)
    return [*tensors, *_geometry(d, size), groups, d.activation(), layout.value]


@recipe(convolution.TransposeConv2D)
def _transposed(d: Draw, x: Operand) -> list[Argument]:
    (layout, channels), size, stride, filters = _image(d, x), d.shape(2, 4), d.shape(2, 3), d.integer(1, 6)
    form: list[Argument] = [d.integer(least, 3) for least in (0, -1, 0, -1)]
    if d.chance():
        # Any size that a convolution with this scheme would turn into the input's.
        scheme, (batches, *image, _) = d.pick(*Scheme), layout.split(x.type.shape)
        height, width = (
            (image[i] - 1) * stride[i]
            + (1 if scheme is Scheme.SAME else size[i])
            + d.integer(0, stride[i] - 1)
            for i in range(2)
        )
        form = [d.parameter(layout.join(batches, height, width, filters)), scheme]
    return [
        *_weighted(d, x, (filters, *size, channels), 0),
        *form,
        *stride[::-1],
        d.activation(),
        layout.value,
    ]


@recipe(linear.FullyConnected)
def _fully_connected(d: Draw, x: Operand) -> list[Operand]:
    # Rows need not follow the axes. AOSP's uint8 kernel misreads a single row that spans four.
    depth = d.pick(x.type.shape[-1], d.divisor(x.type.size, min(128, max(x.type.size - 1, 1))))
    return _weighted(d, x, (d.integer(1, 17), depth), 0, per_channel=0)


@recipe(linear.BatchMatmul)
def _matmul(d: Draw, x: Operand) -> list[Argument]:
    adjoints = d.chance(), d.chance()
    depth, columns = x.type.shape[-2:][0 if adjoints[0] else -1], d.integer(1, 9)
    shape = (*x.type.shape[:-2], *((columns, depth) if adjoints[1] else (depth, columns)))
    return [x, d.tensor(x.type.kind, shape, 2 / math.sqrt(depth), d.lifetime()), *adjoints]


@recipe(resize.Resize)
def _resize(d: Draw, x: Operand) -> list[Argument]:
    layout, _ = _image(d, x)
    size: Sequence[float] = d.shape(2, 16)
    if d.chance():
        # A factor that aims at a whole number of pixels tests how their product is rounded.
        pixels = layout.split(x.type.shape)[2:0:-1]
        size = [(n + d.pick(1, d.real(0.1, 1))) / extent for n, extent in zip(size, pixels, strict=True)]
    modes = [d.chance(0.3), d.chance()][: d.pick(0, 1, 2, 2)]
    return [x, *size, *([layout.value, *modes] if modes else _layout_flag(d, layout))]


# Normalisation and reduction


@recipe(normalization.LocalResponseNormalization)
def _local_response(d: Draw, x: Operand) -> list[Argument]:
    # Along the last axis AOSP keeps a running float32 sum, whose noise shows if the bias is small.
    scalars = [d.real(1, 9), 2 ** d.real(-10, 0), d.pick(0.5, 1.0, d.real(0.1, 1.5))]
    axis = [_either_end(d, x, _axis(d, x))] if d.chance(0.7) else []
    return [x, d.integer(0, d.pick(3, 50)), *scalars, *axis]


@recipe(normalization.InstanceNormalization)
def _instance(d: Draw, x: Operand) -> list[Argument]:
    return [x, d.real(-3, 3), d.real(-5, 5), 10 ** d.real(-5, 0), d.chance()]


def _learnt(d: Draw, x: Operand, shape: Shape) -> Operand:
    """A scale or a bias."""
    return _omitted(x) if d.chance(0.2) else d.tensor(x.type.kind, shape, 1.5, d.lifetime())


def _omitted(like: Operand) -> Operand:
    return holding(like.type, [], Lifetime.OMITTED)


def _epsilon(d: Draw) -> float:
    return 10 ** d.real(-2, 0)  # a smaller one magnifies the rounding of a few nearly equal values


@recipe(standardization.LayerNormalization)
def _layer_normalization(d: Draw, x: Operand) -> list[Argument]:
    axis = d.pick(_axis(d, x), len(x.type.shape) - 1)
    shape = x.type.shape[d.pick(axis, axis, -1) :]
    return [x, _learnt(d, x, shape), _learnt(d, x, shape), _either_end(d, x, axis), _epsilon(d)]


@recipe(standardization.RmsNormalization)
def _rms_normalization(d: Draw, x: Operand) -> list[Argument]:
    _, scale, _, *scalars = _layer_normalization(d, x)
    return [x, scale, *scalars]


@recipe(standardization.GroupNormalization)
def _group_normalization(d: Draw, x: Operand) -> list[Argument]:
    layout, channels = _image(d, x)
    learnt = (_learnt(d, x, (channels,)) for _ in range(2))
    return [x, *learnt, d.divisor(channels, channels), _epsilon(d), layout.value]


@recipe(reduction.Reduction)
def _reduction(d: Draw, x: Operand) -> list[Argument]:
    rank = len(x.type.shape)
    return [x, d.parameter(d.integers(-rank, rank - 1, [d.integer(1, d.pick(1, rank + 1))]))]  # with repeats


# Attention


def _broadcasting_to(d: Draw, shape: Shape) -> Shape:
    return tuple(d.pick(n, n, 1) for n in shape[d.integer(0, len(shape)) :])


@recipe(attention.Attention)
def _attention(d: Draw, x: Operand) -> list[Argument]:
    *batches, heads, queries, depth = (1,) * (3 - len(x.type.shape)) + x.type.shape
    kind, cache = x.type.kind, (*batches, d.divisor(heads, heads), d.pick(queries, d.integer(1, 9)))
    key, value = (d.tensor(kind, (*cache, n), 1.5, d.lifetime()) for n in (depth, d.pick(depth, 3)))
    seen = d.integers(0, 3, (*_broadcasting_to(d, (*batches, heads, queries)), cache[-1])) > 0
    added = d.tensor(kind, seen.shape, 2, d.lifetime())
    if kind.is_float:
        added = holding(added.type, np.where(seen, added.array(), -np.inf), added.lifetime)
    mask = d.pick(_omitted(x), holding(TensorType(BOOL8), seen, d.lifetime()), added)
    scale = d.pick(1, d.real(0.3, 1.5)) / math.sqrt(depth)
    return [x, key, value, mask, d.chance(0.4), scale, d.pick(0.0, 0.0, d.real(0.5, 3))]


@recipe(attention.RotaryEmbedding)
def _rotary_embedding(d: Draw, x: Operand) -> list[Argument]:
    *outer, depth = x.type.shape
    most = max(depth // 2, 1)
    shape = (*_broadcasting_to(d, tuple(outer)), d.pick(most, d.integer(1, most)))
    return [x, *(d.tensor(x.type.kind, shape, 1, d.lifetime()) for _ in range(2))]


# Moving data


def _axis(d: Draw, x: Operand) -> int:
    return d.integer(0, len(x.type.shape) - 1)


def _either_end(d: Draw, x: Operand, axis: int) -> int:
    return d.pick(axis, axis - len(x.type.shape))


def _like(d: Draw, declared: TensorType, shape: Sequence[int]) -> Operand:
    return holding(declared, d.values(declared, shape, 3), d.lifetime())


@recipe(movement.Concatenation)
def _concatenation(d: Draw, x: Operand) -> list[Argument]:
    axis, shape, rescaled = _axis(d, x), x.type.shape, d.chance(0.7)
    shapes = [(*shape[:axis], extent, *shape[axis + 1 :]) for extent in d.shape(d.integer(0, 3))]
    others = (_like(d, d.type(x.type.kind, d.real(1, 6)) if rescaled else x.type, each) for each in shapes)
    return [x, *others, axis]


@recipe(movement.Pack)
def _pack(d: Draw, x: Operand) -> list[Argument]:
    others = (d.pick(x, _like(d, x.type, x.type.shape)) for _ in range(d.integer(0, 3)))
    return [d.integer(0, len(x.type.shape)), x, *others]


@recipe(movement.ChannelShuffle)
def _channel_shuffle(d: Draw, x: Operand) -> list[Argument]:
    axis = _axis(d, x)
    return [x, d.divisor(x.type.shape[axis], 4), _either_end(d, x, axis)]


@recipe(movement.Tile)
def _tile(d: Draw, x: Operand) -> list[Argument]:
    return [x, d.parameter(d.shape(len(x.type.shape), 3))]


@recipe(movement.Transpose)
def _transpose(d: Draw, x: Operand) -> list[Argument]:
    # NNAPI documents an omitted permutation for every rank, but AOSP's runtime takes it for matrices alone.
    rank = len(x.type.shape)
    return [x, d.parameter([] if rank == 2 and d.chance() else d.rng.permutation(rank))]


@recipe(movement.Reverse)
def _reverse(d: Draw, x: Operand) -> list[Argument]:
    return [x, d.parameter([_axis(d, x)])]


@recipe(lookup.Gather)
def _gather(d: Draw, x: Operand) -> list[Argument]:
    axis = _axis(d, x)
    indices = d.integers(0, x.type.shape[axis] - 1, d.shape(d.pick(1, 1, 2, 3), 4))
    return [x, _either_end(d, x, axis), d.parameter(indices)]


def _index_rows(d: Draw, extents: Shape, shape: Shape, distinct: bool = False) -> Operand:
    """A row of indices into these extents for each element of `shape`. Some count from the end."""
    places = d.rng.choice(math.prod(extents), shape, replace=not distinct)
    rows = np.stack(np.unravel_index(places, extents), -1)
    return d.parameter(rows - extents * d.integers(0, d.pick(0, 0, 1), rows.shape))


@recipe(indexing.GatherNd)
def _gather_nd(d: Draw, x: Operand) -> list[Argument]:
    shape, shared = x.type.shape, d.pick(0, _axis(d, x))
    extents = shape[shared : d.integer(shared + 1, len(shape))]
    return [
        x,
        _index_rows(d, extents, (*shape[:shared], *d.shape(d.integer(0 if shared else 1, 2), 4))),
        shared,
    ]


@recipe(indexing.GatherElements)
def _gather_elements(d: Draw, x: Operand) -> list[Argument]:
    axis, shape = _axis(d, x), [d.pick(n, n, d.integer(1, n)) for n in x.type.shape]
    shape[axis], extent = d.integer(1, 6), x.type.shape[axis]
    return [x, _either_end(d, x, axis), d.parameter(d.integers(d.pick(0, -extent), extent - 1, shape))]


@recipe(indexing.ScatterNd)
def _scatter_nd(d: Draw, x: Operand) -> list[Argument]:
    depth, combine = _axis(d, x) + 1, d.pick(indexing.Combine.REPLACE, *indexing.Combine)
    extents, rows = x.type.shape[:depth], d.shape(d.integer(1, 2), 3)
    distinct = combine is indexing.Combine.REPLACE
    if distinct and math.prod(rows) > math.prod(extents):
        rows = (math.prod(extents),)
    updates = _like(d, d.pick(x.type, d.type(x.type.kind, 2)), (*rows, *x.type.shape[depth:]))
    return [x, _index_rows(d, extents, rows, distinct), updates, combine]


@recipe(indexing.DynamicUpdateSlice)
def _dynamic_update_slice(d: Draw, x: Operand) -> list[Argument]:
    update = _like(d, x.type, [d.pick(n, d.integer(1, n)) for n in x.type.shape])
    return [x, update, d.parameter([d.integer(-1, n) for n in x.type.shape])]  # some need clamping


@recipe(spreading.BroadcastTo)
def _broadcast_to(d: Draw, x: Operand) -> list[Argument]:
    shape = [d.integer(1, 4) if n == 1 else d.pick(n, n, n, 1) for n in x.type.shape]
    return [x, d.parameter([*d.shape(d.integer(0, 1), 3), *shape])]


@recipe(shaping.Reshape)
def _reshape(d: Draw, x: Operand) -> list[Argument]:
    shape = [1] * d.integer(1, 5)
    for extent in x.type.shape:
        shape[d.integer(0, len(shape) - 1)] *= extent
    if d.chance():
        shape[d.integer(0, len(shape) - 1)] = -1
    return [x, d.parameter(shape)]


@recipe(shaping.Squeeze)
def _squeeze(d: Draw, x: Operand) -> list[Argument]:
    ones = [axis for axis, extent in enumerate(x.type.shape) if extent == 1] or [0]
    return [x, d.parameter([_either_end(d, x, d.pick(*ones)) for _ in range(d.integer(0, 2))])]


@recipe(slicing.Slice)
def _slice(d: Draw, x: Operand) -> list[Argument]:
    begin = [d.integer(0, extent - 1) for extent in x.type.shape]
    least = 0 if d.chance(0.1) else 1
    size = [
        -1 if d.chance(0.25) else d.integer(least, n - at) for n, at in zip(x.type.shape, begin, strict=True)
    ]
    return [x, d.parameter(begin), d.parameter(size)]


def _axis_slice(d: Draw, extent: int) -> tuple[int, ...]:
    """Begin, end and stride, then whether this axis is in each mask."""
    if d.chance(0.2):
        index = d.integer(0, extent - 1)
        return d.pick(index, index - extent), index + 1, d.pick(1, 1, 2), False, False, True
    while True:
        begin, end = (d.integer(-extent - 2, extent + 2) for _ in range(2))
        stride, from_start, to_end = d.pick(1, 1, 2, 3, -1, -1, -2, -3), d.chance(0.25), d.chance(0.25)
        if range(extent)[None if from_start else begin : None if to_end else end : stride] or d.chance(0.03):
            return begin, end, stride, from_start, to_end, False


@recipe(slicing.StridedSlice)
def _strided_slice(d: Draw, x: Operand) -> list[Argument]:
    columns = list(zip(*(_axis_slice(d, extent) for extent in x.type.shape), strict=True))
    masks = [sum(1 << axis for axis, is_set in enumerate(column) if is_set) for column in columns[3:]]
    return [x, *map(d.parameter, columns[:3]), *masks]


@recipe(padding.Pad, padding.MirrorPad)
def _pad(d: Draw, x: Operand) -> list[Argument]:
    return [x, d.parameter([d.integers(0, min(extent, 3), [2]) for extent in x.type.shape])]


@recipe(padding.PadV2)
def _pad_with_value(d: Draw, x: Operand) -> list[Argument]:
    return [*_pad(d, x), d.values(x.type, (), 3).item()]


@recipe(blocks.DepthBlocks)
def _depth_blocks(d: Draw, x: Operand) -> list[Argument]:
    return [x, 1 if d.chance(0.01) else d.integer(2, 4), *_layout_flag(d, _image(d, x)[0])]


@recipe(blocks.BatchToSpace)
def _batch_to_space(d: Draw, x: Operand) -> list[Argument]:
    rows = d.divisor(x.type.shape[0], 4)
    return [x, d.parameter([rows, d.divisor(x.type.shape[0] // rows, 4)])]


@recipe(blocks.SpaceToBatch)
def _space_to_batch(d: Draw, x: Operand) -> list[Argument]:
    (layout, _), block, before = _image(d, x), np.array(d.shape(2, 4)), d.integers(0, 3, [2])
    after = -(before + layout.split(x.type.shape)[1:3]) % block + block * d.pick(0, 0, 1)
    return [x, d.parameter(block), d.parameter(np.column_stack([before, after])), *_layout_flag(d, layout)]
