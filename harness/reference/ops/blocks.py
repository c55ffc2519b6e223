"""Operations that trade blocks of an image's pixels for channels or batches.

Each splits an NHWC image's axes, reorders them and merges them again. In the subscripts, n is the batch,
y and x are a block's place in the image, i and j are a pixel's place in its block, and c is the channel.
"""

import numpy as np

from harness.ir import Array, Tensor
from harness.ir.ops.blocks import BatchToSpace, DepthToSpace, SpaceToBatch, SpaceToDepth
from harness.reference.machine import Machine
from harness.reference.ops import kernel


@kernel(DepthToSpace)
def depth_to_space(op: DepthToSpace, m: Machine) -> Tensor:
    image = m.to_nhwc(m.load(op.input), op.layout)
    (n, y, x, _), i, j = image.shape, op.block_size, op.block_size
    moved = np.einsum("nyxijc->nyixjc", image.reshape(n, y, x, i, j, -1))
    return m.store(m.from_nhwc(moved.reshape(n, y * i, x * j, -1), op.layout), op.output)


@kernel(SpaceToDepth)
def space_to_depth(op: SpaceToDepth, m: Machine) -> Tensor:
    image = m.to_nhwc(m.load(op.input), op.layout)
    moved = np.einsum("nyixjc->nyxijc", _in_blocks(image, op.block_size, op.block_size))
    return m.store(m.from_nhwc(moved.reshape(*moved.shape[:3], -1), op.layout), op.output)


@kernel(BatchToSpace)
def batch_to_space_nd(op: BatchToSpace, m: Machine) -> Tensor:
    image = m.to_nhwc(m.load(op.input), op.layout)
    (_, y, x, c), (i, j) = image.shape, op.block_shape.values.tolist()
    moved = np.einsum("ijnyxc->nyixjc", image.reshape(i, j, -1, y, x, c))
    return m.store(m.from_nhwc(moved.reshape(-1, y * i, x * j, c), op.layout), op.output)


@kernel(SpaceToBatch)
def space_to_batch_nd(op: SpaceToBatch, m: Machine) -> Tensor:
    image = m.to_nhwc(m.load(op.input), op.layout)
    zero = m.blank(op.input) + op.input.zero_point
    padded = m.pad(image, [(0, 0), *op.paddings.values.tolist(), (0, 0)], zero)
    moved = np.einsum("nyixjc->ijnyxc", _in_blocks(padded, *op.block_shape.values.tolist()))
    return m.store(m.from_nhwc(moved.reshape(-1, *moved.shape[3:]), op.layout), op.output)


def _in_blocks(image: Array, i: int, j: int) -> Array:
    n, height, width, c = image.shape
    return image.reshape(n, height // i, i, width // j, j, c)
