"""Operations that collapse axes."""

from collections.abc import Sequence

from harness.formats.onnx.builder import Builder
from harness.formats.onnx.exporter import lowering
from harness.formats.onnx.helpers import cast, reshape
from harness.ir import Tensor, TensorType
from harness.ir.axes import as_written, distinct_as_written
from harness.ir.ops.reduction import (
    ArgExtremum,
    ArgMax,
    ArgMin,
    Mean,
    ReduceAll,
    ReduceAny,
    ReduceMax,
    ReduceMin,
    ReduceProd,
    ReduceSum,
    Reduction,
)
from harness.ir.signature import I64

_OPERATORS: dict[type[Reduction], str] = {
    Mean: "ReduceMean",
    ReduceSum: "ReduceSum",
    ReduceProd: "ReduceProd",
    ReduceMax: "ReduceMax",
    ReduceMin: "ReduceMin",
    ReduceAll: "ReduceMin",
    ReduceAny: "ReduceMax",
}
_EIGHT_BIT_EXTREMA = 12  # ONNX Runtime drops their Q and DQ, whether or not the opset has the integer form


@lowering(*_OPERATORS, any_extent=True)
def reduction(op: Reduction, g: Builder) -> Tensor:
    x, operator = op.input, _OPERATORS[type(op)]
    since = _EIGHT_BIT_EXTREMA if x.kind.is_quantized and op.traits.is_exact else 0
    if not op.axes.values.size:  # to ONNX, no axes are all of them
        spare = reshape(g, x, (*x.shape, 1))
        return g.emit(operator, [spare], op.output, axes=[x.rank], keepdims=0, since=since)
    out, keep = _result_type(x, op.reduced_axes, op.output, op.keep_dims)
    axes = distinct_as_written(op.axes, x.rank)
    return reshape(g, g.emit(operator, [x], out, axes=axes, keepdims=keep, since=since), op.output.shape)


@lowering(ArgMax, ArgMin)
def arg_extremum(op: ArgExtremum, g: Builder) -> Tensor:
    operator = "ArgMax" if isinstance(op, ArgMax) else "ArgMin"
    out, keep = _result_type(op.input, [op.axis], TensorType(I64, op.output.shape), keep=False)
    return cast(g, g.emit(operator, [op.input], out, axis=as_written(op.axis), keepdims=keep), op.output.kind)


def _result_type(x: Tensor, axes: Sequence[int], out: TensorType, keep: bool) -> tuple[TensorType, int]:
    """With `keepdims`. Where NNAPI gives shape [1] for a scalar, the axes are kept, so no scalar arises."""
    if len(axes) == x.rank and out.shape:
        return out.with_shape((1,) * x.rank), 1
    return out, int(keep)
