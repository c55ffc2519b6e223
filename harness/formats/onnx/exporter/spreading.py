"""Operations that carry each element along axes: as copies, or into a running sum."""

from harness.formats.onnx.builder import Builder, integers
from harness.formats.onnx.exporter import lowering
from harness.formats.onnx.exporter.indexing import as_int64
from harness.ir import Tensor
from harness.ir.axes import as_written
from harness.ir.ops.spreading import BroadcastTo, Cumsum


@lowering(BroadcastTo)
def broadcast_to(op: BroadcastTo, g: Builder) -> Tensor:
    return g.emit("Expand", [op.input, as_int64(g, op.shape)], op.output)


@lowering(Cumsum, any_extent=True)
def cumsum(op: Cumsum, g: Builder) -> Tensor:
    inputs = [op.input, integers(as_written(op.axis))]
    return g.emit("CumSum", inputs, op.output, exclusive=int(op.exclusive), reverse=int(op.reverse))
