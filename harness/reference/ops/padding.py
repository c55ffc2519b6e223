"""Operations that add a border to a tensor."""

from typing import Literal

import numpy as np

from harness.ir import Tensor
from harness.ir.ops.padding import Mirror, MirrorPad, Pad, PadV2
from harness.reference.machine import Machine
from harness.reference.ops import kernel


@kernel(Pad)
def pad(op: Pad, m: Machine) -> Tensor:
    zero = m.blank(op.input) + op.input.zero_point
    return m.store(m.pad(m.load(op.input), op.paddings.values.tolist(), zero), op.output)


@kernel(PadV2)
def pad_v2(op: PadV2, m: Machine) -> Tensor:
    return m.store(m.pad(m.load(op.input), op.paddings.values.tolist(), op.value), op.output)


@kernel(MirrorPad)
def mirror_pad(op: MirrorPad, m: Machine) -> Tensor:
    mode: Literal["reflect", "symmetric"] = "reflect" if op.mode is Mirror.REFLECT else "symmetric"
    x = m.load(op.input)
    return m.store(np.pad(x, op.paddings.values, mode) if x.ndim else x, op.output)
