"""DENSIFY."""

from collections.abc import Sequence

import numpy as np

from harness.generator.draw import holding
from harness.generator.families.parts import result, single
from harness.generator.families.registry import family
from harness.generator.typed import TypedDraw
from harness.ir import Array, Case


def compressed(d: TypedDraw) -> tuple[Array, Case]:
    """A random dense array, and the DENSIFY case that should give it back."""
    rank = d.choose("rank", 2, 1, 3, 4)
    blocked = [axis for axis in range(rank) if d.chance(0.4)]
    counts, block = d.shape(rank, 4), [d.integer(1, 3) if axis in blocked else 1 for axis in range(rank)]
    x = d.tensor(d.form.kind, np.multiply(counts, block).tolist())
    is_kept, zero = d.rng.uniform(0, 1, x.type.shape) < d.choose("density", 0.4, 0.1, 0.9), x.type.zero_point
    dense = np.where(is_kept, x.array(), zero).astype(x.type.kind.dtype)

    # One array axis for each level, in traversal order.
    order = [*d.rng.permutation(rank), *rank + d.rng.permutation(len(blocked))]
    split = dense.reshape(np.column_stack([counts, block]).ravel())
    source = [2 * axis for axis in range(rank)] + [2 * axis + 1 for axis in blocked]
    tree = np.moveaxis(split, [source[level] for level in order], range(len(order)))
    sizes = tree.shape[: len(order)]

    formats = [d.integer(0, 1) for _ in order]
    values, lists = _leaves(tree.reshape(sizes), formats, zero)
    parameters = [d.parameter(np.array(each)) for each in (order, blocked, formats, sizes, *lists)]
    return dense, single(d, "DENSIFY", [holding(x.type, values), *parameters], [result(x)])


def _leaves(tree: Array, formats: Sequence[int], zero: int) -> tuple[list[Array], list[list[int]]]:
    """The stored values, and each level's segments and indices."""
    nodes, lists = [tree], []
    for sparse in formats:
        kept = [[i for i, child in enumerate(node) if not sparse or np.any(child != zero)] for node in nodes]
        segments = np.cumsum([0, *map(len, kept)]).tolist()
        lists += [segments, [i for indices in kept for i in indices]] if sparse else [[], []]
        nodes = [node[i] for node, indices in zip(nodes, kept, strict=True) for i in indices]
    return nodes, lists


@family("DENSIFY")
def _densify(d: TypedDraw, operation: str) -> Case:
    return compressed(d)[1]
