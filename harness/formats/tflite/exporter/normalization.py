"""Operations that scale each element by a statistic of its neighbours."""

from harness.formats.tflite.builder import Builder, NotInTFLite, constant, integers
from harness.formats.tflite.exporter import lowering
from harness.formats.tflite.helpers import (
    along_last,
    broadcast_beyond,
    cast,
    emit_unless_empty,
    fused,
    reshape,
    widened,
)
from harness.formats.tflite.kernel_types import check_fixed_output
from harness.formats.tflite.model import OptionTable
from harness.ir import Tensor
from harness.ir.attributes import Layout
from harness.ir.ops.normalization import (
    InstanceNormalization,
    L2Normalization,
    LocalResponseNormalization,
    LogSoftmax,
    Softmax,
)
from harness.ir.signature import I8, I16, U8

_KEEP_DIMS = OptionTable("ReducerOptions", {"KeepDims": True})


def _along_axis(
    g: Builder, op: Softmax | LogSoftmax | L2Normalization, x: Tensor, options: OptionTable | None = None
) -> Tensor:
    def apply(x: Tensor) -> Tensor:
        return emit_unless_empty(g, op.name, [x], op.output.with_shape(x.shape), options)

    return along_last(g, x, op.axis, apply)


@lowering(Softmax)
def softmax(op: Softmax, g: Builder) -> Tensor:
    if op.output.kind in (U8, I8, I16):
        check_fixed_output(op.name, op.output)
    return _along_axis(g, op, op.input, OptionTable("SoftmaxOptions", {"Beta": op.beta}))


@lowering(LogSoftmax)
def log_softmax(op: LogSoftmax, g: Builder) -> Tensor:
    x = op.input
    if op.beta != 1 and x.kind.is_quantized:
        raise NotInTFLite("TFLite's LOG_SOFTMAX has no beta, and quantised logits cannot be scaled first")
    if op.beta != 1:  # TFLite has no beta. Large logits would lose digits if they were scaled as they are.
        kept = x.type.with_shape((*x.shape[: op.axis], 1, *x.shape[op.axis + 1 :]))
        greatest = g.helper("REDUCE_MAX", [x, integers([op.axis])], kept, _KEEP_DIMS)
        x = g.helper("SUB", broadcast_beyond(g, [x, greatest], x.shape, 5), x.type, fused("SubOptions"))
        factors = broadcast_beyond(g, [x, constant(x.type, [op.beta])], x.shape, 5)
        x = g.helper("MUL", factors, x.type, fused("MulOptions"))
    return _along_axis(g, op, x)


@lowering(L2Normalization)
def l2_normalization(op: L2Normalization, g: Builder) -> Tensor:
    return _along_axis(g, op, op.input, fused("L2NormOptions"))


@lowering(LocalResponseNormalization)
def local_response_normalization(op: LocalResponseNormalization, g: Builder) -> Tensor:
    radius = min(op.radius, op.input.shape[op.axis])  # the kernel allocates the whole window
    fields = {"Radius": radius, "Bias": op.bias, "Alpha": op.alpha, "Beta": op.beta}
    options = OptionTable("LocalResponseNormalizationOptions", fields)

    def as_image(x: Tensor) -> Tensor:
        image = reshape(g, x, (1,) * (4 - x.rank) + x.shape)
        return reshape(g, g.emit(op.name, [image], image.type, options), x.shape)

    return along_last(g, op.input, op.axis, as_image)


@lowering(InstanceNormalization)
def instance_normalization(op: InstanceNormalization, g: Builder) -> Tensor:
    batches, _, _, channels = op.layout.split(op.input.shape)
    x = widened(g, op.input)
    per_image = x.type.with_shape(op.layout.join(batches, 1, 1, channels))
    pixels = integers([2, 3] if op.layout is Layout.NCHW else [1, 2])

    def mean(x: Tensor) -> Tensor:
        return g.stand_in("MEAN", [x, pixels], per_image, _KEEP_DIMS)

    def combine(a: Tensor, operator: str, b: Tensor | float) -> Tensor:
        b = b if isinstance(b, Tensor) else constant(a.type, [b])
        return g.stand_in(operator, [a, b], a.type, fused(f"{operator.title()}Options"))

    deviation = combine(x, "SUB", mean(x))
    variance = mean(combine(deviation, "MUL", deviation))
    sigma = g.stand_in("SQRT", [combine(variance, "ADD", op.epsilon)], per_image)
    y = combine(combine(combine(deviation, "MUL", op.gamma), "DIV", sigma), "ADD", op.beta)
    return cast(g, y, op.input.type)
