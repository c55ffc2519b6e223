"""Element-wise operations on two broadcast tensors."""

from harness.formats.tflite.builder import Builder
from harness.formats.tflite.helpers import broadcast, requantize
from harness.formats.tflite.model import Options
from harness.formats.tflite.ops import lowering
from harness.ir import Tensor
from harness.ir.ops.arithmetic import Add, Maximum

_MOST_BROADCAST_AXES = 5  # beyond this, TFLite 2.14's MAXIMUM aborts


@lowering(Add)
def add(op: Add, g: Builder) -> Tensor:
    options = Options("AddOptions", {"FusedActivationFunction": op.activation})
    return g.emit("ADD", [op.a, op.b], op.output, options)


@lowering(Maximum)
def maximum(op: Maximum, g: Builder) -> Tensor:
    # The kernel compares stored values. Requantising keeps their order, so it can come first.
    operands = [requantize(g, x, op.output) for x in (op.a, op.b)]
    if len(op.output.shape) > _MOST_BROADCAST_AXES:
        operands = [broadcast(g, x, op.output.shape) for x in operands]
    return g.emit("MAXIMUM", operands, op.output)
