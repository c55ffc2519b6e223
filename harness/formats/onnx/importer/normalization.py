"""Operators that scale each element by a statistic of others."""

from harness.formats.onnx.importer.common import NCHW, along, mean, repeated, total, where
from harness.formats.onnx.importer.context import ImportContext, Results, Value, axis_of, require
from harness.formats.onnx.importer.registry import imports, imports_as
from harness.ir.attributes import Activation
from harness.ir.signature import F32


def _epsilon(s: ImportContext, default: float = 1e-5) -> Value:
    return s.single(s.real("epsilon", default))


def _widen_if_mixed(s: ImportContext) -> None:
    if not s.qdq and any(x and x.kind is not s.out.kind for x in s.inputs):
        s.widen()


@imports("LayerNormalization", quantized=True)
def layer_normalization(s: ImportContext) -> Results:
    _widen_if_mixed(s)
    x = s.input(0)
    axis = s.axis(x.rank, -1)
    y = s.emit("LAYER_NORMALIZATION", x, s.input(1), s.optional(2), axis, _epsilon(s), out=s.result)
    if not any(s.outputs[1:]):
        return y
    require(not s.qdq, "its statistics have no quantised form")
    x, axes = x.cast(F32), range(axis, x.rank)
    middle = mean(x, *axes)
    if s.output(2) is None:
        return y, middle
    deviation = x - middle
    return y, middle, (mean(deviation * deviation, *axes) + s.real("epsilon", 1e-5)).apply("RSQRT")


# ONNX Runtime's optimiser writes the second name, in the standard domain.
@imports("RMSNormalization", "SimplifiedLayerNormalization", quantized=True)
def rms_normalization(s: ImportContext) -> Value:
    _widen_if_mixed(s)
    x = s.input(0)
    return s.emit("RMS_NORMALIZATION", x, s.input(1), s.axis(x.rank, -1), _epsilon(s), out=s.result)


@imports_as(
    {
        "com.microsoft.SkipLayerNormalization": "LAYER_NORMALIZATION",
        "com.microsoft.SkipSimplifiedLayerNormalization": "RMS_NORMALIZATION",
    }
)
def skip_normalization(operation: str, s: ImportContext) -> Results:
    s.widen()
    learnt = [s.input(2), s.optional(3)] if operation == "LAYER_NORMALIZATION" else [s.input(2)]
    x, bias = s.input(0) + s.input(1), s.optional(2 + len(learnt))
    x = x + bias if bias else x
    return s.emit(operation, x, *learnt, x.rank - 1, _epsilon(s, 1e-12)), None, None, x


@imports("InstanceNormalization", quantized=True)
def instance_normalization(s: ImportContext) -> Value:
    x = s.input(0)
    return s.emit("GROUP_NORMALIZATION", x, s.input(1), s.input(2), x.shape[1], _epsilon(s), NCHW, out=s.out)


@imports("GroupNormalization", quantized=True)
def group_normalization(s: ImportContext) -> Value:
    x, groups = s.input(0), s.integer("num_groups")
    # Before opset 21 a whole group had one scale and one bias.
    learnt = [repeated(s.input(at), 0, x.shape[1] // groups if s.opset < 21 else 1) for at in (1, 2)]
    return s.emit("GROUP_NORMALIZATION", x, *learnt, groups, _epsilon(s), NCHW, out=s.out)


@imports("BatchNormalization")
def batch_normalization(s: ImportContext) -> Value:
    require(not s.flag("training_mode") and len(s.outputs) == 1, "it is in training mode")
    require(s.flag("spatial", True), "it has statistics for each pixel")
    s.widen()
    x = s.input(0)
    scale, bias, middle, variance = (along(s.input(at), 1, x.rank) for at in range(1, 5))
    factor = scale / (variance + s.real("epsilon", 1e-5)).apply("SQRT")
    return s.emit("MUL", x - middle, factor, Activation.NONE) + bias


@imports("MeanVarianceNormalization")
def mean_variance_normalization(s: ImportContext) -> Value:
    s.widen()
    x = s.input(0)
    axes = [axis_of(axis, x.rank) for axis in s.integers("axes", [0, 2, 3])] or range(x.rank)
    deviation = x - mean(x, *axes)
    return deviation / (mean(deviation * deviation, *axes).apply("SQRT") + s.real("epsilon", 1e-9))


@imports("LpNormalization")
def lp_normalization(s: ImportContext) -> Value:
    s.widen()
    x, p = s.input(0), s.integer("p", 2)
    require(p in (1, 2), f"its p is {p}")
    axis = s.axis(x.rank, -1)
    # L2_NORMALIZATION has a least norm, and ONNX has none. With 1 as the greatest, no square is lost.
    greatest = s.helper("REDUCE_MAX", x.apply("ABS"), [axis], True)
    x = x / where(greatest > 0, greatest, 1)
    return (
        s.emit("L2_NORMALIZATION", x, axis) if p == 2 else x / total(x.apply("ABS"), axis).apply("MAXIMUM", 1)
    )


@imports("LRN", quantized=True)
def lrn(s: ImportContext) -> Value:
    size = s.integer("size")
    require(size % 2, "its window has an even size")
    if not s.qdq:
        s.widen()  # float16 cannot hold the usual alpha
    factors = s.real("bias", 1), s.real("alpha", 1e-4) / size, s.real("beta", 0.75)
    return s.emit("LOCAL_RESPONSE_NORMALIZATION", s.input(0), size // 2, *factors, 1, out=s.result)
