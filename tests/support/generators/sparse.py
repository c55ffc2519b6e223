import numpy as np

from harness.ir.nnapi.fit import nnapi_kinds
from tests.support.generators import generator, result_like
from tests.support.graphs import single, tensor


def compressed(draw):
    """A random dense array, and the DENSIFY case that should give it back."""
    rank = draw.integer(1, 4)
    blocked = [axis for axis in range(rank) if draw.chance(0.4)]
    counts = draw.shape(rank, 4)
    block = [draw.integer(1, 3) if axis in blocked else 1 for axis in range(rank)]
    x = draw.tensor(draw.pick(*nnapi_kinds("DENSIFY")), np.multiply(counts, block))
    kind, zero = x.type.kind, x.type.zero_point
    dense = np.where(draw.rng.random(x.type.shape) < draw.pick(0.1, 0.4, 0.9), x.array(), zero).astype(
        kind.dtype
    )

    # One array axis for each level, in traversal order.
    order = [*draw.rng.permutation(rank), *rank + draw.rng.permutation(len(blocked))]
    split = dense.reshape(np.column_stack([counts, block]).ravel())
    source = [2 * axis for axis in range(rank)] + [2 * axis + 1 for axis in blocked]
    tree = np.moveaxis(split, [source[level] for level in order], range(len(order)))
    sizes = tree.shape[: len(order)]

    formats = [draw.integer(0, 1) for _ in order]
    values, lists = _leaves(tree.reshape(sizes), formats, zero)
    parameters = [draw.parameter(p) for p in (order, blocked, formats, sizes, *lists)]
    return dense, single("DENSIFY", [tensor(kind, values, x.type.scale, zero), *parameters], result_like(x))


def _leaves(tree, formats, zero):
    """The stored values, and each level's segments and indices."""
    nodes, lists = [tree], []
    for sparse in formats:
        kept = [[i for i, child in enumerate(node) if not sparse or np.any(child != zero)] for node in nodes]
        segments = np.cumsum([0, *map(len, kept)])
        lists += [segments, [i for indices in kept for i in indices]] if sparse else [[], []]
        nodes = [node[i] for node, indices in zip(nodes, kept, strict=True) for i in indices]
    return nodes, lists


@generator("DENSIFY")
def densify(draw, operation):
    return compressed(draw)[1]
