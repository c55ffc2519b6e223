"""Operations that read or write at given places."""

import math

import numpy as np

from harness.generator.draw import Draw, holding
from harness.generator.recipes.registry import Argument, recipe
from harness.generator.scalars import draw_axis
from harness.generator.typed import TypedDraw
from harness.ir import Array, Operand, Shape, TensorType
from harness.ir.ops import indexing, lookup
from harness.ir.signature import I32


def _indices(d: Draw, values: Array) -> Operand:
    return holding(TensorType(I32), values, d.either_lifetime("indices"))


def _places(d: Draw, extent: int, shape: Shape) -> Array:
    rising = np.arange(math.prod(shape)).reshape(shape) % extent
    anywhere = d.integers(0, extent - 1, shape)
    return d.among("indices", {"any": anywhere, "in order": rising, "the last": 0 * rising + extent - 1})


def _counts(d: Draw, least_rank: int = 1) -> Shape:
    shapes = {"a vector": (d.integer(2, 9),), "one": (1,), "a matrix": d.shape(2, 4)}
    return d.among("indices' shape", shapes | {"no axis": None if least_rank else ()})


@recipe(lookup.Gather)
def _gather(d: TypedDraw, x: Operand) -> list[Argument]:
    axis = draw_axis(d, len(x.type.shape))
    return [x, axis, _indices(d, _places(d, x.type.shape[axis], _counts(d)))]


@recipe(lookup.EmbeddingLookup, least_rank=2)
def _embedding_lookup(d: TypedDraw, x: Operand) -> list[Argument]:
    return [_indices(d, _places(d, x.type.shape[0], (d.number("lookups", (3, 8), (1,)),))), x]


@recipe(lookup.TopK, outputs=lambda _: 2)
def _top_k(d: TypedDraw, x: Operand) -> list[Argument]:
    extent = x.type.shape[-1]
    counts = {"some": d.integer(2, min(extent - 1, 20)) if extent > 2 else None, "1": 1}
    return [x, d.among("k", counts | {"all": extent if 1 < extent < 200 else None})]


def _index_rows(d: Draw, extents: Shape, shape: Shape, distinct: bool = False) -> Operand:
    """A row of indices into these extents for each element of `shape`."""
    places = d.rng.choice(math.prod(extents), shape, replace=not distinct)
    rows = np.stack(np.unravel_index(places, extents), -1)
    return _indices(d, rows - extents * d.integers(0, d.rarely("negative indices"), rows.shape))


def _depth(d: Draw, rank: int) -> int:
    return d.among("indexed axes", {"1": 1, "some": rank - 1 if rank > 2 else None, "all": rank})


@recipe(indexing.GatherNd)
def _gather_nd(d: TypedDraw, x: Operand) -> list[Argument]:
    shape = x.type.shape
    shared = d.choose("batch axes", *range(min(len(shape), 3)))
    extents = shape[shared:][: _depth(d, len(shape) - shared)]
    return [x, _index_rows(d, extents, (*shape[:shared], *_counts(d, 0 if shared else 1))), shared]


@recipe(indexing.GatherElements)
def _gather_elements(d: TypedDraw, x: Operand) -> list[Argument]:
    axis, is_smaller = draw_axis(d, len(x.type.shape)), d.flag("indices are smaller")
    shape, extent = [d.integer(1, n) if is_smaller else n for n in x.type.shape], x.type.shape[axis]
    shape[axis] = d.number("picks", (2, 3, 6), (1,))
    return [x, axis, _indices(d, _places(d, extent, tuple(shape)) - extent * d.rarely("negative indices"))]


@recipe(indexing.ScatterNd)
def _scatter_nd(d: TypedDraw, x: Operand) -> list[Argument]:
    depth, combine = _depth(d, len(x.type.shape)), d.choose("reduction", *indexing.Combine)
    extents, rows = x.type.shape[:depth], _counts(d)
    distinct = combine is indexing.Combine.REPLACE
    if distinct and math.prod(rows) > math.prod(extents):
        rows = (math.prod(extents),)
    shape, lifetime = (*rows, *x.type.shape[depth:]), d.either_lifetime("operand")
    is_own = x.type.kind.is_quantized and d.flag("updates have their own range")
    updates = d.operand(d.uniform(shape, 2), lifetime) if is_own else d.like(x, shape, lifetime)
    return [x, _index_rows(d, extents, rows, distinct), updates, combine]


@recipe(indexing.DynamicUpdateSlice)
def _dynamic_update_slice(d: TypedDraw, x: Operand) -> list[Argument]:
    shape = np.array(x.type.shape)
    row = shape.copy()
    row[draw_axis(d, len(shape))] = 1
    block = np.array([d.integer(1, n) for n in shape])
    size = d.among("update", {"one slice": row, "a block": block, "everything": shape})
    inside = np.array([d.integer(0, n) for n in shape - size])
    places = {"within": inside, "0": 0 * size, "the end": shape - size}
    starts = d.among("starts", places | {"to be clamped": np.where(d.uniform(size.shape) > 0, shape, -1)})
    return [x, d.like(x, size.tolist(), d.either_lifetime("operand")), _indices(d, starts)]
