"""Products of matrices, and attention."""

import math

import numpy as np

from harness.generator.data import FEW_LANES, LANES, long_extent
from harness.generator.draw import Draw, holding, omitted
from harness.generator.recipes.elementwise import broadcasting
from harness.generator.recipes.registry import Argument, recipe
from harness.generator.typed import TypedDraw
from harness.ir import Lifetime, Operand, Shape, TensorType
from harness.ir.ops import attention, linear
from harness.ir.signature import BOOL8


def weighted(d: TypedDraw, x: Operand, shape: Shape, axis: int) -> list[Operand]:
    """`x`, weights and a bias. `axis` is that of the output channels."""
    weights = d.weights(shape, axis, d.lifetime())
    return [x, weights, d.bias(x, weights, axis)]


def _columns(d: Draw, x: Operand) -> int:
    return d.integer(1, 9) if x.type.size > 2000 else d.number("columns", *LANES, extreme=[(1001, 2100)])


@recipe(linear.FullyConnected, least_rank=2)
def _fully_connected(d: TypedDraw, x: Operand) -> list[Operand]:
    first, *rest = x.type.shape
    # Rows need not follow the axes. AOSP's uint8 kernel misreads a single row that spans four.
    is_flattened = len(rest) > 1 and (first > 1 or len(rest) < 3) and d.flag("rows span several axes")
    return weighted(d, x, (_columns(d, x), math.prod(rest) if is_flattened else rest[-1]), 0)


@recipe(linear.BatchMatmul, least_rank=2)
def _matmul(d: TypedDraw, x: Operand) -> list[Argument]:
    own, other, is_second = d.flag("data transposed"), d.flag("factor transposed"), d.flag("data second")
    batches, depth, columns = x.type.shape[:-2], x.type.shape[-2 if own != is_second else -1], _columns(d, x)
    if batches:
        spread = {"one matrix": (), "broadcast": tuple(d.pick(1, n) if n > 1 else 2 for n in batches)}
        batches = d.among("factor's batches", {"the data's": batches}, spread)
    is_last = other == is_second  # the axis of the factor that the result keeps
    shape, lifetime = (
        (*batches, *((depth, columns) if is_last else (columns, depth))),
        d.either_lifetime("factor"),
    )
    if (d.form.weights or d.form.per_channel) and lifetime is Lifetime.CONSTANT and not is_second:
        factor = d.weights(shape, len(shape) - (1 if is_last else 2))
    else:
        factor = d.operand(d.uniform(shape, 2 / math.sqrt(depth)) + 0.2 / depth, lifetime)
    return [factor, x, other, own] if is_second else [x, factor, own, other]


def _heads(d: Draw) -> Shape:
    batches = d.among("batches", {"1": (1,), "several": (2,), "no axis": ()})
    depth = d.number(
        "head size", (16, 32, 64), (4, 8, 12), (2, 6, 10), (3, 5, 7, 17), extreme=[(128, 264, 320)]
    )
    return (
        *batches,
        d.number("heads", (2, 4), (1,), (3, 6)),
        d.number("tokens", (4, 8), (1,), (3, 7, 17)),
        depth,
    )


@recipe(attention.Attention, least_rank=3, shape=_heads)
def _attention(d: TypedDraw, x: Operand) -> list[Argument]:
    *batches, heads, queries, depth = x.type.shape
    shares = {"each head's own": heads, "one": 1, "one for a group": heads // 2 if heads in (4, 6) else None}
    counts = {"as many": queries, "more": queries + d.pick(1, 5, 30), "1": 1}
    long = {"very many": long_extent(d)} if depth < 20 else {}
    cache = (*batches, d.among("key heads", shares), d.among("keys", counts, long))
    widths = depth, d.number("value size", *FEW_LANES[:3]) if d.flag("values of another size") else depth
    key, value = (d.operand(d.uniform((*cache, n), 1.5), d.either_lifetime("cache")) for n in widths)
    scale = d.among("scale", {"usual": 1.0, "other": d.integer(3, 7) / 8}) / math.sqrt(depth)
    mask = _mask(d, x, (*batches, heads, queries, cache[-1]))
    return [x, key, value, mask, d.flag("causal"), scale, d.choose("softcap", 0.0, 2.0)]


def _mask(d: TypedDraw, x: Operand, scores: Shape) -> Operand:
    if (sort := d.choose("mask", "none", "truth values", "added")) == "none":
        return omitted(x)
    shapes = {"shared": scores[-2:], "whole": scores, "of keys": (1,) * (len(scores) - 1) + scores[-1:]}
    shape, lifetime = d.among("mask's shape", shapes), d.either_lifetime("mask")
    seen = d.integers(0, 3, shape) > 0
    seen[..., 0] = True
    if d.rarely("a query sees no key"):
        seen.reshape(-1, shape[-1])[-1] = False
    if sort == "truth values":
        return holding(TensorType(BOOL8), seen, lifetime)
    return d.operand(np.where(seen, d.uniform(shape, 2), -np.inf if x.type.kind.is_float else -20), lifetime)


@recipe(attention.RotaryEmbedding, shape=_heads)
def _rotary_embedding(d: TypedDraw, x: Operand) -> list[Argument]:
    *outer, depth = x.type.shape
    most = max(depth // 2, 1)
    pairs = d.integer(1, max(most - 1, 1)) if d.flag("some are not turned") else most
    leading = broadcasting(d, tuple(outer), may_grow=False) if outer else ()
    angles, lifetime = d.uniform((*leading, pairs), math.pi), d.either_lifetime("angles")
    return [x, d.operand(np.cos(angles), lifetime), d.operand(np.sin(angles), lifetime)]
