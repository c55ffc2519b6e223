"""Operations that change, make or report a shape."""

from harness.formats.onnx.builder import Builder, integers
from harness.formats.onnx.exporter import lowering
from harness.formats.onnx.helpers import cast, keeping_zeros
from harness.ir import Shape, Tensor, TensorType
from harness.ir.axes import as_written, distinct_as_written
from harness.ir.ops.shaping import ExpandDims, Fill, Rank, Reshape, Squeeze
from harness.ir.signature import I64
from harness.ir.types import ValueUnknown


@lowering(Reshape)
def reshape_(op: Reshape, g: Builder) -> Tensor:
    shape = _settled(op.output, op.shape)
    return g.emit("Reshape", [op.input, integers(shape)], op.output, **keeping_zeros(shape))


@lowering(Squeeze)
def squeeze(op: Squeeze, g: Builder) -> Tensor:
    x = op.input
    ones = [axis for axis, extent in enumerate(x.shape) if extent == 1]
    axes = distinct_as_written(op.axes, x.rank) if op.axes else ones
    axes = axes[: x.rank - len(op.output.shape)]  # NNAPI keeps one axis of a single element
    if not axes:
        return g.helper("Reshape", [x, integers(x.shape)], op.output, **keeping_zeros(x.shape))
    return g.emit("Squeeze", [x], op.output, axes=axes)


@lowering(ExpandDims, any_extent=True)
def expand_dims(op: ExpandDims, g: Builder) -> Tensor:
    return g.emit("Unsqueeze", [op.input], op.output, axes=[as_written(op.axis)])


@lowering(Fill)
def fill(op: Fill, g: Builder) -> Tensor:
    """ConstantOfShape would need the value written into the model."""
    shape = integers(op.shape.values) if op.shape.known else integers(_settled(op.output, op.shape))
    return g.helper("Expand", [op.value, shape], op.output)


@lowering(Rank, any_extent=True)
def rank(op: Rank, g: Builder) -> Tensor:
    [shape] = g.node("Shape", [op.input], [TensorType(I64, (op.input.rank,))], helper=True)
    return cast(g, g.helper("Size", [shape], TensorType(I64)), op.output.kind)


def _settled(out: TensorType, shape: Tensor) -> Shape:
    if not shape.known and not out.is_complete:
        raise ValueUnknown
    return out.shape
