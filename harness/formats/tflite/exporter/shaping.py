"""Operations that change, make or report a shape, and move no element."""

from harness.formats.tflite.builder import Builder, integers
from harness.formats.tflite.exporter import lowering
from harness.formats.tflite.helpers import cast, emit_ranked, int32
from harness.formats.tflite.model import OptionTable
from harness.ir import Tensor
from harness.ir.axes import as_written, distinct_as_written
from harness.ir.ops.shaping import ExpandDims, Fill, Rank, Reshape, Squeeze


@lowering(Reshape)
def reshape_(op: Reshape, g: Builder) -> Tensor:
    shape = int32(g, op.shape) if op.shape.type.size else integers(op.output.shape)
    return g.emit(op.name, [op.input, shape], op.output)


@lowering(Squeeze)
def squeeze(op: Squeeze, g: Builder) -> Tensor:
    x = op.input
    ones = [axis for axis, extent in enumerate(x.shape) if extent == 1]
    axes = tuple(ones) if op.axes is None else distinct_as_written(op.axes, x.rank)
    options = OptionTable("SqueezeOptions", {"SqueezeDims": axes})
    return emit_ranked(g, op.name, [x], op.output, options, scalar=len(axes) == x.rank)


@lowering(ExpandDims)
def expand_dims(op: ExpandDims, g: Builder) -> Tensor:
    return g.emit(op.name, [op.input, integers(as_written(op.axis))], op.output)


@lowering(Fill)
def fill(op: Fill, g: Builder) -> Tensor:
    return g.emit(op.name, [op.shape, cast(g, op.value, op.output)], op.output)


@lowering(Rank, keep=("input",))
def rank(op: Rank, g: Builder) -> Tensor:
    return g.emit(op.name, [op.input], op.output)
