"""Operations that collapse axes."""

from harness.formats.tflite.builder import Builder, integers
from harness.formats.tflite.exporter import lowering
from harness.formats.tflite.helpers import emit_ranked, int32
from harness.formats.tflite.model import OptionTable
from harness.ir import Tensor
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

_MOST_AXES = 4
_INT32, _INT64 = 2, 4  # in the schema's TensorType


@lowering(Mean, ReduceAll, ReduceAny, ReduceMax, ReduceMin, ReduceProd, ReduceSum)
def reduction(op: Reduction, g: Builder) -> Tensor:
    rank = op.input.rank
    scalar = not op.keep_dims and op.axes.shape[0] >= rank and len(op.reduced_axes) == rank
    # TFLite 2.14's MEAN has room for no more axes than that, repeats included.
    is_long = op.axes.shape[0] > _MOST_AXES
    axes = integers(distinct_as_written(op.axes, rank)) if is_long else int32(g, op.axes)
    operator = "SUM" if isinstance(op, ReduceSum) else op.name
    options = OptionTable("ReducerOptions", {"KeepDims": op.keep_dims})
    return emit_ranked(g, operator, [op.input, axes], op.output, options, scalar)


@lowering(ArgMax, ArgMin)
def arg_extremum(op: ArgExtremum, g: Builder) -> Tensor:
    operator, table = ("ARG_MAX", "ArgMaxOptions") if isinstance(op, ArgMax) else ("ARG_MIN", "ArgMinOptions")
    options = OptionTable(table, {"OutputType": _INT64 if op.output.kind is I64 else _INT32})
    inputs = [op.input, integers([as_written(op.axis)])]
    return emit_ranked(g, operator, inputs, op.output, options, op.input.rank == 1)
