"""Operations that trade blocks of an image's pixels for channels or batches."""

import numpy as np

from harness.formats.onnx.builder import Builder
from harness.formats.onnx.exporter import lowering
from harness.formats.onnx.helpers import from_nchw, nchw_type, pads, permuted, reshape, to_nchw, transpose
from harness.ir import Shape, Tensor, TensorType
from harness.ir.attributes import Layout
from harness.ir.ops.blocks import BatchToSpace, DepthBlocks, DepthToSpace, SpaceToBatch, SpaceToDepth


@lowering(DepthToSpace, SpaceToDepth)
def depth_blocks(op: DepthBlocks, g: Builder) -> Tensor:
    operator = "DepthToSpace" if isinstance(op, DepthToSpace) else "SpaceToDepth"
    x, out = to_nchw(g, op.input, op.layout), nchw_type(op.output, op.layout)
    return from_nchw(g, g.emit(operator, [x], out, blocksize=op.block_size), op.layout)


@lowering(BatchToSpace)
def batch_to_space(op: BatchToSpace, g: Builder) -> Tensor:
    (i, j), order = op.block_shape.values.tolist(), _batches_as_channels(op.layout)
    x, out = transpose(g, op.input, order), permuted(op.output, order)
    if i == j:
        moved = g.helper("DepthToSpace", [x], out, blocksize=i)
    else:
        channels, _, height, width = x.shape
        moved = _moved(g, x, (channels, i, j, out.shape[1] * height, width), (0, 3, 1, 4, 2), out)
    return transpose(g, moved, np.argsort(order).tolist())


@lowering(SpaceToBatch)
def space_to_batch(op: SpaceToBatch, g: Builder) -> Tensor:
    (i, j), order = op.block_shape.values.tolist(), _batches_as_channels(op.layout)
    x, out = transpose(g, op.input, order), permuted(op.output, order)
    (channels, batches), (height, width) = x.shape[:2], out.shape[2:]
    if op.paddings.values.any():
        padded = x.type.with_shape((channels, batches, height * i, width * j))
        x = g.helper("Pad", [x], padded, pads=pads([(0, 0), (0, 0), *op.paddings.values.tolist()]))
    if i == j:
        moved = g.helper("SpaceToDepth", [x], out, blocksize=i)
    else:
        moved = _moved(g, x, (channels, batches * height, i, width, j), (0, 2, 4, 1, 3), out)
    return transpose(g, moved, np.argsort(order).tolist())


def _batches_as_channels(layout: Layout) -> Shape:
    """The order of axes in which ONNX's operators on depth move the batches."""
    return (1, 0, 2, 3) if layout is Layout.NCHW else (3, 0, 1, 2)


def _moved(g: Builder, x: Tensor, split: Shape, order: Shape, out: TensorType) -> Tensor:
    """For a block that is not square."""
    x = reshape(g, x, split)
    return reshape(g, g.helper("Transpose", [x], permuted(x.type, order), perm=order), out.shape)
