"""Operations that copy elements to new places."""

from harness.formats.tflite.builder import Builder
from harness.formats.tflite.ops import lowering
from harness.ir import Tensor
from harness.ir.ops.movement import Tile


@lowering(Tile)
def tile(op: Tile, g: Builder) -> Tensor:
    return g.emit("TILE", [op.input, op.multiples], op.output)
