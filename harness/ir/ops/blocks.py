"""Operations that trade blocks of an image's pixels for channels or batches."""

from typing import Self

from harness.ir.attributes import Layout
from harness.ir.ops.movement import check_range, read_integers
from harness.ir.ops.padding import padded, read_paddings
from harness.ir.signature import (
    MOVABLE,
    Reader,
    Signature,
)
from harness.ir.traits import Arithmetic, Feature, direct
from harness.ir.types import Shape, Tensor, TensorType


def _read_block_shape(r: Reader) -> Tensor:
    block = read_integers(r, "block", 2)
    check_range(r, block, 1)
    return block


def _divided(r: Reader, extent: int, unit: str, parts: int) -> int:
    r.require(extent % parts == 0, f"needs a multiple of {parts} {unit}, but there are {extent}", "block")
    return extent // parts


class DepthBlocks(Signature):
    kinds = MOVABLE
    traits = direct(Arithmetic.MOVE, Feature.VECTORIZED)

    input: Tensor
    block_size: int
    layout: Layout
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        x = r.filled(r.tensor("input", cls.kinds, 4))
        block = r.integer("block", 1)
        layout = Layout.read(r)
        batches, *image = layout.split(x.shape)
        return cls(x, block, layout, r.output_like(x, layout.join(batches, *cls._moved(r, block, *image))))

    @staticmethod
    def _moved(r: Reader, block: int, height: int, width: int, channels: int) -> Shape:
        """The result's height, width and channels."""
        raise NotImplementedError


class DepthToSpace(DepthBlocks, name="DEPTH_TO_SPACE"):
    @staticmethod
    def _moved(r: Reader, block: int, height: int, width: int, channels: int) -> Shape:
        return height * block, width * block, _divided(r, channels, "channels", block**2)


class SpaceToDepth(DepthBlocks, name="SPACE_TO_DEPTH"):
    @staticmethod
    def _moved(r: Reader, block: int, height: int, width: int, channels: int) -> Shape:
        return _divided(r, height, "rows", block), _divided(r, width, "columns", block), channels * block**2


class BatchToSpace(Signature, name="BATCH_TO_SPACE_ND"):
    kinds = MOVABLE
    traits = direct(Arithmetic.MOVE, Feature.VECTORIZED)

    input: Tensor
    block_shape: Tensor  # height, width
    layout: Layout
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        x = r.filled(r.tensor("input", cls.kinds, 4))
        block = _read_block_shape(r)
        layout = Layout.read(r)
        shape = None
        if block.known:
            batches, height, width, channels = layout.split(x.shape)
            block_height, block_width = block.values.tolist()
            batches = _divided(r, batches, "batches", block_height * block_width)
            shape = layout.join(batches, height * block_height, width * block_width, channels)
        return cls(x, block, layout, r.output_like(x, shape))


class SpaceToBatch(Signature, name="SPACE_TO_BATCH_ND"):
    kinds = MOVABLE
    traits = direct(Arithmetic.MOVE, Feature.VECTORIZED | Feature.PADS)

    input: Tensor
    block_shape: Tensor  # height, width
    paddings: Tensor  # (top, bottom), (left, right)
    layout: Layout
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        x = r.filled(r.tensor("input", cls.kinds, 4))
        block = _read_block_shape(r)
        paddings = read_paddings(r, 2)
        layout = Layout.read(r)
        batches, height, width, channels = layout.split(x.shape)
        shape = None
        if block.known and (image := padded((height, width), paddings)):
            block_height, block_width = block.values.tolist()
            rows = _divided(r, image[0], "padded rows", block_height)
            columns = _divided(r, image[1], "padded columns", block_width)
            shape = layout.join(batches * block_height * block_width, rows, columns, channels)
        return cls(x, block, paddings, layout, r.output_like(x, shape))
