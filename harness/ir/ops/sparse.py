"""DENSIFY, and the sparse format that it reads.

The stored values are the leaves of a tree with one level for each axis, and one more for each axis that is
cut into blocks. A dense level gives every node all of its children; a sparse one lists them, as CSR does.
"""

from enum import IntEnum
from typing import Self

from harness import limits
from harness.ir.ops.movement import check_range, read_integers
from harness.ir.record import Record
from harness.ir.signature import (
    I32,
    MOVABLE,
    Reader,
    Signature,
)
from harness.ir.traits import Arithmetic, Feature, direct
from harness.ir.types import Shape, Tensor, TensorType


class Format(IntEnum):
    DENSE = 0
    SPARSE_CSR = 1


class Level(Record):
    """Child i of a node lies `i * step` further along the dense tensor's `axis`."""

    axis: int
    size: int
    step: int
    format: Format
    segments: Tensor | None  # node p's children are indices[segments[p] : segments[p + 1]]
    indices: Tensor | None


class Densify(Signature, name="DENSIFY"):
    kinds = MOVABLE
    traits = direct(Arithmetic.MOVE, Feature.CONSTANT)

    input: Tensor
    levels: tuple[Level, ...]  # in traversal order; empty where the operands that describe them are not known
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        x = r.tensor("input", cls.kinds, 1)
        order = r.tensor("traversal order", I32, 1)
        depth = order.shape[0]
        if not 1 <= depth <= 2 * limits.RANK:
            r.fail(f"has {depth} levels, but must have from 1 to {2 * limits.RANK}", order)
        r.arity(5 + 2 * depth)
        block_map = r.optional("block map", I32, 1)
        formats, sizes = (read_integers(r, role, depth) for role in ("formats", "dimensions"))
        check_range(r, formats, min(Format), max(Format))
        check_range(r, sizes, 1)
        lists = [
            (r.optional(f"segments {i}", I32, 1), r.optional(f"indices {i}", I32, 1)) for i in range(depth)
        ]
        if not all(tensor is None or tensor.known for tensor in (order, block_map, formats, sizes)):
            return cls(x, (), r.output_like(x, None))

        axes = _axes(r, order, block_map)
        size = sizes.values.tolist()
        levels = tuple(
            Level(axis, size[i], _step(i, axes, size), Format(formats.values[i]), *lists[i])
            for i, axis in enumerate(axes)
        )
        output = r.output_like(x, _dense_shape(levels))
        nodes = 1
        for i, level in enumerate(levels):
            nodes = nodes * level.size if level.format is Format.DENSE else _listed(r, i, level, nodes)
        r.shaped(x, nodes)
        return cls(x, levels, output)


def _axes(r: Reader, order: Tensor, block_map: Tensor | None) -> list[int]:
    """The dense tensor's axis that each level moves along."""
    depth = order.shape[0]
    blocks = 0 if block_map is None else block_map.shape[0]
    rank = depth - blocks
    r.require(blocks <= rank, f"has {blocks} blocks, too many for {depth} levels", "block map")
    blocked = [] if block_map is None else block_map.values.tolist()
    if blocked != sorted(set(blocked) & set(range(rank))):
        r.fail(f"is {blocked}, but must hold rising axes from 0 to {rank - 1}", "block map")
    levels = order.values.tolist()
    if sorted(levels[:rank]) + sorted(levels[rank:]) != list(range(depth)):
        r.fail(
            f"is {levels}, but must hold each of the {rank} axes once, then each of the {blocks} blocks",
            order,
        )
    axis_of = [*range(rank), *blocked]
    return [axis_of[level] for level in levels]


def _step(level: int, axes: list[int], sizes: list[int]) -> int:
    """A level that counts blocks steps by a block, whose size a later level on the same axis gives."""
    return next((sizes[i] for i in range(level + 1, len(axes)) if axes[i] == axes[level]), 1)


def _dense_shape(levels: tuple[Level, ...]) -> Shape:
    # Going backwards leaves each axis with its outermost level, which spans it.
    extents = {level.axis: level.size * level.step for level in reversed(levels)}
    return tuple(extents[axis] for axis in range(len(extents)))


def _listed(r: Reader, number: int, level: Level, parents: int) -> int:
    """Checks a sparse level's lists, and counts its nodes."""
    segments, indices = level.segments, level.indices
    if segments is None:
        r.fail("is omitted, but a sparse level needs it", f"segments {number}")
    r.shaped(segments, parents + 1)
    nodes = 0 if indices is None else indices.shape[0]
    if segments.known:
        ends = segments.values
        rising = ends[0] == 0 and ends[-1] == nodes and (ends[:-1] <= ends[1:]).all()
        r.require(rising, f"must rise from 0 to the number of indices, {nodes}", segments)
    if indices is not None:
        check_range(r, indices, 0, level.size - 1)
    return nodes
