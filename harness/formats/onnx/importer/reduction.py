"""Operators that collapse an axis, or sum along one."""

from collections.abc import Sequence

from harness.formats.onnx.importer.common import clipped, flipped, moved, reshaped
from harness.formats.onnx.importer.context import ImportContext, Results, Value, plain, require
from harness.formats.onnx.importer.registry import imports, imports_as
from harness.ir import TensorType
from harness.ir.signature import BOOL8, F32, I32, I64

_OF_BOOLS = {"REDUCE_MAX": "REDUCE_ANY", "REDUCE_MIN": "REDUCE_ALL"}


def _axes(s: ImportContext) -> Sequence[int]:
    rank = s.input(0).rank
    return s.axes(rank, at=1) or ([] if s.flag("noop_with_empty_axes") else list(range(rank)))


def _reduced(operation: str, x: Value, out: TensorType | None = None, keep: bool = False) -> Value:
    s = x.context
    axes, keep = _axes(s), keep or s.flag("keepdims", True)
    if not axes:
        return x
    return s.emit(operation, x, axes, int(keep) if operation == "MEAN" else keep, out=out)


@imports_as({"ReduceMax": "REDUCE_MAX", "ReduceMin": "REDUCE_MIN"}, parameters=[1], quantized=True)
def extremum(operation: str, s: ImportContext) -> Value:
    x = s.input(0)
    return _reduced(_OF_BOOLS[operation] if x.kind is BOOL8 else operation, x)


@imports_as({"ReduceSum": "REDUCE_SUM", "ReduceProd": "REDUCE_PROD"}, parameters=[1], quantized=True)
def accumulation(operation: str, s: ImportContext) -> Value:
    if not s.qdq:
        s.widen()  # ours would round each step to float16
    return _reduced(operation, s.input(0), s.result)


@imports("ReduceMean", parameters=[1], quantized=True)
def reduce_mean(s: ImportContext) -> Value:
    require(s.qdq or s.input(0).kind.is_float, "its input is no float")
    return _reduced("MEAN", s.input(0), s.out)


@imports("ReduceL1", parameters=[1])
def reduce_l1(s: ImportContext) -> Value:
    s.widen()
    return _reduced("REDUCE_SUM", s.input(0).apply("ABS"))


@imports("ReduceSumSquare", parameters=[1])
def reduce_sum_square(s: ImportContext) -> Value:
    s.widen()
    return _reduced("REDUCE_SUM", s.input(0) * s.input(0))


@imports("ReduceL2", parameters=[1])
def reduce_l2(s: ImportContext) -> Value:
    return reduce_sum_square(s).apply("SQRT")


@imports("ReduceLogSum", parameters=[1])
def reduce_log_sum(s: ImportContext) -> Value:
    s.widen()
    return _reduced("REDUCE_SUM", s.input(0)).apply("LOG")


@imports("ReduceLogSumExp", parameters=[1])
def reduce_log_sum_exp(s: ImportContext) -> Value:
    s.widen()
    x = s.input(0)
    require(x.kind.is_float, "its input is no float")
    shift = clipped(_reduced("REDUCE_MAX", x, keep=True), -F32.largest, F32.largest)
    result = _reduced("REDUCE_SUM", (x - shift).apply("EXP")).apply("LOG")
    return result + reshaped(shift, *result.shape)


@imports_as({"ArgMax": "ARGMAX", "ArgMin": "ARGMIN"}, quantized=True)
def arg_extremum(operation: str, s: ImportContext) -> Value:
    x = s.input(0)
    axis = s.axis(x.rank)
    if s.flag("select_last_index"):
        found = (x.shape[axis] - 1) - s.emit(operation, flipped(x, axis), axis, out=s.out)
    else:
        found = s.emit(operation, x, axis, out=s.out)
    return reshaped(found, *s.out.shape)


@imports("TopK", parameters=[1])
def top_k(s: ImportContext) -> Results:
    s.widen_integers()
    x, largest = s.input(0), s.flag("largest", True)
    axis = s.axis(x.rank, -1)

    def ordered(x: Value) -> Value:
        return x if largest else -x if x.kind.is_float else -1 - x  # the least integer has no negative

    # Of equal values ONNX takes the first, and we take the last.
    rows = flipped(ordered(moved(x, axis, -1)), x.rank - 1)
    values, places = s.emit_many("TOPK_V2", [rows, s.integer("k", at=1)], [None, plain(I32)])
    values = moved(ordered(values), -1, axis)
    return (values, moved((x.shape[axis] - 1) - places, -1, axis).cast(I64)) if s.output(1) else values


@imports("CumSum", parameters=[1], quantized=True)
def cumsum(s: ImportContext) -> Value:
    s.widen_integers()
    x = s.input(0)
    return s.emit("CUMSUM", x, s.axis(x.rank, at=1), s.flag("exclusive"), s.flag("reverse"), out=s.result)
