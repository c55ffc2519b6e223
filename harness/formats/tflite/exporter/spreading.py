"""Operations that carry each element along axes: as copies, or into a running sum."""

from harness.formats.tflite.builder import Builder, constant, integers
from harness.formats.tflite.exporter import lowering
from harness.formats.tflite.formulas import Value, real
from harness.formats.tflite.helpers import concatenate
from harness.formats.tflite.model import OptionTable
from harness.ir import Tensor
from harness.ir.axes import as_written
from harness.ir.ops.spreading import BroadcastTo, Cumsum


@lowering(BroadcastTo)
def broadcast_to(op: BroadcastTo, g: Builder) -> Tensor:
    """TFLite takes the result's own shape, in which a 1 does not keep the input's extent."""
    x, shape = op.input, op.shape
    if g.is_constant(shape):
        return g.emit(op.name, [x, constant(shape.type, op.output.shape)], op.output)
    missing = x.rank - shape.shape[0]
    if missing > 0:
        shape = concatenate(g, [constant(shape.type, [1] * missing), shape], 0)
    asked = Value(g, shape)
    own = Value(g, constant(shape.type, (1,) * -missing + x.shape))
    return g.emit(op.name, [x, own.where(asked.equals(1), asked).tensor], op.output)


@lowering(Cumsum)
def cumsum(op: Cumsum, g: Builder) -> Tensor:
    x = real(g, op.input).tensor
    options = OptionTable("CumsumOptions", {"Exclusive": op.exclusive, "Reverse": op.reverse})
    return Value(g, g.emit(op.name, [x, integers(as_written(op.axis))], x.type, options)).stored(op.output)
