"""Operations that cut a box out of a tensor."""

from harness.ir import Tensor
from harness.ir.ops.slicing import Slice, StridedSlice
from harness.reference.machine import Machine
from harness.reference.ops import kernel


@kernel(Slice)
def slice_(op: Slice, m: Machine) -> Tensor:
    begin = op.begin.values.tolist()
    box = tuple(slice(start, start + size) for start, size in zip(begin, op.output.shape, strict=True))
    return m.store(m.load(op.input)[box], op.output)


@kernel(StridedSlice)
def strided_slice(op: StridedSlice, m: Machine) -> Tensor:
    return m.store(m.load(op.input)[op.slices].reshape(op.output.shape), op.output)
