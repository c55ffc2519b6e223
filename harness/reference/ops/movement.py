"""Operations that copy elements to new places."""

import numpy as np

from harness.ir import Tensor
from harness.ir.ops.movement import Tile
from harness.reference.machine import Machine
from harness.reference.ops import kernel


@kernel(Tile)
def tile(op: Tile, m: Machine) -> Tensor:
    return m.store(np.tile(m.load(op.input), op.multiples.values), op.output)
