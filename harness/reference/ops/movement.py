"""Operations that copy elements to new places."""

import numpy as np

from harness.ir import Tensor
from harness.ir.ops.movement import ChannelShuffle, Concatenation, Pack, Reverse, Split, Tile, Transpose
from harness.reference.machine import Machine
from harness.reference.ops import kernel


@kernel(Concatenation)
def concatenation(op: Concatenation, m: Machine) -> Tensor:
    return m.store(np.concatenate([m.rescaled(x, op.output) for x in op.inputs], op.axis), op.output)


@kernel(Pack)
def pack(op: Pack, m: Machine) -> Tensor:
    return m.store(np.stack([m.load(x) for x in op.inputs], op.axis), op.output)


@kernel(Split)
def split(op: Split, m: Machine) -> list[Tensor]:
    parts = np.split(m.load(op.input), len(op.outputs), op.axis)
    return [m.store(part, output) for part, output in zip(parts, op.outputs, strict=True)]


@kernel(Tile)
def tile(op: Tile, m: Machine) -> Tensor:
    return m.store(np.tile(m.load(op.input), op.multiples.values), op.output)


@kernel(Transpose)
def transpose(op: Transpose, m: Machine) -> Tensor:
    axes = None if op.permutation is None else op.permutation.values.tolist()
    return m.store(m.load(op.input).transpose(axes), op.output)


@kernel(Reverse)
def reverse(op: Reverse, m: Machine) -> Tensor:
    return m.store(np.flip(m.load(op.input), op.axis.values.item()), op.output)


@kernel(ChannelShuffle)
def channel_shuffle(op: ChannelShuffle, m: Machine) -> Tensor:
    channels = op.input.shape[op.axis]
    # Output channel k * groups + g is input channel g * group_size + k.
    k, g = np.divmod(np.arange(channels), op.groups)
    group_size = channels // op.groups
    return m.store(m.load(op.input).take(g * group_size + k, op.axis), op.output)
