"""Operations that resize an image, or trade blocks of its pixels for channels or batches."""

from collections.abc import Sequence

import numpy as np

from harness.formats.tflite.builder import Builder, integers
from harness.formats.tflite.exporter import lowering
from harness.formats.tflite.helpers import int32
from harness.formats.tflite.images import as_nhwc, from_nhwc, to_nhwc
from harness.formats.tflite.kernel_types import check_same_quantization
from harness.formats.tflite.model import OptionTable
from harness.ir import Tensor
from harness.ir.attributes import Sampling
from harness.ir.ops.blocks import BatchToSpace, DepthBlocks, DepthToSpace, SpaceToBatch, SpaceToDepth
from harness.ir.ops.resize import Resize, ResizeBilinear, ResizeNearestNeighbor


def _in_nhwc(
    g: Builder,
    op: DepthBlocks | BatchToSpace | SpaceToBatch | Resize,
    parameters: Sequence[Tensor] = (),
    **fields: int,
) -> Tensor:
    """Emits the operator of the operation's name. Its options, if any, are named after it."""
    options = OptionTable(f"{op.name.title().replace('_', '')}Options", fields) if fields else None
    inputs = [to_nhwc(g, op.input, op.layout), *(int32(g, x) for x in parameters)]
    return from_nhwc(g, g.emit(op.name, inputs, as_nhwc(op.output, op.layout), options), op.layout)


@lowering(DepthToSpace, SpaceToDepth)
def depth_blocks(op: DepthBlocks, g: Builder) -> Tensor:
    return _in_nhwc(g, op, BlockSize=op.block_size)


@lowering(BatchToSpace)
def batch_to_space_nd(op: BatchToSpace, g: Builder) -> Tensor:
    no_crops = integers(np.zeros((2, 2)))
    return _in_nhwc(g, op, [op.block_shape, no_crops])


@lowering(SpaceToBatch)
def space_to_batch_nd(op: SpaceToBatch, g: Builder) -> Tensor:
    return _in_nhwc(g, op, [op.block_shape, op.paddings])


@lowering(ResizeBilinear, ResizeNearestNeighbor)
def resize(op: Resize, g: Builder) -> Tensor:
    check_same_quantization(op, op.input.type, op.output)
    corners, centers = op.sampling is Sampling.ALIGN_CORNERS, op.sampling is Sampling.HALF_PIXEL
    return _in_nhwc(g, op, [integers(op.size)], AlignCorners=corners, HalfPixelCenters=centers)
